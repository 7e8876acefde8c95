import { isUnder, splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import type { FixtureCost } from '../runner/types.ts';

/** Fewer tests than this are collected about as quickly as one. */
const MANY_TESTS = 30;
const MOST_FUNCTIONS = 3;
/** Shared fixtures are set up again for the rest. That must cost less than the early verdict gains. */
const DEAREST_FIXTURES = 0.1;

/**
 * Splits a selection into its first few tests and the rest. pytest collects every file before it runs a test,
 * so on a warm interpreter a small run of their own gives the first verdict much sooner.
 */
export function withVanguard(
  tests: readonly string[],
  fixtures: Iterable<FixtureCost>,
): (readonly string[])[] {
  if (tests.length < MANY_TESTS) return [tests];
  const shared = [...fixtures].filter(({ scope }) => scope !== 'function');
  if (shared.reduce((sum, { seconds, setups }) => sum + seconds / setups, 0) > DEAREST_FIXTURES)
    return [tests];
  const { path } = splitTestId(tests[0]!);
  const functions = new Set<string>();
  for (const id of tests) {
    if (splitTestId(id).path !== path || !id.includes('::') || functions.size === MOST_FUNCTIONS) break;
    functions.add(withoutParameters(id));
  }
  // Whole functions, because an id that is gone stands for all the cases of its function.
  const first = tests.filter((id) => functions.has(withoutParameters(id)));
  const rest = tests.filter((id) => !functions.has(withoutParameters(id)));
  const overlaps = rest.some((id) => [...functions].some((each) => isUnder(each, id) || isUnder(id, each)));
  return overlaps || first.length === 0 || rest.length === 0 ? [tests] : [first, rest];
}
