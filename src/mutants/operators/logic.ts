import type { Node } from 'web-tree-sitter';
import { partsOf, replacing, withoutParentheses } from '../../python/nodes.ts';
import type { Operator } from './operator.ts';

const signOf = (node: Node | null): Node | null =>
  node?.type === 'boolean_operator' ? node.childForFieldName('operator') : null;

/** The operators of `a and b and c`, which change together so that the grouping stays. */
function chain(node: Node | null, word: string): Node[] {
  const sign = signOf(node);
  if (!node || sign?.type !== word) return [];
  return [
    ...chain(node.childForFieldName('left'), word),
    sign,
    ...chain(node.childForFieldName('right'), word),
  ];
}

export const logic: Operator = {
  name: 'logic',
  types: ['boolean_operator', 'not_operator'],
  replace(node) {
    if (node.type === 'not_operator') return [node.childForFieldName('argument')!.text];
    const word = signOf(node)!.type;
    if (signOf(node.parent)?.type === word) return [];
    return [replacing(node, chain(node, word), word === 'and' ? 'or' : 'and')];
  },
};

function conditionOf(parent: Node): Node | null | undefined {
  if (parent.type === 'conditional_expression') return partsOf(parent)[1];
  if (parent.type === 'if_clause') return partsOf(parent)[0];
  return parent.childForFieldName('condition');
}

/** Negates the conditions that no other operator changes: `if ready:`. */
export const condition: Operator = {
  name: 'condition',
  types: ['identifier', 'attribute', 'call', 'subscript', 'await'],
  replace(node) {
    const whole = conditionOf(outside(node));
    return whole && withoutParentheses(whole).equals(node) ? [`not ${node.text}`] : [];
  },
};

function outside(node: Node): Node {
  const parent = node.parent!;
  return parent.type === 'parenthesized_expression' ? outside(parent) : parent;
}
