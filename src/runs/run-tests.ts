import { setTimeout as sleep } from 'node:timers/promises';
import { withoutParameters } from '../attribution/test-ids.ts';
import { explain, WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import type { Run, RunShard } from '../history/run.ts';
import type { Job } from '../job.ts';
import type { RunEvent } from '../runner/types.ts';
import { activeRuns, type ActiveRun } from '../workspace/active-runs.ts';
import { auditSelection } from './audit.ts';
import { isolate } from './isolate.ts';
import { RunSaver } from './save-run.ts';
import { pytestRoots, runInRoots, type CombinedRun, type PytestRequest } from './pytest-roots.ts';
import { getRun, history } from '../workspace/results.ts';
import { select, type Choice, type Selection } from './choose-tests.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface TestRequest
  extends
    Choice,
    Pick<
      PytestRequest,
      | 'keyword'
      | 'marker'
      | 'failFast'
      | 'timeout'
      | 'workers'
      | 'xdist'
      | 'shuffleSeed'
      | 'args'
      | 'warm'
      | 'borrows'
    > {
  /** Measure branches too. By default, as the settings say. */
  readonly branch?: boolean | undefined;
  /** Afterwards, record each test in a fork of its own too, which makes selection exact. */
  readonly isolated?: boolean | undefined;
  /** Keep the results, and leave the recording as it is. */
  readonly unrecorded?: boolean | undefined;
  /** Part `index` (from 1) of `count`, by the durations of the last whole run. */
  readonly shard?: { readonly index: number; readonly count: number } | undefined;
  /** False skips computing the coverage figure. */
  readonly coverage?: boolean | undefined;
  /** Whether to say what new tests add and which changed lines no test runs. By default, as `coverage`. */
  readonly remarks?: boolean | undefined;
  /** With `affected` alone: the files just saved. A few tests that run the change then go ahead of the rest. */
  readonly saved?: readonly string[] | undefined;
}

/** `collected` comes once for each pytest session. When no test is affected, there are no events. */
export type TestEvent =
  { readonly kind: 'begin'; readonly id: string } | RunEvent | { readonly kind: 'end'; readonly run: Run };

export interface TestJob extends Job {
  readonly onEvent?: ((event: TestEvent) => void) | undefined;
  /** Gets the end of what pytest printed, which holds other plugins' reports. */
  readonly onOutput?: ((text: string) => void) | undefined;
}

/** Runs tests, and keeps their results and what each of them ran. A cancelled run keeps those so far. */
export function runTests(workspace: Workspace, request: TestRequest = {}, job: TestJob = {}): Promise<Run> {
  return startTests(workspace, request, Infinity, job);
}

/** Like `runTests`, but after `seconds` it gives the run as far as it has come, and lets it go on. */
export function startTests(
  workspace: Workspace,
  request: TestRequest,
  seconds: number,
  job: TestJob,
): Promise<Run> {
  return runWithin(workspace, { seconds }, job, (active, own) => perform(workspace, request, active, own));
}

/** Waits up to `seconds` for a run to end, whichever process runs it. Cancelling the job cancels our own. */
export async function awaitRun(
  workspace: Workspace,
  id: string,
  seconds: number,
  job: Job = {},
): Promise<Run> {
  const deadline = Date.now() + seconds * 1000;
  const own = workspace.service(activeRuns).own(id);
  const cancel = (): void => own?.active.cancel.abort();
  job.signal?.addEventListener('abort', cancel);
  try {
    for (;;) {
      const run = await getRun(workspace, id);
      if (run.ending !== 'running' || Date.now() >= deadline || job.signal?.aborted) return run;
      job.onProgress?.({ message: `run ${id}`, done: run.results.length, total: run.selected || undefined });
      const pause = sleep(Math.min(500, deadline - Date.now()));
      await (own ? Promise.race([own.done, pause]) : pause);
    }
  } finally {
    job.signal?.removeEventListener('abort', cancel);
  }
}

/** Ends a run's processes, and gives the results so far. */
export async function cancelRun(workspace: Workspace, id: string): Promise<Run> {
  const own = workspace.service(activeRuns).own(id);
  own?.active.cancel.abort();
  await own?.done;
  const run = await getRun(workspace, id);
  if (run.ending !== 'running') return run;
  throw new WhoTestsError(
    'foreign-run',
    `Run ${id} belongs to another process.`,
    'Cancel it where it was started.',
  );
}

/** Queues `work`. Its progress and cancellation are tied to the caller's job only while the caller waits. */
export async function runWithin(
  workspace: Workspace,
  { seconds, queued = true }: { readonly seconds: number; readonly queued?: boolean },
  job: TestJob,
  work: (active: ActiveRun, job: TestJob) => Promise<Run>,
): Promise<Run> {
  workspace.requireTrust();
  const runs = workspace.service(activeRuns);
  let caller: TestJob = job;
  const { active, done } = runs.start(async (active) => {
    const onEvent: TestJob['onEvent'] = (event) => {
      if (event.kind === 'collected') active.selected += event.tests.length;
      if (event.kind === 'result') active.results.push(event.result);
      caller.onEvent?.(event);
    };
    const own = {
      signal: active.cancel.signal,
      onOutput: job.onOutput,
      onEvent,
      onProgress: job.onProgress && ((step) => caller.onProgress?.(step)),
    } satisfies TestJob;
    try {
      const run = await work(active, own);
      // A run without tests is normally not stored, but the caller already has this one's id.
      const past = workspace.service(history);
      if (caller !== job && run.ending === 'needless' && !past.runs(run.id).next().value) past.append(run);
      return run;
    } catch (error) {
      if (caller === job) throw error;
      // Nobody is waiting, so whoever asks for the run by its id must find the error there.
      const { code, message: cause, fix } = explain(error);
      const run: Run = {
        ...runs.progress(active.start.id)!,
        ending: 'broken',
        problems: [{ code, cause, fix }],
      };
      workspace.service(history).append({ ...run, snippet: true });
      return run;
    }
  }, queued);
  const cancel = (): void => active.cancel.abort();
  if (job.signal?.aborted) cancel();
  job.signal?.addEventListener('abort', cancel);
  const patience = new AbortController();
  try {
    const waits = Number.isFinite(seconds) ? [sleep(seconds * 1000, undefined, patience)] : [];
    const run = await Promise.race([done, ...waits]);
    if (run) return run;
    caller = {};
    runs.publish(active.start.id);
    return await getRun(workspace, active.start.id);
  } finally {
    patience.abort();
    job.signal?.removeEventListener('abort', cancel);
  }
}

async function perform(
  workspace: Workspace,
  request: TestRequest,
  active: ActiveRun,
  job: TestJob,
): Promise<Run> {
  const start = { ...active.start, time: Date.now() };
  const { keyword, marker, failFast, timeout, workers, shuffleSeed, args, warm, branch, shard } = request;
  const { xdist, borrows, coverage = true, remarks = coverage } = request;
  const roots = await pytestRoots(workspace);
  const since = request.since ?? (request.affected ? 'HEAD' : undefined);
  const saver = new RunSaver(workspace, roots, { coverage, remarks, since }, job);
  const choose = () => select(workspace, request, () => saver.due(), job);
  const first = await earlyTests(workspace, request, saver);
  let selection: Selection =
    first.length > 0 ? { tests: first, remembered: true, notes: [] } : await choose();
  const more: PytestRequest['more'] = async ({ results, existing }) => {
    saver.open(order);
    const ran = new Set([...first, ...results.map(({ id }) => id)]);
    const { tests = [''], ...rest } = await choose();
    selection = { ...rest, tests: [...first, ...tests] };
    // For a parameter id that no longer exists, pytest has already run every case of the function.
    const widened = new Set(first.filter((id) => !existing(id)).map(withoutParameters));
    return tests.filter((id) => !ran.has(id) && !widened.has(withoutParameters(id)));
  };
  const order: PytestRequest = {
    ...{ failFast, timeout, workers, shuffleSeed, args, warm, xdist, borrows },
    keyword: keyword?.trim() || undefined,
    marker: marker?.trim() || undefined,
    tests: selection.tests,
    more: first.length > 0 ? more : undefined,
    lenient: selection.remembered,
    // Selected tests keep the suite's order, because some tests pass only after the ones before them.
    sequence: !selection.remembered ? 'given' : failFast ? 'files' : 'suite',
    record: request.unrecorded
      ? false
      : (branch ?? (await workspace.settings()).branch)
        ? 'branches'
        : 'lines',
    shard: shard && { ...shard, durations: workspace.service(history).summary().weights },
  };
  let run: Run = { ...start, ending: 'broken' };
  const tell = order.tests?.length === 0 ? undefined : job.onEvent;
  tell?.({ kind: 'begin', id: start.id });
  try {
    const ordinary = await runInRoots(workspace, roots, order, {
      ...job,
      onStart: order.more ? undefined : () => saver.open(order),
    });
    job.onOutput?.(ordinary.output);
    const audit = { roots, order, outcome: ordinary, time: start.time, due: () => saver.due() };
    const missed = await auditSelection(workspace, audit, job).catch(
      (error: unknown) => saver.warn(error) ?? [],
    );
    const { outcome, notes } = request.isolated
      ? await isolate(workspace, roots, order, ordinary, job)
      : { outcome: ordinary, notes: [] };
    run = await saver.close({ ...order, tests: selection.tests }, outcome, {
      ...start,
      seconds: (Date.now() - start.time) / 1000,
      notes: [...selection.notes, ...missed, ...notes],
      shard: shardOf(order, outcome),
      seed: shuffleSeed,
    });
    return run;
  } finally {
    saver.stop();
    tell?.({ kind: 'end', run });
  }
}

async function earlyTests(workspace: Workspace, request: TestRequest, saver: RunSaver): Promise<string[]> {
  const { saved, tests, keyword, marker } = request;
  if (!saved?.length || tests?.length || keyword || marker) return [];
  saver.noteFiles();
  return (await import('./watch/tests-to-run-first.ts')).testsToRunFirst(workspace, saved);
}

function shardOf(
  { shard, tests, keyword, marker, args }: PytestRequest,
  outcome: CombinedRun,
): RunShard | undefined {
  if (!shard) return undefined;
  return {
    index: shard.index,
    count: shard.count,
    plan: hashOf(JSON.stringify([shard.durations, tests, keyword, marker, args])).slice(0, 8),
    total: outcome.collected.length + outcome.deselected,
    ofWhole: (!tests || tests.includes('')) && !(keyword ?? marker ?? args?.length),
  };
}
