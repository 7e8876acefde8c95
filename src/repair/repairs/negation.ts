import { partsOf } from '../../python/nodes.ts';
import { fills, isValue, type Repair } from './repair.ts';

const TESTABLE = ['identifier', 'attribute', 'call', 'subscript', 'parenthesized_expression'];

export const negation: Repair = {
  name: 'wrong negation',
  types: ['not_operator', 'unary_operator', 'integer', 'float', ...TESTABLE],
  rewrite(node) {
    const operand = node.childForFieldName('argument')?.text;
    if (node.type === 'not_operator')
      return [
        { text: operand!, odds: 1 },
        { text: `-${operand}`, odds: 0.2 },
      ];
    if (node.type === 'unary_operator') {
      const others = ['', '-', 'not ', '~']
        .map((sign) => sign + operand)
        .filter((text) => text !== node.text);
      return others.map((text, index) => ({ text, odds: index < 2 ? 0.85 : 0.4 }));
    }
    const parent = node.parent!;
    if (!isValue(node) || /^(not_operator|unary_operator|attribute|expression_statement)$/.test(parent.type))
      return [];
    const isCondition =
      fills(node, 'condition') ||
      /^(boolean_operator|if_clause|assert_statement)$/.test(parent.type) ||
      (parent.type === 'conditional_expression' && partsOf(parent)[1]?.id === node.id);
    if (isCondition) return [{ text: `not ${node.text}`, odds: 0.85 }];
    const isNumber = /^(integer|float)$/.test(node.type);
    return [
      { text: `-${node.text}`, odds: isNumber ? 0.6 : 0.15 },
      ...(parent.type === 'return_statement' && !isNumber ? [{ text: `not ${node.text}`, odds: 0.4 }] : []),
    ];
  },
};
