import type { Node } from 'web-tree-sitter';
import { partsOf } from '../../python/nodes.ts';
import { fills, isValue, withOdds, type Repair } from './repair.ts';

const isNegative = (node: Node | null): boolean =>
  node?.type === 'unary_operator' && /^-\s*[\d_.]+$/.test(node.text);

export const offByOne: Repair = {
  name: 'off by one',
  types: ['integer', 'float', 'unary_operator', 'binary_operator', 'identifier', 'attribute', 'call'],
  rewrite(node) {
    // A negative number changes as a whole, or -1 would become -0.
    if (isNegative(node.parent)) return [];
    if (node.type === 'integer' || node.type === 'float' || isNegative(node)) {
      const value = Number(node.text.replace(/[_\s]/g, ''));
      const spell = (other: number) =>
        node.text.includes('.') && Number.isInteger(other)
          ? other.toFixed(1)
          : String(Number(other.toPrecision(15)));
      return Number.isFinite(value) ? withOdds(0.9, [value + 1, value - 1].map(spell)) : [];
    }
    const [left, right] = partsOf(node);
    const sign = node.childForFieldName('operator')?.text;
    // Dropping the term reads better than the `+ 0` that changing the number gives.
    if (right?.text === '1' && (sign === '+' || sign === '-')) return [{ text: left!.text, odds: 0.95 }];
    const parent = node.parent!;
    const isBound =
      parent.type === 'slice' ||
      fills(node, 'subscript') ||
      (parent.type === 'argument_list' && parent.parent?.childForFieldName('function')?.text === 'range');
    const isAmount =
      isBound || node.text.startsWith('len(') || /^(comparison_operator|return_statement)$/.test(parent.type);
    if (!isAmount || !isValue(node)) return [];
    const wrap = (text: string) => (parent.type === 'binary_operator' ? `(${text})` : text);
    return withOdds(isBound ? 0.7 : 0.3, [wrap(`${node.text} + 1`), wrap(`${node.text} - 1`)]);
  },
};
