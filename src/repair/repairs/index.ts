import { exceptions } from './exceptions.ts';
import { frames } from './frames.ts';
import { guards } from './guards.ts';
import { negation } from './negation.ts';
import { offByOne } from './off-by-one.ts';
import { operators } from './operators.ts';
import { opposites } from './opposites.ts';
import type { Repair } from './repair.ts';
import { returns } from './returns.ts';
import { swaps } from './swaps.ts';
import { variables } from './variables.ts';

export const REPAIRS: readonly Repair[] = [
  negation,
  operators,
  offByOne,
  opposites,
  frames,
  exceptions,
  swaps,
  variables,
  returns,
  guards,
];
