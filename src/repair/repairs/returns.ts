import { partsOf } from '../../python/nodes.ts';
import { indentOf, withOdds, type Repair } from './repair.ts';

export const returns: Repair = {
  name: 'missing return',
  types: ['expression_statement', 'return_statement', 'for_statement', 'while_statement', 'if_statement'],
  rewrite(node, { variables, clues }) {
    const values = [...variables.toReversed(), ...clues.values];
    if (node.type === 'return_statement') {
      return partsOf(node).length === 0
        ? withOdds(
            0.5,
            values.map((value) => `return ${value}`),
          )
        : [];
    }
    const isLast = partsOf(node.parent).at(-1)?.id === node.id;
    const isExpression =
      node.type === 'expression_statement' && !/assignment|yield/.test(node.firstChild!.type);
    const endsFunction = isLast && node.parent?.parent?.type === 'function_definition';
    return [
      ...(isExpression ? withOdds(isLast ? 0.8 : 0.3, [`return ${node.text}`]) : []),
      ...(endsFunction
        ? withOdds(
            0.5,
            values.map((value) => `${node.text}\n${indentOf(node)}return ${value}`),
          )
        : []),
    ];
  },
};
