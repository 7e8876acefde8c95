import { setImmediate } from 'node:timers/promises';
import { WhoTestsError } from '../errors.ts';
import type { RunProblem } from '../history/run.ts';
import type { Job } from '../job.ts';
import { findAffected } from './affected.ts';
import { warmWorkers } from './mutant-workers.ts';
import { runTests } from './runs.ts';
import type { Workspace } from './workspace.ts';

const makeQueue = (): { last: Promise<unknown> } => ({ last: Promise.resolve() });

/**
 * Runs the tests that are not recorded as they are now. A second caller
 * waits for the first, whose recording goes on after its budget has run out. `many` says that a folder or the project is to be verified.
 */
export function recordFirst(
  workspace: Workspace,
  job: Job,
  lanes: number | undefined,
  many = false,
): Promise<void> {
  const queue = workspace.service(makeQueue);
  const recorded = queue.last.then(() => record(workspace, job, lanes, many));
  queue.last = recorded.catch(() => {});
  return recorded;
}

async function record(
  workspace: Workspace,
  job: Job,
  lanes: number | undefined,
  many: boolean,
): Promise<void> {
  const { all, tests } = await findAffected(workspace);
  if (!all && tests.length === 0) return;
  let warmed = false;
  const recorded = new AbortController();
  const onEvent = ({ kind }: { kind: string }): void => {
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
  // A file that cannot be collected costs only its own tests, and the reply says so.
  const isFatal = ({ warning, code }: RunProblem): boolean =>
    code === 'not-recorded' ||
    (!warning &&
      (!/^(collection-error|broken-conftest)$/.test(code) ||
        run.ending === 'broken' ||
        (all && run.results.length === 0)));
  const problem = run.problems.find(isFatal);
  if (problem) throw new WhoTestsError(problem.code, problem.cause, problem.fix);
}

/** Verdicts rest on the syntax of every file that the tests run, and there is time to read it meanwhile. */
async function parseAhead(workspace: Workspace, signal: AbortSignal): Promise<void> {
  const sources = await workspace.sources();
  for (const path of sources.list()) {
    await setImmediate(undefined, { signal });
    void sources.read(path)?.structure;
  }
}
