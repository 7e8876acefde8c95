// Small questions about tree-sitter's nodes.
import type { Node } from 'web-tree-sitter';

/** The text of `node`, with some of its descendants, in source order, replaced. */
export function replacing(node: Node, parts: readonly Node[], text: string): string {
  return parts.reduceRight(
    (whole, part) =>
      whole.slice(0, part.startIndex - node.startIndex) + text + whole.slice(part.endIndex - node.startIndex),
    node.text,
  );
}

/** Named children, less comments. */
export function partsOf(node: Node | null | undefined): Node[] {
  return node?.namedChildren.filter((child) => !child.isExtra) ?? [];
}

export function withoutParentheses(node: Node): Node {
  const inner = node.type === 'parenthesized_expression' ? partsOf(node)[0] : undefined;
  return inner ? withoutParentheses(inner) : node;
}

export const isString = (node: Node | null | undefined): boolean =>
  node?.type === 'string' || node?.type === 'concatenated_string';

export const isBytes = (node: Node): boolean => /^r?b/i.test(node.text);

/** The call that a statement consists of, awaited or not. */
export function callIn(statement: Node): Node | undefined {
  const [first, second] = statement.type === 'expression_statement' ? partsOf(statement) : [];
  const value = first?.type === 'await' ? partsOf(first)[0] : first;
  return !second && value?.type === 'call' ? value : undefined;
}

export const calleeOf = (call: Node | undefined): string => call?.childForFieldName('function')?.text ?? '';
