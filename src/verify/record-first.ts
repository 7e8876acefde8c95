import { setImmediate } from 'node:timers/promises';
import { WhoTestsError } from '../errors.ts';
import type { RunProblem } from '../history/run.ts';
import type { Job } from '../job.ts';
import { untilAborted } from '../mutants/worker.ts';
import { activeRuns } from '../workspace/active-runs.ts';
import { findAffected } from '../queries/affected.ts';
import { warmWorkers } from './mutant-workers.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import { codeHash, history } from '../workspace/results.ts';
import { runTests, type TestEvent } from '../runs/run-tests.ts';
import { outsideFailures } from '../workspace/outside-failures.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A recording that has spent this long in one test is stopped when other work waits for it. */
const STUCK_SECONDS = 3;
const SLOWER = 3;
const LOOK_EVERY_MS = 250;

interface Queue {
  last: Promise<unknown>;
  /** The test that is being recorded, and since when. */
  running?: { readonly id: string; readonly since: number };
}

const makeQueue = (): Queue => ({ last: Promise.resolve() });

/**
 * Runs the tests that are not recorded as they are now, and waits for that until `patience` aborts. The recording
 * then goes on, and a second caller waits for it. `many` says that a folder or the project is to be verified.
 */
export function recordFirst(
  workspace: Workspace,
  job: Job,
  lanes: number | undefined,
  many = false,
  patience?: AbortSignal,
): Promise<void> {
  const queue = workspace.service(makeQueue);
  const isBehind = queue.running !== undefined;
  const recorded = queue.last.then(async () => {
    // This caller ran out of time while an earlier recording ran, so do not start another.
    if (isBehind && patience?.aborted) return;
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, ...(job.signal ? [job.signal] : [])]);
    const roots = await pytestRoots(workspace);
    const code = codeHash(workspace, roots);
    const runs = workspace.service(activeRuns);
    const isInTheWay = (): boolean => runs.count > 1 || code !== codeHash(workspace, roots);
    const watch = setInterval(() => {
      if (patience?.aborted && stuckTest(workspace) !== undefined && isInTheWay()) stop.abort();
    }, LOOK_EVERY_MS).unref();
    try {
      await record(workspace, { ...job, signal }, lanes, many);
    } finally {
      clearInterval(watch);
      queue.running = undefined;
    }
  });
  queue.last = recorded.catch(() => {});
  return untilAborted(recorded, patience);
}

/** The test that is being recorded, if it has taken much longer than usual. */
export function stuckTest(workspace: Workspace): string | undefined {
  const { running } = workspace.service(makeQueue);
  if (!running) return undefined;
  const usual = workspace.service(history).summary().tests.get(running.id)?.durations.at(-1) ?? 0;
  return Date.now() - running.since > 1000 * Math.max(STUCK_SECONDS, SLOWER * usual) ? running.id : undefined;
}

async function record(
  workspace: Workspace,
  job: Job,
  lanes: number | undefined,
  many: boolean,
): Promise<void> {
  const { all, tests } = await findAffected(workspace);
  if (!all && tests.length + outsideFailures(workspace).length === 0) return;
  const queue = workspace.service(makeQueue);
  let warmed = false;
  const recorded = new AbortController();
  const onEvent = (event: TestEvent): void => {
    const { kind } = event;
    if (kind === 'started') queue.running = { id: event.id, since: Date.now() };
    else if (kind === 'result') queue.running = undefined;
    // The worker collects while the tests run.
    if (kind === 'started' && !warmed) {
      warmed = true;
      warmWorkers(workspace, lanes, many).catch(() => {});
      if (all) parseAhead(workspace, recorded.signal).catch(() => {});
    }
  };
  const run = await runTests(workspace, { affected: !all, coverage: false }, { ...job, onEvent }).finally(
    () => recorded.abort(),
  );
  // A file that cannot be collected is not fatal: its tests are left out, and the reply says so.
  const isFatal = ({ warning, code }: RunProblem): boolean =>
    code === 'not-recorded' ||
    (!warning &&
      (!/^(collection-error|broken-conftest)$/.test(code) ||
        run.ending === 'broken' ||
        (all && run.results.length === 0)));
  // A few tests that cannot reach their database do not stop the others from being verified.
  const blocked = outsideFailures(workspace);
  const isBlocked = 2 * blocked.length >= workspace.service(history).summary().tests.size;
  const problem = run.problems.find(isFatal) ?? (isBlocked ? blocked[0]?.failure?.outside : undefined);
  if (problem) throw new WhoTestsError(problem.code, problem.cause, problem.fix);
}

/** Parses the source files while the tests run, since verdicts need their syntax afterwards. */
async function parseAhead(workspace: Workspace, signal: AbortSignal): Promise<void> {
  const sources = await workspace.sources();
  for (const path of sources.list()) {
    await setImmediate(undefined, { signal });
    void sources.read(path)?.structure;
  }
}
