import { decode, encode } from '../history/history.ts';
import { emptyRun, type Run } from '../history/run.ts';
import type { TestResult } from '../runner/types.ts';
import type { Store } from '../store/store.ts';
import type { Workspace } from './workspace.ts';

const FOLDER = 'running';
const HEARTBEAT_MS = 3000;
/** Without a heartbeat for this long, a run's process is taken to be dead. */
const SILENCE_MS = 20_000;

/** A run from its request to its end. Its owner fills in the counts as they come. */
export interface ActiveRun {
  readonly start: Run;
  selected: number;
  readonly results: TestResult[];
  readonly cancel: AbortController;
}

export const activeRuns = (workspace: Workspace): ActiveRuns => new ActiveRuns(workspace.store);

/**
 * This process's runs. They are queued, because two runs of one suite would clash over its ports, databases and
 * files. A run that outlasts its caller writes its progress to the store, where any process can find it by id.
 */
class ActiveRuns {
  readonly #runs = new Map<string, { active: ActiveRun; done: Promise<unknown> }>();
  readonly #published = new Set<string>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly store: Store) {}

  /** Calls `work` when all earlier runs have ended, or at once when this one is cancelled. */
  start<T>(work: (active: ActiveRun) => Promise<T>, queued = true): { active: ActiveRun; done: Promise<T> } {
    const active: ActiveRun = { start: emptyRun(), selected: 0, results: [], cancel: new AbortController() };
    const { id } = active.start;
    const cancelled = new Promise((resolve) => active.cancel.signal.addEventListener('abort', resolve));
    const heartbeat = setInterval(() => this.#published.has(id) && this.publish(id), HEARTBEAT_MS).unref();
    const done = Promise.race([queued && this.#queue, cancelled])
      .then(() => work(active))
      .finally(() => {
        clearInterval(heartbeat);
        this.#runs.delete(id);
        if (this.#published.delete(id)) this.store.remove(`${FOLDER}/${id}`);
        this.store.sweep(FOLDER, () => false);
      });
    const earlier = this.#queue;
    const ended = done.then(
      () => earlier,
      () => earlier,
    );
    if (queued) this.#queue = ended;
    this.#runs.set(id, { active, done });
    return { active, done };
  }

  /** How many runs are under way or waiting. */
  get count(): number {
    return this.#runs.size;
  }

  /** Undefined unless the run is this process's own. */
  own(id: string): { active: ActiveRun; done: Promise<unknown> } | undefined {
    return this.#runs.get(id);
  }

  /** How far a run of this or another process has come. */
  progress(id: string): Run | undefined {
    const active = this.#runs.get(id)?.active;
    if (active) {
      const { start, selected, results } = active;
      return { ...start, seconds: (Date.now() - start.time) / 1000, selected, results: [...results] };
    }
    const run = /^\w+$/.test(id) ? decode<Run>(this.store.read(`${FOLDER}/${id}`)) : undefined;
    return run && Date.now() - (run.time + run.seconds * 1000) < SILENCE_MS ? run : undefined;
  }

  /** For a run whose id has been given out. Its progress is kept up to date from then on. */
  publish(id: string): void {
    const run = this.#runs.has(id) && this.progress(id);
    if (!run) return;
    this.#published.add(id);
    this.store.writeCache(`${FOLDER}/${id}`, encode(run));
  }

  async dispose(): Promise<void> {
    for (const { active } of this.#runs.values()) active.cancel.abort();
    await Promise.allSettled([...this.#runs.values()].map(({ done }) => done));
  }
}
