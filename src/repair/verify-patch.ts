import type { Budget } from '../budget.ts';
import type { Patch } from './edits.ts';
import type { PatchTester } from './patch-tester.ts';

/** The result of verifying a patch, with the rest of the suite and with repeated runs. */
export interface PatchCheck {
  /** Why it is no fix. */
  readonly rejection?: string;
  /** Why it cannot be called verified, though no test failed. */
  readonly doubt?: string;
  /** Tests beyond the wanted ones that run the patched code, and fail with the patch as they do without. */
  readonly stillFailing: readonly string[];
  readonly stillPassing: number;
}

export interface Suite {
  readonly tester: PatchTester;
  /** A tester whose every trial has a new interpreter, and so its own order of sets. */
  readonly newInterpreters: () => PatchTester;
  readonly budget: Budget;
  /** The tests that do not fail today, as far as the patch can affect them. */
  readonly notFailing: (patch: Patch) => Promise<string[]>;
  /** The same for tests that fail today, or that a hang kept from running. */
  readonly unsound: (patch: Patch, except: ReadonlySet<string>) => Promise<string[]>;
  /** Those of them that were asked about: they must pass, whatever code they run. */
  readonly required: ReadonlySet<string>;
  /** Tests that run the patched code, and that the tester cannot run. */
  readonly outOfReach: (patch: Patch) => string[];
  readonly secondsOf: (test: string) => number;
  readonly textOf: (test: string) => string;
}

/**
 * Every test that runs the patched code passes `all` times; the quickest `least` times, and `most` if that is
 * cheap.
 */
const PATCHED_RUNS = { all: 3, least: 10, most: 60, seconds: 2 };
const CONTROL_RUNS = { least: 3, most: 8, seconds: 0.5 };
/** Of what is left of a budget, what the runs beyond `least` may take. */
const SPARE_SHARE = 0.3;
const QUICKEST_SECONDS = 1;
const NEW_INTERPRETERS = 10;
/** What every fork of one interpreter shares: the hashes of strings, and the state of numpy's generator. */
const FIXED_AT_START =
  /\b(set|frozenset|hash)\(|[=( ]\{[^:{}\n]+(,| for )[^:{}]*\}|\.keys\(\) [-&|^]|\b(np|numpy|torch)\.rand/;

/** The failing tests that pass in one of several runs without a patch. Any patch would seem to fix them. */
export async function passingUnpatched(tester: PatchTester, tests: readonly string[]): Promise<string[]> {
  const passed = new Set(await tester.passing([], tests));
  await repeat(tester, CONTROL_RUNS, 1, async () => {
    const rest = tests.filter((id) => !passed.has(id));
    for (const id of await tester.passing([], rest)) passed.add(id);
    return undefined;
  });
  return [...passed];
}

/** Verifies a patch that is to make `wanted` pass. `known` are failing tests that the caller reports itself. */
export async function verifyPatch(
  suite: Suite,
  patch: Patch,
  wanted: readonly string[],
  known: readonly string[],
): Promise<PatchCheck> {
  const check = await suite.budget.within(examine(suite, patch, wanted, known));
  return check ?? { doubt: 'the time ran out before it was verified', stillFailing: [], stillPassing: 0 };
}

async function examine(
  suite: Suite,
  patch: Patch,
  wanted: readonly string[],
  known: readonly string[],
): Promise<PatchCheck> {
  const { tester } = suite;
  const refuse = (rejection: string): PatchCheck => ({ rejection, stillFailing: [], stillPassing: 0 });
  const still = await firstFailing(tester, patch, wanted);
  if (still !== undefined) return refuse(`${still} still fails.`);
  const notFailing = await suite.notFailing(patch);
  const broken = await tester.broken(patch, notFailing, true);
  if (broken !== undefined) return refuse(`It breaks ${broken}.`);
  const stillPassing = notFailing.filter((id) => !tester.failingUnpatched.has(id)).length;

  const covering = new Set(tester.covering(patch));
  const told = new Set([...wanted, ...known]);
  const others = await suite.unsound(patch, told);
  const related = (await tester.probe(patch, others)).filter(
    ({ id, reached, spawned }) => reached || spawned || covering.has(id) || suite.required.has(id),
  );
  const idsOf = (wantedStatus: string) =>
    related.flatMap(({ id, status }) => (status === wantedStatus ? id : []));
  const stillFailing = idsOf('failed');

  const mended = [...wanted, ...idsOf('passed')];
  const unsteady = await failsSometimes(suite, patch, mended, tester.near(patch));
  if (unsteady !== undefined) return refuse(`${unsteady} passes only some of the time.`);
  const [failingUnpatched] = [...tester.failingUnpatched].filter((id) => covering.has(id));
  const [unreached] = suite.outOfReach(patch);
  const doubt =
    (failingUnpatched &&
      `${failingUnpatched} runs the patched code, and fails when run again even without the patch`) ??
    (unreached && `${unreached} runs the patched code under another pytest root, and was not run`);
  return { stillFailing, stillPassing, ...(doubt && { doubt }) };
}

export async function firstFailing(
  tester: PatchTester,
  patch: Patch,
  tests: readonly string[],
): Promise<string | undefined> {
  const passed = new Set(await tester.passing(patch, tests, true));
  return tests.find((id) => !passed.has(id));
}

/** Runs the tests again and again, each time in a new process, and gives the first that fails. */
async function failsSometimes(
  { tester, budget, newInterpreters, secondsOf, textOf }: Suite,
  patch: Patch,
  mended: readonly string[],
  near: readonly string[],
): Promise<string | undefined> {
  const quickest = (tests: readonly string[]): string[] => {
    let seconds = 0;
    const sorted = tests.toSorted((a, b) => secondsOf(a) - secondsOf(b));
    const quick = new Set(
      sorted.filter((id, at) => (seconds += secondsOf(id)) < QUICKEST_SECONDS || at === 0),
    );
    return tests.filter((id) => quick.has(id));
  };
  const times = (runs: number) => ({ least: runs, most: runs, seconds: 0 });
  const once = (by: PatchTester, own: readonly string[], others: readonly string[]) => async () =>
    (await firstFailing(by, patch, own)) ?? (await by.broken(patch, others));
  const few = [quickest(mended), quickest(near)] as const;
  const texts = [...patch.flatMap(({ source, text }) => [source.text, text]), ...new Set(mended.map(textOf))];
  const spare = Math.min(PATCHED_RUNS.seconds, SPARE_SHARE * budget.secondsLeft);
  const failed =
    (await repeat(tester, times(PATCHED_RUNS.all), 1, once(tester, mended, near))) ??
    (await repeat(tester, { ...PATCHED_RUNS, seconds: spare }, PATCHED_RUNS.all, once(tester, ...few)));
  if (failed !== undefined || !texts.some((text) => FIXED_AT_START.test(text))) return failed;
  const anew = newInterpreters();
  return repeat(anew, times(NEW_INTERPRETERS), 0, () => firstFailing(anew, patch, few[0]));
}

/** Does `work` in every lane, until it gives an answer or has been done often enough. */
async function repeat(
  { lanes }: PatchTester,
  { least, most, seconds }: typeof CONTROL_RUNS,
  done: number,
  work: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const end = Date.now() + 1000 * seconds;
  let answer: string | undefined;
  const lane = async (): Promise<void> => {
    while (answer === undefined && done++ < (Date.now() < end ? most : least)) {
      const found = await work();
      answer ??= found;
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return answer;
}
