import type { Node } from 'web-tree-sitter';
import { partsOf } from '../../python/nodes.ts';
import { withOdds, type Repair } from './repair.ts';

const MOST_PARTS = 5;

export const swaps: Repair = {
  name: 'swapped arguments',
  types: [
    'argument_list',
    'binary_operator',
    'expression_list',
    'pattern_list',
    'tuple',
    'conditional_expression',
  ],
  rewrite(node) {
    const all = partsOf(node).map((part) =>
      part.type === 'keyword_argument' ? part.childForFieldName('value')! : part,
    );
    const parts = (node.type === 'conditional_expression' ? [all[0]!, all[2]!] : all)
      .filter((part) => part && !part.type.includes('splat'))
      .slice(0, MOST_PARTS);
    const texts = parts.flatMap((first, index) =>
      parts.slice(index + 1).map((second) => swapped(node, first, second)),
    );
    return withOdds(node.type === 'argument_list' ? 0.65 : 0.5, texts);
  },
};

function swapped({ text, startIndex }: Node, first: Node, second: Node): string {
  const between = (from: number, to?: number) =>
    text.slice(from - startIndex, to === undefined ? to : to - startIndex);
  return (
    between(startIndex, first.startIndex) +
    second.text +
    between(first.endIndex, second.startIndex) +
    first.text +
    between(second.endIndex)
  );
}
