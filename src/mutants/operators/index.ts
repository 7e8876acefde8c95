import { arithmetic } from './arithmetic.ts';
import { boundary, comparison } from './comparison.ts';
import { constant } from './constant.ts';
import { condition, logic } from './logic.ts';
import type { Operator } from './operator.ts';
import { call, raise, returned } from './statement.ts';

/** The operators of full depth; quick depth only replaces bodies. Survivors are listed in this order. */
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
