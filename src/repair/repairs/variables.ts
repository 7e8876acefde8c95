import { nearest } from '../../attribution/nearest.ts';
import { fills, isValue, type Repair, type Rewrite } from './repair.ts';

const MOST_NAMES = 12;

export const variables: Repair = {
  name: 'wrong variable',
  types: ['identifier', 'none'],
  rewrite(node, { variables, attributes, clues }) {
    const { text, parent } = node;
    if (fills(node, 'attribute'))
      return parent?.childForFieldName('object')?.text === 'self' ? others(text, attributes, 0.35) : [];
    if (!isValue(node) || text === 'self') return [];
    if (node.type === 'none')
      return parent?.type === 'comparison_operator' ? [] : others(text, variables, 0.3);
    if (variables.includes(text)) return others(text, variables, 0.4);
    return clues.raisedErrors.includes('NameError') ? others(text, variables, 0.6) : [];
  },
};

/** Names that look alike are the ones that get mixed up. */
function others(name: string, names: readonly string[], odds: number): Rewrite[] {
  const rest = names.filter((other) => other !== name && other !== 'self');
  const alike = nearest(name, rest, (other) => other);
  return [...new Set([...alike, ...rest])]
    .slice(0, MOST_NAMES)
    .map((text) => ({ text, odds: alike.includes(text) ? odds + 0.2 : odds }));
}
