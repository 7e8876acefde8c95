import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../../history/run.ts';
import { PYTEST_FILES } from '../../python/pytest-files.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** More files than this at once come from a tool, as in a branch switch, and more may follow. */
export const FEW_FILES = 3;
const SETTLE_MS = 200;
/** What a test wrote is reported by the watcher a moment after the run's end. */
const LATE_EVENT_MS = 100;
const MOST_SELF_CAUSED_RUNS = 2;

export function isCode(path: string): boolean {
  return path.endsWith('.py') || PYTEST_FILES.includes(posix.basename(path));
}

/** The saves that have not been dealt with yet. */
export class Saves {
  readonly #paths = new Set<string>();
  readonly #unsubscribe: () => void;
  #closed = false;
  #wake = (): void => {};
  #run: AbortController | undefined;
  #lateEventsUntil = 0;
  /** Whether any of the waiting saves was certainly not made by a test. */
  #hasUserSave = false;
  /** How many runs in a row were started only by files that tests may have written. */
  #selfCausedRuns = 0;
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
    [this.#selfCausedRuns, this.#hasUserSave] = [this.#hasUserSave ? 0 : this.#selfCausedRuns + 1, false];
    return this.#closed ? undefined : paths;
  }

  /** Calls `run` with a signal that a save of code aborts. */
  async during(start: (signal: AbortSignal) => Promise<Run>): Promise<Run> {
    const cancel = new AbortController();
    this.#run = cancel;
    if (this.#closed) cancel.abort();
    try {
      const run = await start(cancel.signal);
      if (run.ending === 'needless') this.#selfCausedRuns = 0;
      else this.#lateEventsUntil = performance.now() + LATE_EVENT_MS;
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
    // Tests write files too. A file that appears during a run starts another, but only a few times in a row.
    const mayBeByTests = !isEdit && (this.#run !== undefined || performance.now() < this.#lateEventsUntil);
    if (mayBeByTests && this.#selfCausedRuns >= MOST_SELF_CAUSED_RUNS) return;
    this.#hasUserSave ||= !mayBeByTests;
    this.#paths.add(path);
    this.#wake();
  }
}
