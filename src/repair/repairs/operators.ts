import type { Node } from 'web-tree-sitter';
import { replacing } from '../../python/nodes.ts';
import type { Repair, Rewrite } from './repair.ts';

/** An operator may have been meant as any other of its kind; those in a group with it are likelier. */
const KINDS: readonly (readonly (readonly string[])[])[] = [
  [['+', '-'], ['*', '/', '//', '%'], ['**'], ['&', '|', '^'], ['<<', '>>']],
  [
    ['<', '<='],
    ['>', '>='],
    ['==', '!='],
    ['is', 'is not'],
    ['in', 'not in'],
  ],
  [['and', 'or']],
];
const COMMON = new Set(['+', '-', '*', '/', '==', '!=', '<', '>', '<=', '>=']);

export const operators: Repair = {
  name: 'wrong operator',
  types: ['binary_operator', 'augmented_assignment', 'comparison_operator', 'boolean_operator'],
  rewrite(node) {
    const signs = [...node.childrenForFieldName('operator'), ...node.childrenForFieldName('operators')];
    return signs.flatMap((sign) => alternatives(node, sign));
  },
};

function alternatives(node: Node, sign: Node): Rewrite[] {
  const suffix = node.type === 'augmented_assignment' ? '=' : '';
  const old = sign.text.replace(/\s+/, ' ').slice(0, suffix ? -1 : undefined);
  const kind = KINDS.find((groups) => groups.flat().includes(old)) ?? [];
  const besideSingleton = /\b(None|True|False)$/.test(node.text);
  const oddsOf = (other: string, group: readonly string[]): number => {
    if (other.startsWith('is')) return besideSingleton ? 1 : 0.4;
    return group.includes(old) ? 0.95 : COMMON.has(other) ? 0.8 : 0.4;
  };
  const rewrites = kind.flatMap((group) =>
    group
      .filter((other) => other !== old)
      .map((other) => ({ text: replacing(node, [sign], other + suffix), odds: oddsOf(other, group) })),
  );
  return suffix ? [...rewrites, { text: replacing(node, [sign], '='), odds: 0.4 }] : rewrites;
}
