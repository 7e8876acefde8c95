import type { Node } from 'web-tree-sitter';
import { replacing } from '../../python/nodes.ts';
import type { Operator } from './operator.ts';

const OPPOSITES = {
  '==': '!=',
  '!=': '==',
  '<': '>=',
  '<=': '>',
  '>': '<=',
  '>=': '<',
  is: 'is not',
  'is not': 'is',
  in: 'not in',
  'not in': 'in',
};
const BOUNDARIES = { '<': '<=', '<=': '<', '>': '>=', '>=': '>' };

const swapping = (table: Record<string, string>) => (node: Node) =>
  node.childrenForFieldName('operators').flatMap((sign) => {
    const other = table[sign.type];
    if (!other) return [];
    return replacing(node, [sign], other);
  });

const types = ['comparison_operator'];

export const comparison: Operator = { name: 'comparison', types, replace: swapping(OPPOSITES) };
export const boundary: Operator = { name: 'boundary', types, replace: swapping(BOUNDARIES) };
