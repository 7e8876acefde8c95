import { otherChoices } from '../../mutants/operators/frame.ts';
import type { Repair } from './repair.ts';

export const frames: Repair = {
  name: 'wrong option or method',
  types: ['call'],
  rewrite: (node) =>
    otherChoices(node).flatMap((others) =>
      others.map((text, rank) => ({ text, odds: rank === 0 ? 0.9 : 0.7 })),
    ),
};
