import type { Node } from 'web-tree-sitter';
import { isString, replacing } from '../../python/nodes.ts';
import type { Operator } from './operator.ts';

const SWAPS: Record<string, string> = {
  '+': '-',
  '-': '+',
  '*': '/',
  '/': '*',
  '//': '*',
  '%': '//',
  '**': '*',
  '<<': '>>',
  '>>': '<<',
  '&': '|',
  '|': '&',
  '^': '|',
};
/** The replacements of these operators have another precedence, so they need brackets. */
const REGROUPED = ['**', '&', '|', '^'];

/** Arithmetic on a text or a sequence can only raise TypeError, which says nothing about the tests. */
const isSequence = (node: Node | null): boolean =>
  isString(node) || node?.type === 'list' || node?.type === 'tuple';

export const arithmetic: Operator = {
  name: 'arithmetic',
  types: ['binary_operator', 'augmented_assignment', 'unary_operator'],
  replace(node) {
    const sign = node.childForFieldName('operator')!;
    if (node.type === 'unary_operator') {
      const operand = node.childForFieldName('argument')!;
      return sign.type === '+' || /^(integer|float)$/.test(operand.type) ? [] : [operand.text];
    }
    const other = SWAPS[sign.type.replace('=', '')];
    if (!other || ['left', 'right'].some((side) => isSequence(node.childForFieldName(side)))) return [];
    if (node.type === 'augmented_assignment') return [replacing(node, [sign], `${other}=`)];
    const text = replacing(node, [sign], other);
    return [
      REGROUPED.includes(sign.type) && /^(bin|un)ary_operator$/.test(node.parent!.type) ? `(${text})` : text,
    ];
  },
};
