import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import { warmWorkers } from './mutant-workers.ts';
import { runTests } from './runs.ts';
import type { Workspace } from './workspace.ts';

const makeQueue = (): { last: Promise<unknown> } => ({ last: Promise.resolve() });

/**
 * Runs the tests that are not recorded as they are now, and gives notes on what went wrong. A second caller
 * waits for the first, whose recording goes on after its budget has run out.
 */
export function recordFirst(workspace: Workspace, job: Job, lanes: number | undefined): Promise<string[]> {
  const queue = workspace.service(makeQueue);
  const recorded = queue.last.then(() => record(workspace, job, lanes));
  queue.last = recorded.catch(() => {});
  return recorded;
}

async function record(workspace: Workspace, job: Job, lanes: number | undefined): Promise<string[]> {
  const before = await workspace.recording();
  if (
    before?.complete &&
    workspace.files
      .pythonFiles()
      .every((path) => before.files.get(path)?.source === workspace.files.hash(path))
  )
    return [];
  const onEvent = ({ kind }: { kind: string }): void => {
    // The worker collects while the tests run.
    if (kind === 'collected') warmWorkers(workspace, lanes).catch(() => {});
  };
  const run = await runTests(workspace, { coverage: false }, { ...job, onEvent });
  const [problem] = run.problems.filter(({ warning, code }) => !warning || code === 'not-recorded');
  if (problem && (run.ending !== 'finished' || run.results.length === 0 || problem.code === 'not-recorded')) {
    throw new WhoTestsError(problem.code, problem.cause, problem.fix);
  }
  return problem ? [problem.cause] : [];
}
