import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { explain } from '../errors.ts';
import type { Run, RunProblem } from '../history/run.ts';
import type { Job } from '../job.ts';
import { warmUp } from './pytest-roots.ts';
import { PYTEST_CONFIGURATIONS } from './results.ts';
import { runTests, type TestEvent, type TestRequest } from './runs.ts';
import type { Workspace } from './workspace.ts';

export type WatchRequest = Pick<
  TestRequest,
  'tests' | 'keyword' | 'marker' | 'failFast' | 'timeout' | 'branch' | 'remarks'
>;

export type WatchEvent =
  | TestEvent
  /** Nothing could be run for a save. The next one is tried afresh. */
  | { readonly kind: 'blocked'; readonly problem: RunProblem }
  /** All saves have been dealt with. `unaffected` stands for the run, when an edit needed none. */
  | { readonly kind: 'idle'; readonly unaffected?: Run | undefined };

export interface WatchJob extends Job {
  readonly onEvent?: ((event: WatchEvent) => void) | undefined;
}

/** More files than this at once are a tool's doing, such as a branch switch, and more may follow. */
const FEW_FILES = 3;
const SETTLE_MS = 200;
/** What a test wrote is reported by the watcher a moment after the run's end. */
const ECHO_MS = 100;
const MOST_ECHOES = 2;

/**
 * Runs the affected tests at once and after every save, until the job is cancelled. A save cancels the run
 * that it outdates: the tests that did not get their turn stay affected. The workspace must be watching.
 */
export async function watchTests(workspace: Workspace, request: WatchRequest, job: WatchJob): Promise<void> {
  workspace.requireTrust();
  if (!workspace.watching) throw new Error('The workspace was opened without `watch`.');
  const saves = new Saves(workspace);
  // The workspace's watchers do not keep a process alive.
  const alive = setInterval(() => {}, 2 ** 30);
  const stop = (): void => saves.close();
  job.signal?.addEventListener('abort', stop);
  try {
    // A missing interpreter is reported by the first run.
    void warmUp(workspace).catch(() => {});
    for (let paths: string[] | undefined = []; paths && !job.signal?.aborted; paths = await saves.next()) {
      let unaffected: Run | undefined;
      try {
        const problem = await syntaxErrorIn(workspace, paths);
        if (problem) job.onEvent?.({ kind: 'blocked', problem });
        else if (paths.length === 0 || (await mayMatter(workspace, paths))) {
          const run = await saves.during((signal) => {
            return runTests(workspace, { ...request, affected: true, coverage: false }, { ...job, signal });
          });
          if (run.ending === 'needless' && (paths.length === 0 || paths.some(isCode))) unaffected = run;
        }
      } catch (error) {
        const { code, message: cause, fix } = explain(error);
        if (!saves.waiting() && !job.signal?.aborted)
          job.onEvent?.({ kind: 'blocked', problem: { code, cause, fix } });
      }
      if (!saves.waiting() && !job.signal?.aborted) job.onEvent?.({ kind: 'idle', unaffected });
    }
  } finally {
    clearInterval(alive);
    job.signal?.removeEventListener('abort', stop);
    saves.close();
  }
}

function isCode(path: string): boolean {
  return path.endsWith('.py') || PYTEST_CONFIGURATIONS.includes(posix.basename(path));
}

/** A file that no test has read must not start a run. */
async function mayMatter(workspace: Workspace, paths: readonly string[]): Promise<boolean> {
  if (paths.some(isCode)) return true;
  const recording = await workspace.recording();
  // With a whole recording the selection is exact. Without, it would be every test.
  if (recording?.complete) return true;
  return paths.some(
    (path) => recording?.inputs.has(path) || recording?.inputs.has(`${posix.dirname(path)}/`),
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

/** The saves that have not been dealt with yet. */
class Saves {
  readonly #paths = new Set<string>();
  readonly #unsubscribe: () => void;
  #closed = false;
  #wake = (): void => {};
  #run: AbortController | undefined;
  #echoUntil = 0;
  /** Whether any of the waiting saves is certainly not the tests' own doing. */
  #prompted = false;
  /** How many runs in a row were caused by nothing else. */
  #echoes = 0;
  readonly #hashes = new Map<string, string>();

  constructor(private readonly workspace: Workspace) {
    for (const path of workspace.files.pythonFiles()) this.#hashes.set(path, workspace.files.hash(path));
    this.#unsubscribe = workspace.onChange(({ kind, paths = [] }) => {
      if (kind === 'source') for (const path of paths) this.#add(path);
    });
  }

  waiting(): boolean {
    return this.#paths.size > 0;
  }

  /** Undefined once closed. */
  async next(): Promise<string[] | undefined> {
    while (!this.#closed && !this.waiting()) await new Promise<void>((wake) => (this.#wake = wake));
    for (let seen = FEW_FILES; !this.#closed && this.#paths.size > seen; await sleep(SETTLE_MS))
      seen = this.#paths.size;
    const paths = [...this.#paths];
    this.#paths.clear();
    [this.#echoes, this.#prompted] = [this.#prompted ? 0 : this.#echoes + 1, false];
    return this.#closed ? undefined : paths;
  }

  /** Calls `run` with a signal that a save of code aborts. */
  async during(start: (signal: AbortSignal) => Promise<Run>): Promise<Run> {
    const cancel = new AbortController();
    this.#run = cancel;
    if (this.#closed) cancel.abort();
    try {
      const run = await start(cancel.signal);
      if (run.ending === 'needless') this.#echoes = 0;
      else this.#echoUntil = performance.now() + ECHO_MS;
      return run;
    } finally {
      this.#run = undefined;
    }
  }

  close(): void {
    this.#closed = true;
    this.#unsubscribe();
    this.#run?.abort();
    this.#wake();
  }

  #add(path: string): void {
    const earlier = this.#hashes.get(path);
    if (isCode(path)) {
      const hash = this.workspace.files.hash(path);
      // One save often comes as several events.
      if (hash === (earlier ?? '') && path.endsWith('.py')) return;
      if (hash) this.#hashes.set(path, hash);
      else this.#hashes.delete(path);
    }
    const isEdit = isCode(path) && (earlier !== undefined || !path.endsWith('.py'));
    if (isEdit) this.#run?.abort();
    // Tests write files too. What appears during a run earns another, but not for ever.
    const mayBeOurs = !isEdit && (this.#run !== undefined || performance.now() < this.#echoUntil);
    if (mayBeOurs && this.#echoes >= MOST_ECHOES) return;
    this.#prompted ||= !mayBeOurs;
    this.#paths.add(path);
    this.#wake();
  }
}
