import type { Node } from 'web-tree-sitter';
import { isBytes } from '../../python/nodes.ts';
import type { Operator } from './operator.ts';

function next(node: Node): string[] {
  const digits = node.text.replaceAll('_', '');
  if (/j$/i.test(digits)) return [];
  if (node.type === 'integer') return [String(BigInt(digits) + 1n)];
  const value = Number(digits);
  if (value + 1 === value) return [];
  const sum = Number((value + 1).toPrecision(15));
  return [Number.isInteger(sum) ? sum.toFixed(1) : String(sum)];
}

function otherText(node: Node): string[] {
  const prefix = isBytes(node) ? 'b' : '';
  return [/^[a-z]*(''|""|'{6}|"{6})$/i.test(node.text) ? `${prefix}"x"` : `${prefix}""`];
}

export const constant: Operator = {
  name: 'constant',
  types: ['integer', 'float', 'true', 'false', 'string', 'concatenated_string'],
  replace(node) {
    if (node.type === 'true') return ['False'];
    if (node.type === 'false') return ['True'];
    return node.type === 'integer' || node.type === 'float' ? next(node) : otherText(node);
  },
};
