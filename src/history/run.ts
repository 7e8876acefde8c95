import type { LineRange } from '../attribution/lines.ts';
import type { Ending, Failure, FixtureCost, Outcome, Problem, TestResult } from '../runner/types.ts';

/** One run of tests, over every pytest root that it needed. Plain data, without absolute paths. */
export interface Run {
  readonly id: string;
  /** When it started, in milliseconds since the epoch. */
  readonly time: number;
  readonly seconds: number;
  /** `needless`: a change affects no test, so none ran. */
  readonly ending: Ending | 'running' | 'needless';
  /** How many tests were to run. */
  readonly selected: number;
  /** Whether the whole suite was asked for and ran to its end. */
  readonly whole: boolean;
  readonly results: readonly TestResult[];
  /** For a run of the affected tests: the last results of the tests that it left out, where those are failures. */
  readonly earlierFailures?: readonly TestResult[] | undefined;
  readonly problems: readonly RunProblem[];
  readonly fixtures: readonly FixtureCost[];
  /** What the reader should know to judge the results, as short sentences. */
  readonly notes: readonly string[];
  readonly remarks?: Remarks | undefined;
  /** Of the workspace, once this run was added. For a snippet, of its source. */
  readonly coverage?: RunCoverage | undefined;
  /** Absent when files changed while it ran. */
  readonly conditions?: Conditions | undefined;
  readonly shard?: RunShard | undefined;
  /** What its order was shuffled with. */
  readonly seed?: number | undefined;
  /** It ran code that was passed as text, and says nothing about the workspace's tests. */
  readonly snippet?: boolean | undefined;
}

/** What a run says about the edits that led to it. */
export interface Remarks {
  /** For a run of the affected tests: how many others failed when they last ran. */
  readonly stillFailing?: number | undefined;
  /** What its new and edited tests add, as `scopeOf` gives it. */
  readonly scope?: object | undefined;
  /** The changed statements that no test runs, when there are any. */
  readonly change?:
    | {
        readonly since: string;
        readonly statements: number;
        readonly missed: number;
        readonly gaps: readonly { readonly path: string; readonly missing: readonly LineRange[] }[];
      }
    | undefined;
}

export interface RunShard {
  readonly index: number;
  readonly count: number;
  /** A hash of the durations and options that the split came from. */
  readonly plan: string;
  /** How many tests were found, for this shard and the others. */
  readonly total: number;
  /** Whether it is a part of the whole suite, rather than of a selection. */
  readonly ofWhole: boolean;
}

export interface RunProblem extends Omit<Problem, 'code'> {
  readonly code: string;
}

export interface RunCoverage {
  readonly percent: number;
  /** Rounded as `coverage report` rounds it. */
  readonly display: string;
  /** For a snippet: the lines that did not run. */
  readonly missing?: readonly LineRange[] | undefined;
}

/** What a run's outcomes depend on, as hashes. */
export interface Conditions {
  /** Every Python file and pytest's configuration. */
  readonly code: string;
  /** Data files that were read, by path, and installed packages, by pytest root. */
  readonly inputs: Readonly<Record<string, string>>;
  /** How lines were recorded, which bears on durations. */
  readonly recorded: false | 'lines' | 'branches';
}

export function isFailure(result: TestResult): boolean {
  return result.outcome === 'failed' || result.outcome === 'error';
}

/** The run's own failures, then the earlier ones that still stand. */
export function failuresOf(run: Run): TestResult[] {
  return [...run.results.filter(isFailure), ...(run.earlierFailures ?? [])];
}

export function secondsOf({ durations }: TestResult): number {
  return durations.setup + durations.run + durations.teardown;
}

export function tally(results: readonly TestResult[]): Record<Outcome, number> {
  const counts = { failed: 0, error: 0, passed: 0, skipped: 0, xfailed: 0, xpassed: 0 };
  for (const { outcome } of results) counts[outcome]++;
  return counts;
}

/** Where it went wrong in the user's code. */
export function deepestUserFrame(failure: Failure): Failure['frames'][number] | undefined {
  return failure.frames.findLast((frame) => frame.user);
}

/**
 * `passed` needs a test to have run, every selected test to have ended, and nothing to have gone wrong.
 * `incomplete` is every other run in which no test failed or is still failing.
 */
export function statusOf(run: Run): 'passed' | 'failed' | 'incomplete' | 'running' | 'needless' {
  if (run.ending === 'running') return run.ending;
  if (failuresOf(run).length > 0) return 'failed';
  if (run.problems.some(({ warning }) => !warning)) return 'incomplete';
  if (run.ending === 'needless') return run.ending;
  const sound = run.ending === 'finished';
  return sound && run.results.length >= Math.max(1, run.selected) ? 'passed' : 'incomplete';
}

/** Short, because an agent has to repeat it. It need only differ from the runs that are kept. */
function newRunId(): string {
  return Math.floor(36 ** 5 * (10 + 26 * Math.random())).toString(36);
}

export function emptyRun(id = newRunId()): Run {
  const lists = { results: [], problems: [], fixtures: [], notes: [] };
  return { id, time: Date.now(), seconds: 0, ending: 'running', selected: 0, whole: false, ...lists };
}
