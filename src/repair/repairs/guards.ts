import { partsOf } from '../../python/nodes.ts';
import { indentOf, type Repair } from './repair.ts';

const MOST_PARAMETERS = 4;

/** Tried last: a guard can silence a test without correcting anything. */
const ODDS = 0.2;

export const guards: Repair = {
  name: 'missing guard',
  types: [
    'expression_statement',
    'return_statement',
    'for_statement',
    'while_statement',
    'if_statement',
    'with_statement',
    'try_statement',
  ],
  rewrite(node, { parameters, clues }) {
    const body = node.parent;
    const first = partsOf(body).find((statement) => statement.firstChild?.type !== 'string');
    const indent = indentOf(node);
    if (body?.parent?.type !== 'function_definition' || first?.id !== node.id || indent === '') return [];
    const step = indent.endsWith('\t') ? '\t' : '    ';
    const names = parameters.filter((name) => name !== 'self' && name !== 'cls').slice(0, MOST_PARAMETERS);
    return names.flatMap((name) => {
      const cases = [
        [`${name} is None`, 'None'],
        [`${name} == 0`, 'zero'],
        [`not ${name}`, 'empty'],
        [`${name} < 0`, 'negative'],
        [`${name} <= 0`, 'zero or negative'],
      ];
      return cases.flatMap(([condition, word]) =>
        [
          ...clues.expectedErrors.map((error) => `raise ${error}("${name} must not be ${word}")`),
          ...[...new Set([...clues.values, 'None', '0', 'False', '[]', '""'])].map(
            (value) => `return ${value}`,
          ),
        ].map((action) => ({
          text: `if ${condition}:\n${indent}${step}${action}\n${indent}${node.text}`,
          odds: ODDS,
        })),
      );
    });
  },
};
