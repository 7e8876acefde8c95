import { withOdds, type Repair } from './repair.ts';

const GROUPS = [
  ['True', 'False'],
  ['break', 'continue'],
  ['min', 'max'],
  ['any', 'all'],
  ['lower', 'upper'],
  ['startswith', 'endswith'],
  ['strip', 'lstrip', 'rstrip'],
  ['split', 'rsplit'],
  ['find', 'rfind'],
  ['keys', 'values', 'items'],
  ['append', 'extend'],
  ['floor', 'ceil'],
];

export const opposites: Repair = {
  name: 'wrong word',
  types: ['true', 'false', 'break_statement', 'continue_statement', 'identifier'],
  rewrite: ({ text, type }) =>
    withOdds(
      type === 'identifier' ? 0.7 : 0.9,
      GROUPS.find((group) => group.includes(text))?.filter((other) => other !== text) ?? [],
    ),
};
