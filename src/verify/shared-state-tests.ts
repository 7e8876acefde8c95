import { splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import type { ControlRuns, Suite } from './control-runs.ts';

/** A suite that takes less than this is run whole after every survivor. */
const WHOLE_SUITE_SECONDS = 0.1;
const WHOLE_SUITE_TESTS = 60;
/** Extra tests are skipped when they take over this many seconds, and over this many times the mutant's own. */
const MOST_SECONDS = 2;
const MOST_FACTOR = 3;

/**
 * A test can notice a mutant without running it, through what an earlier test left in a shared fixture, a
 * global or a file. Gives a survivor's tests plus the later ones that may share state with them, in pytest's
 * order. Empty when there are no such tests.
 */
export async function withSharedStateTests(
  ran: readonly string[],
  suite: Suite,
  sharing: readonly (readonly string[])[],
  controls: ControlRuns,
): Promise<string[]> {
  const own = new Set(ran);
  const later = suite.tests.slice(suite.tests.findIndex((test) => own.has(test)));
  const secondsOf = (tests: readonly string[]): number =>
    tests.reduce((sum, test) => sum + suite.seconds(test), 0);
  const isAffordable = (tests: readonly string[]): boolean =>
    secondsOf(tests) < Math.max(MOST_SECONDS, MOST_FACTOR * secondsOf(ran));
  const inOrder = (wanted: (test: string) => boolean): string[] => {
    const tests = later.filter((test) => own.has(test) || wanted(test));
    return tests.length > own.size ? tests : [];
  };
  if (suite.tests.length <= WHOLE_SUITE_TESTS && secondsOf(suite.tests) < WHOLE_SUITE_SECONDS)
    return inOrder(() => true);

  const functions = new Set(ran.map(withoutParameters));
  const partners = new Set(sharing.filter((group) => group.some((test) => functions.has(test))).flat());
  const byFixture = later.filter((test) => partners.has(withoutParameters(test)));
  const followers = new Set(isAffordable(byFixture) ? byFixture : []);
  // A test that needs an earlier one of its file fails when the file is run backwards.
  for (const path of new Set(ran.map((test) => splitTestId(test).path))) {
    const file = suite.tests.filter((test) => test.startsWith(`${path}::`));
    if (file.every((test) => own.has(test) || followers.has(test)) || !isAffordable(file)) continue;
    if ((await controls.failures({ tests: file.toReversed() })).size > 0)
      for (const test of file) followers.add(test);
  }
  return inOrder((test) => followers.has(test));
}
