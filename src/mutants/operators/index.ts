import { arithmetic } from './arithmetic.ts';
import { boundary, comparison } from './comparison.ts';
import { constant } from './constant.ts';
import { condition, logic } from './logic.ts';
import type { Operator } from './operator.ts';
import { call, raise, returned } from './statement.ts';

/** What full depth adds to the replaced bodies of quick depth. Earlier ones make more telling survivors. */
export const OPERATORS: readonly Operator[] = [
  comparison,
  condition,
  raise,
  returned,
  boundary,
  logic,
  arithmetic,
  call,
  constant,
];
