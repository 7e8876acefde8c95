import type { Node } from 'web-tree-sitter';

/** The values and exceptions that the failing tests expected. */
export interface Clues {
  /** Short Python literals that they expected. */
  readonly values: readonly string[];
  /** Exceptions that they expected, and those that were raised. */
  readonly expectedErrors: readonly string[];
  readonly raisedErrors: readonly string[];
}

/** The function around a suspect statement. */
export interface Scope {
  readonly parameters: readonly string[];
  /** Its parameters, and the names that it binds. */
  readonly variables: readonly string[];
  /** What is assigned to on `self` in its class. */
  readonly attributes: readonly string[];
  readonly clues: Clues;
}

export interface Rewrite {
  /** Takes the node's place. */
  readonly text: string;
  /** How common this mistake is, from 0 to 1. Likelier rewrites are tried first. */
  readonly odds: number;
}

/** A family of small corrections. */
export interface Repair {
  /** The bug that it corrects, as a reply names it. */
  readonly name: string;
  /** The tree-sitter node types that it applies to. */
  readonly types: readonly string[];
  rewrite(node: Node, scope: Scope): Rewrite[];
}

export const withOdds = (odds: number, texts: readonly string[]): Rewrite[] =>
  texts.map((text) => ({ text, odds }));

/** Which field of its parent a node fills. */
export function fills(node: Node, field: string): boolean {
  return node.parent?.childForFieldName(field)?.id === node.id;
}

/** Whether a name or attribute is read, rather than assigned to, called, or the name of a member or argument. */
export function isValue(node: Node): boolean {
  const parent = node.parent?.type ?? '';
  if (/parameter|pattern|^type$|definition$/.test(parent))
    return /default_parameter$/.test(parent) && fills(node, 'value');
  if (/^(assignment|augmented_assignment|for_statement|for_in_clause)$/.test(parent))
    return !fills(node, 'left');
  return !['attribute', 'name', 'function'].some((field) => fills(node, field));
}

/** The whitespace before a statement that starts its line. */
export function indentOf(statement: Node): string {
  const before = statement.parent!.text.slice(0, statement.startIndex - statement.parent!.startIndex);
  const own = /\n([ \t]*)$/.exec(before)?.[1];
  const outer = statement.parent!.parent;
  return (
    own ?? /\n([ \t]*)$/.exec(outer?.text.slice(0, statement.startIndex - outer.startIndex) ?? '')?.[1] ?? ''
  );
}
