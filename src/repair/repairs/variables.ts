import { nearest } from '../../attribution/similar-names.ts';
import { fills, isValue, withOdds, type Repair, type Rewrite } from './repair.ts';

const MOST_NAMES = 12;

export const variables: Repair = {
  name: 'wrong variable',
  types: ['identifier', 'none', 'list', 'tuple'],
  rewrite(node, { variables, attributes, clues }) {
    const { text, parent } = node;
    // A loop over nothing is a placeholder that was left in.
    if (node.type === 'list' || node.type === 'tuple') {
      if (node.namedChildCount > 0 || !fills(node, 'right') || !parent?.type.startsWith('for_')) return [];
      const names = [...variables, ...attributes.map((name) => `self.${name}`)];
      const isPair = parent.childForFieldName('left')!.type.includes('pattern');
      const views = isPair ? names.flatMap((name) => [`${name}.items()`, `enumerate(${name})`]) : [];
      return [...withOdds(0.9, names), ...withOdds(0.7, views)];
    }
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
