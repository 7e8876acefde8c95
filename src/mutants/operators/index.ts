import { arithmetic } from './arithmetic.ts';
import { boundary, comparison } from './comparison.ts';
import { commit, lock, timeout } from './concurrency.ts';
import { constant } from './constant.ts';
import { constraint } from './constraint.ts';
import { dependency } from './dependency.ts';
import { frame } from './frame.ts';
import { declaredGuard, guard } from './guard.ts';
import { link } from './link.ts';
import { condition, logic } from './logic.ts';
import type { Operator } from './operator.ts';
import { filter } from './query.ts';
import { call, raise, returned } from './statement.ts';

/** The operators for a function's body. Of two that make the same change, the earlier one names it. */
export const OPERATORS: readonly Operator[] = [
  guard,
  filter,
  commit,
  lock,
  timeout,
  link,
  frame,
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

/** Those for decorators, parameters, bases, and the statements of classes and modules. */
export const DECLARATION_OPERATORS: readonly Operator[] = [
  declaredGuard,
  dependency,
  filter,
  lock,
  constraint,
];
