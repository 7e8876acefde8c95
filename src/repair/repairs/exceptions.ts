import { fills, withOdds, type Repair } from './repair.ts';

export const exceptions: Repair = {
  name: 'wrong exception',
  types: ['identifier'],
  rewrite(node, { clues }) {
    if (!/^[A-Z]/.test(node.text)) return [];
    let outer = node.parent;
    while (
      outer &&
      (/^(tuple|as_pattern|parenthesized_expression)$/.test(outer.type) ||
        (fills(node, 'function') && outer.type === 'call'))
    ) {
      outer = outer.parent;
    }
    if (outer?.type === 'raise_statement') return withOdds(0.9, clues.expectedErrors);
    return outer?.type === 'except_clause' ? withOdds(0.9, clues.raisedErrors) : [];
  },
};
