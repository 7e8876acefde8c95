import type { Node } from 'web-tree-sitter';

/** A family of small changes to one kind of syntax. */
export interface Operator {
  readonly name: string;
  /** The tree-sitter node types that it applies to: whole expressions or simple statements. */
  readonly types: readonly string[];
  /** Texts to put in the node's place, one for each mutant. */
  replace(node: Node): string[];
}
