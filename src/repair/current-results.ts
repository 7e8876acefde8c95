import { isUnder, splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { isFailure, secondsOf, type Run, type RunProblem } from '../history/run.ts';
import type { Job } from '../job.ts';
import type { Budget } from '../budget.ts';
import { findAffected } from '../queries/affected.ts';
import type { TestResult } from '../runner/types.ts';
import { history, latestResults } from '../workspace/results.ts';
import { runTests, type TestEvent, type TestRequest } from '../runs/run-tests.ts';
import { nodeIds } from '../runs/choose-tests.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** What is known of today's code before a fix is looked for. */
export interface Results {
  /** The last result of every test that has a current one, and of the `postponed`. */
  readonly all: readonly TestResult[];
  /** How many affected tests there was no time to run first. */
  readonly postponed: number;
  /** The failing tests that were asked about, then their failing sibling cases; each group the quickest first. */
  readonly failing: readonly TestResult[];
  /** Tests that a hang or a crash kept from running, and those of them that were asked about, or are siblings. */
  readonly unrun: readonly string[];
  readonly unrunWanted: readonly string[];
  /** What kept tests from loading or running: of the asked tests, and of the others. */
  readonly problems: readonly RunProblem[];
  readonly otherProblems: readonly RunProblem[];
  /** The limit for one test, when we chose it rather than the settings. */
  readonly chosenLimit: number | undefined;
}

/**
 * With no timeout configured, a test counts as hanging after this long, or `SLOWER` times the slowest known
 * test.
 */
export const HANG_SECONDS = 15;
const SLOWER = 3;
/** Of a budget, what one hanging test may take, and after what share no further run is started. */
const HANG_SHARE = 0.3;
const MOST_RUNS = 3;
/** If the affected tests would take more than this share of a budget, the search starts from the known failures. */
const AFFECTED_SHARE = 0.4;

/** Runs the tests that have no current result. Ranking suspects needs the lines of passing tests too. */
export async function currentResults(
  workspace: Workspace,
  tests: readonly string[] | undefined,
  budget: Budget,
  caller: Job,
): Promise<Results> {
  const job = { ...caller, signal: budget.signal };
  const { timeout: configured } = await workspace.settings();
  const timeout = hangLimit(workspace, configured, budget);
  const unrun = new Set<string>();
  let running: string | undefined;
  const onEvent = (event: TestEvent): void => {
    if (event.kind === 'collected') for (const { id } of event.tests) unrun.add(id);
    if (event.kind === 'result') unrun.delete(event.result.id);
    running = event.kind === 'started' ? event.id : event.kind === 'result' ? undefined : running;
  };
  const inTime = async <T>(work: Promise<T>): Promise<T> => {
    const result = await budget.within(work);
    caller.signal?.throwIfAborted();
    if (result !== undefined && !budget.signal.aborted) return result;
    throw new WhoTestsError(
      'out-of-time',
      `The budget of ${budget.seconds} s ran out while ${running ?? 'the tests'} ran, before a fix could be looked for.`,
      'Allow more time, or run the tests first.',
    );
  };
  const run = (request: TestRequest): Promise<Run> =>
    inTime(runTests(workspace, { ...request, timeout, coverage: false }, { ...job, onEvent }));

  const asked = tests?.length ? await inTime(nodeIds(workspace, tests, job)) : [''];
  const isAsked = (id: string): boolean => asked.some((prefix) => isUnder(id, prefix));
  const shortcut = await inTime(knownFailures(workspace, isAsked, budget, job));
  const short = shortcut.tests.length > 0 ? await run({ tests: shortcut.tests }) : undefined;
  const isEnough = short?.ending === 'finished' && short.results.some(isFailure);
  const runs = [isEnough ? short : await run({ affected: true })];
  // A test that hangs or crashes ends its run. Its sibling cases would most likely do the same.
  while (runs.length < MOST_RUNS && /^(timeout|crashed)$/.test(runs.at(-1)!.ending)) {
    const ended = runs.flatMap(({ problems }) => problems.flatMap(({ test }) => test ?? []));
    const hasFailure = runs.some(({ results }) =>
      results.some((each) => isFailure(each) && isAsked(each.id)),
    );
    if (hasFailure && budget.secondsLeft < (1 - HANG_SHARE) * budget.seconds) break;
    const functions = new Set(ended.map(withoutParameters));
    const rest = [...unrun].filter((id) =>
      hasFailure ? !functions.has(withoutParameters(id)) : isAsked(id),
    );
    if (rest.length === 0) break;
    runs.push(await run({ tests: rest }));
  }

  const latest = (await latestResults(workspace)).filter(({ id }) => id.includes('::'));
  const { broken } = workspace.service(history).summary();
  const all = latest.filter(({ id }) => !unrun.has(id) && !broken.has(splitTestId(id).path));
  // A hang or a crash is also its test's failure.
  const ids = new Set(all.map(({ id }) => id));
  const met = [...runs.flatMap(({ problems }) => problems), ...broken.values()];
  const everyProblem = [...new Map(met.map((problem) => [problem.cause, problem])).values()].filter(
    ({ warning, test }) => !warning && !ids.has(test ?? ''),
  );
  const problems = everyProblem.filter(
    ({ code, test }) =>
      code !== 'collection-error' || !test || isAsked(test) || asked.some((prefix) => isUnder(prefix, test)),
  );
  const known = [...ids, ...unrun];
  const unknown = asked.find((prefix) => !known.some((id) => isUnder(id, prefix)));
  if (unknown !== undefined && problems.length === 0)
    throw new WhoTestsError('unknown-test', `No test "${unknown}" has run.`, 'Take an id from list_tests.');

  // When a conftest.py does not load, earlier results say nothing of today's code.
  const current = runs[0]!.ending === 'broken' && runs[0]!.results.length === 0 ? [] : all;
  const failures = current
    .filter((result) => isFailure(result) && !result.failure?.outside)
    .sort((a, b) => secondsOf(a) - secondsOf(b));
  // No patch starts a database.
  const outside = current.find(({ id, failure }) => failure?.outside && isAsked(id))?.failure?.outside;
  if (outside) problems.push(outside);
  const own = failures.filter(({ id }) => isAsked(id));
  const functions = new Set(own.map(({ id }) => withoutParameters(id)));
  const isSibling = (id: string): boolean => !isAsked(id) && functions.has(withoutParameters(id));
  const unrunWanted = [...unrun].filter((id) => isAsked(id) || isSibling(id));
  if (own.length === 0 && unrunWanted.length > 0)
    problems.push(...met.filter(({ warning, test }) => !warning && ids.has(test ?? '')));
  return {
    all: current,
    postponed: isEnough ? shortcut.others : 0,
    failing: [...own, ...failures.filter(({ id }) => isSibling(id))],
    unrun: [...unrun],
    unrunWanted,
    problems,
    otherProblems: everyProblem.filter((problem) => !problems.includes(problem)),
    chosenLimit: timeout === configured ? undefined : timeout,
  };
}

/** The asked tests that failed last time, if the affected tests are too slow for the budget, and how many others there are. */
async function knownFailures(
  workspace: Workspace,
  isAsked: (id: string) => boolean,
  budget: Budget,
  job: Job,
): Promise<{ tests: string[]; others: number }> {
  const latest = await latestResults(workspace);
  const tests = latest.filter((each) => isFailure(each) && isAsked(each.id)).map(({ id }) => id);
  const isSlow = (seconds: number): boolean => seconds > AFFECTED_SHARE * budget.seconds;
  const none = { tests: [], others: 0 };
  if (tests.length === 0 || !isSlow(latest.reduce((sum, each) => sum + secondsOf(each), 0))) return none;
  const affected = await findAffected(workspace, {}, job);
  // A test that has never run would have no say in verifying a patch.
  if (affected.all || affected.tests.some(({ prefix }) => prefix) || !isSlow(affected.seconds)) return none;
  return { tests, others: affected.tests.filter(({ id }) => !tests.includes(id)).length };
}

function hangLimit(workspace: Workspace, configured: number | undefined, budget: Budget): number {
  const records = [...workspace.service(history).summary().tests.values()];
  const slowest = records.reduce(
    (most, { result, durations }) =>
      Math.max(most, ...durations, result.failure?.type === 'Timeout' ? 0 : secondsOf(result)),
    0,
  );
  const short = Math.min(configured ?? HANG_SECONDS, Math.max(1, HANG_SHARE * budget.seconds));
  const limit = Math.round(10 * Math.max(short, SLOWER * slowest)) / 10;
  return Math.min(configured ?? Infinity, limit);
}
