import { splitTestId } from '../attribution/test-ids.ts';
import type { FixtureCost, TestResult } from '../runner/types.ts';
import { isFailure, secondsOf, type Conditions, type Run, type RunProblem } from './run.ts';

const DURATIONS_KEPT = 7;
/** A flaky test counts as cured once it has passed this often in a row after the code changed. */
const PASSES_TO_CURE = 10;
const SLOWER_BY_FACTOR = 2;
const SLOWER_BY_SECONDS = 0.1;

/** What all runs so far say, test by test. Its size follows the suite's, not the number of runs. */
export interface Summary {
  readonly tests: Map<string, TestRecord>;
  readonly fixtures: Map<string, FixtureCost>;
  /** Files that could not be collected when that was last tried. */
  readonly broken: Map<string, RunProblem>;
  /** Seconds by test, from the last whole run. Shards leave them alone, so all split the suite alike. */
  weights: Record<string, number>;
  /** Counts up whenever a run's conditions differ from those before. */
  epoch: number;
  conditions?: Conditions | undefined;
}

export interface TestRecord {
  readonly result: TestResult;
  readonly run: string;
  readonly time: number;
  /** `Conditions.code` of that run. */
  readonly code?: string | undefined;
  /** `Conditions.code` of the last run in which it passed. */
  readonly passedIn?: string | undefined;
  /** How long its body took in its latest passes, oldest first. */
  readonly durations: readonly number[];
  /** Its usual time, when its last pass took much longer. */
  readonly slowerThan?: number | undefined;
  readonly epoch: number;
  /** Its outcomes within that epoch. */
  readonly passed: number;
  readonly failed: number;
  readonly flaky?: { readonly passed: number; readonly failed: number; readonly since: number } | undefined;
}

export function emptySummary(): Summary {
  return { tests: new Map(), fixtures: new Map(), broken: new Map(), weights: {}, epoch: 0 };
}

/** Adds a run to the summary. `removed` are tests that the run found to exist no longer. */
export function addRun(summary: Summary, run: Run, removed: readonly string[]): void {
  if (run.snippet) return;
  const { conditions } = run;
  const comparable = conditions?.recorded === (summary.conditions ?? conditions)?.recorded;
  advance(summary, conditions);
  for (const id of removed) summary.tests.delete(id);
  const loaded = summary.broken.size > 0 ? run.results.map(({ id }) => splitTestId(id).path) : [];
  for (const path of [...removed, ...loaded]) summary.broken.delete(path);
  for (const problem of run.problems) {
    if (problem.code === 'collection-error' && problem.test) summary.broken.set(problem.test, problem);
  }
  const drift = driftOf(summary, run.results);
  for (const result of run.results) {
    const before = summary.tests.get(result.id);
    summary.tests.set(result.id, {
      result,
      run: run.id,
      time: run.time,
      code: conditions?.code,
      passedIn: (result.outcome === 'passed' && conditions?.code) || before?.passedIn,
      ...timing(comparable || !conditions ? before : undefined, result, drift),
      ...outcomes(before, result, conditions ? summary.epoch : -1),
    });
  }
  if (run.whole) {
    summary.fixtures.clear();
    summary.weights = Object.fromEntries(run.results.map((result) => [result.id, secondsOf(result)]));
  }
  for (const fixture of run.fixtures) {
    const key = fixtureKey(fixture);
    if (fixture.setups >= (summary.fixtures.get(key)?.setups ?? 0)) summary.fixtures.set(key, fixture);
  }
}

export function fixtureKey(fixture: FixtureCost): string {
  return `${fixture.location?.path ?? ''}::${fixture.name}`;
}

/** Runs read different files, so conditions are the same as long as no file that both read differs. */
function advance(summary: Summary, now: Conditions | undefined): void {
  if (!now) return;
  const before = summary.conditions;
  const same =
    before?.code === now.code &&
    Object.entries(now.inputs).every(([path, hash]) => (before.inputs[path] ?? hash) === hash);
  if (!same) summary.epoch++;
  summary.conditions = same ? { ...now, inputs: { ...before.inputs, ...now.inputs } } : now;
}

function outcomes(before: TestRecord | undefined, result: TestResult, epoch: number) {
  const same = epoch >= 0 && before?.epoch === epoch;
  const passed = (same ? before.passed : 0) + Number(result.outcome === 'passed');
  const failed = (same ? before.failed : 0) + Number(isFailure(result)) + (result.reruns ?? 0);
  let flaky = before?.flaky;
  if (passed > 0 && failed > 0) flaky = { passed, failed, since: 0 };
  else if (flaky && result.outcome === 'passed') flaky = { ...flaky, since: flaky.since + 1 };
  else if (flaky && isFailure(result)) flaky = { ...flaky, since: 0 };
  return { epoch, passed, failed, flaky: flaky && flaky.since < PASSES_TO_CURE ? flaky : undefined };
}

function timing(before: TestRecord | undefined, result: TestResult, drift: number) {
  const earlier = before?.durations ?? [];
  if (result.outcome !== 'passed') return { durations: earlier };
  const seconds = result.durations.run;
  const usual = median(earlier) ?? Infinity;
  const slower = seconds >= usual * drift * SLOWER_BY_FACTOR && seconds - usual * drift >= SLOWER_BY_SECONDS;
  return { durations: [...earlier, seconds].slice(-DURATIONS_KEPT), slowerThan: slower ? usual : undefined };
}

/** How much slower the median test was than usual. Durations are corrected by this, for a busy machine. */
function driftOf(summary: Summary, results: readonly TestResult[]): number {
  const ratios = results.flatMap(({ id, outcome, durations }) => {
    const usual = median(summary.tests.get(id)?.durations ?? []);
    return outcome === 'passed' && usual ? [durations.run / usual] : [];
  });
  return ratios.length < 10 ? 1 : Math.max(1, median(ratios)!);
}

function median(values: readonly number[]): number | undefined {
  return values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];
}
