import type { Node } from 'web-tree-sitter';

/** A change that takes one part out of a node. */
export interface Removal {
  /** Takes the node's place. */
  readonly text: string;
  /** The part that is gone, as a reply names it. */
  readonly removed: string;
  /** The part of the node whose place it takes instead. */
  readonly within?: Node;
}

/** A family of small changes to one kind of syntax. */
export interface Operator {
  readonly name: string;
  /** The tree-sitter node types that it applies to. In a body it replaces whole expressions or simple statements. */
  readonly types: readonly string[];
  /** What to put in the node's place, one for each mutant. */
  replace(node: Node): (string | Removal)[];
}
