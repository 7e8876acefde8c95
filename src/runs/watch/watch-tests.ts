import { posix } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import { pathOfInput } from '../../attribution/inputs.ts';
import { explain } from '../../errors.ts';
import type { Run, RunProblem } from '../../history/run.ts';
import { functionsOf } from '../../impact/syntax/functions.ts';
import type { Job } from '../../job.ts';
import { warmUp } from '../pytest-roots.ts';
import { runTests, type TestEvent, type TestRequest } from '../run-tests.ts';
import { Confirmation } from './confirm.ts';
import { FEW_FILES, isCode, Saves } from './saves.ts';
import { testsToRunFirst } from './tests-to-run-first.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export type WatchRequest = Pick<
  TestRequest,
  'tests' | 'keyword' | 'marker' | 'failFast' | 'timeout' | 'branch' | 'remarks'
> & {
  /** While idle, also run the tests that were not selected, and record tests alone. */
  readonly confirm?: boolean | undefined;
};

export type WatchEvent =
  | TestEvent
  /** Nothing could be run for a save. The next one is tried afresh. */
  | { readonly kind: 'blocked'; readonly problem: RunProblem }
  /** All saves have been dealt with. `unaffected` is the empty run of an edit that affects no test. */
  | { readonly kind: 'idle'; readonly unaffected?: Run | undefined };

export interface WatchJob extends Job {
  readonly onEvent?: ((event: WatchEvent) => void) | undefined;
}

const READ_AHEAD = 100;

/**
 * Runs the affected tests at once and after every save, until the job is cancelled. A save cancels the run
 * that it outdates: the tests that did not get their turn stay affected. The workspace must be watching.
 */
export async function watchTests(workspace: Workspace, request: WatchRequest, job: WatchJob): Promise<void> {
  workspace.requireTrust();
  if (!workspace.watching) throw new Error('The workspace was opened without `watch`.');
  const saves = new Saves(workspace);
  const confirmation = request.confirm ? new Confirmation(workspace, saves, request, job) : undefined;
  const isIdle = (): boolean => !saves.waiting() && !job.signal?.aborted;
  const report = (error: unknown): void => {
    const { code, message: cause, fix } = explain(error);
    if (isIdle()) job.onEvent?.({ kind: 'blocked', problem: { code, cause, fix } });
  };
  // The workspace's watchers do not keep a process alive.
  const alive = setInterval(() => {}, 2 ** 30);
  const stop = (): void => saves.close();
  job.signal?.addEventListener('abort', stop);
  try {
    // A missing interpreter is reported by the first run.
    void warmUp(workspace).catch(() => {});
    for (let paths: string[] | undefined = []; paths && !job.signal?.aborted; paths = await saves.next()) {
      let unaffected: Run | undefined;
      let hasRun = false;
      confirmation?.noteSave();
      try {
        const problem = await syntaxErrorIn(workspace, paths);
        if (problem) job.onEvent?.({ kind: 'blocked', problem });
        else if (paths.length === 0 || (await mayMatter(workspace, paths))) {
          const run = await saves.during((signal) => {
            return runTests(
              workspace,
              { ...request, affected: true, coverage: false, saved: paths.length <= FEW_FILES ? paths : [] },
              { ...job, signal },
            );
          });
          hasRun = run.ending === 'needless' || run.ending === 'finished';
          if (run.ending === 'needless' && (paths.length === 0 || paths.some(isCode))) unaffected = run;
        }
      } catch (error) {
        report(error);
      }
      if (isIdle()) {
        job.onEvent?.({ kind: 'idle', unaffected });
        if (paths.length === 0) await readAhead(workspace, saves).catch(() => {});
        if (hasRun) await confirmation?.run().catch(report);
      }
    }
  } finally {
    clearInterval(alive);
    job.signal?.removeEventListener('abort', stop);
    saves.close();
  }
}

/** Analyses the code that tests run while nothing else is to be done, so that the first save need not. */
async function readAhead(workspace: Workspace, saves: Saves): Promise<void> {
  const [recording, sources] = [await workspace.recording(), await workspace.sources()];
  await testsToRunFirst(workspace, []);
  const entered = [...(recording?.files ?? [])].filter(([, { footprints }]) => footprints.length > 0);
  for (const [path] of entered
    .sort((a, b) => b[1].footprints.length - a[1].footprints.length)
    .slice(0, READ_AHEAD)) {
    await turn();
    const source = saves.waiting() ? undefined : sources.read(path);
    if (source) functionsOf(source);
  }
}

/** A file that no test has read must not start a run. */
async function mayMatter(workspace: Workspace, paths: readonly string[]): Promise<boolean> {
  if (paths.some(isCode)) return true;
  const recording = await workspace.recording();
  // With a complete recording, selection decides. Without one, any file would select every test.
  if (recording?.complete) return true;
  const inputs = [...(recording?.inputs.keys() ?? [])].flatMap((key) => pathOfInput(key) ?? []);
  return paths.some((path) =>
    inputs.some((input) => `${input}/`.startsWith(`${path}/`) || input === `${posix.dirname(path)}/`),
  );
}

async function syntaxErrorIn(
  workspace: Workspace,
  paths: readonly string[],
): Promise<RunProblem | undefined> {
  // Among many files, one may be broken on purpose. pytest will say so if it matters.
  if (paths.length > FEW_FILES) return undefined;
  const sources = await workspace.sources();
  for (const path of paths) {
    const [error] = sources.read(path)?.structure.syntaxErrors ?? [];
    if (!error) continue;
    const cause = `${path}:${error.line}: ${error.message}`;
    return { code: 'syntax-error', cause, fix: 'No test was run. Correct it and save again.', test: path };
  }
  return undefined;
}
