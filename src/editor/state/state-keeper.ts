import type { Change } from '../../workspace/workspace.ts';
import { problemOf } from '../advice.ts';
import type { Connection } from '../connection.ts';
import { debounce } from '../debounce.ts';
import { FIRST_STATE, type ProjectState, withFacts } from './project-state.ts';

/** `engine`: it has started or its settings have changed, so that every earlier answer may be out of date. */
export type ProjectChange = Change | { readonly kind: 'engine'; readonly paths?: undefined };

export interface StateListener {
  onState(state: ProjectState): void;
  /** The interpreter or its packages may have changed. */
  onEnvironment(): void;
}

const LISTING_DELAY_MS = 400;
const ENVIRONMENT_POLL_MS = 2000;
/** Finding Poetry's environment starts a program, so a poll waits this many times as long as the last one took. */
const POLL_PATIENCE = 20;

/** Holds a project's state, and keeps it equal to the engine's. It does not depend on VS Code. */
export class StateKeeper {
  #state = FIRST_STATE;
  #answer?: string;
  #fetching: Promise<void> = Promise.resolve();
  #nextFetch?: Promise<void>;
  /** Listing imports the project's code, so it waits until the tests are asked for, or have been run before. */
  #wantsTests = false;
  #listing?: AbortController;
  #environment?: string;
  #poll?: NodeJS.Timeout;
  #disposed = false;
  // During a run, listing would take the warm interpreter from it. Each run's end lists again.
  readonly #listSoon = debounce(() => this.#state.runs.size === 0 && this.list(), LISTING_DELAY_MS);

  constructor(
    private readonly engine: Pick<Connection, 'call'>,
    private readonly listener: StateListener,
  ) {}

  get state(): ProjectState {
    return this.#state;
  }

  update(change: Partial<ProjectState>): void {
    if (this.#disposed) return;
    this.#state = { ...this.#state, ...change };
    this.listener.onState(this.#state);
  }

  noteChange({ kind }: ProjectChange): void {
    void this.refresh();
    if (this.#wantsTests && (kind === 'source' || kind === 'engine')) this.#listSoon();
  }

  /** Resolves once the state holds an answer that the engine gave after this call. */
  refresh(): Promise<void> {
    return (this.#nextFetch ??= this.#fetching.then(() => {
      this.#nextFetch = undefined;
      return (this.#fetching = this.#fetch());
    }));
  }

  /** From now on, the list of tests is kept current. */
  wantTests(): void {
    if (!this.#wantsTests) void this.list();
  }

  async list(signal?: AbortSignal): Promise<void> {
    if (this.#disposed) return;
    this.#wantsTests = true;
    this.#listing?.abort();
    this.#listing = new AbortController();
    const job = { signal: AbortSignal.any([this.#listing.signal, ...(signal ? [signal] : [])]) };
    // It fails only when cancelled, or when the engine has stopped, which the refresh reports.
    await this.engine.call('listTests', {}, job).catch(() => {});
    await this.refresh();
  }

  beginRun(run: number): void {
    this.update({ runs: new Set(this.#state.runs).add(run), wasCancelled: false });
  }

  async endRun(run: number, wasCancelled: boolean): Promise<void> {
    if (wasCancelled) this.update({ wasCancelled });
    await this.refresh();
    this.update({ runs: new Set([...this.#state.runs].filter((other) => other !== run)) });
    await this.list();
  }

  /** `lines` is undefined once the file is saved or closed. */
  setUnsaved(path: string, lines: readonly number[] | undefined): void {
    const unsaved = new Map(this.#state.unsaved);
    if (lines) unsaved.set(path, lines);
    else if (!unsaved.delete(path)) return;
    this.update({ unsaved });
  }

  dispose(): void {
    this.#disposed = true;
    this.#listSoon.dispose();
    this.#listing?.abort();
    clearTimeout(this.#poll);
  }

  async #fetch(): Promise<void> {
    if (this.#disposed) return;
    const facts = await this.engine.call('facts', { since: this.#answer }).catch(problemOf);
    if (!('answer' in facts)) return this.update({ fault: facts, progress: undefined });
    this.#answer = facts.answer;
    this.update(withFacts(this.#state, facts));
    if (this.#state.results.size > 0 || this.#state.listed.problems.length > 0) this.wantTests();
    this.#pollEnvironment(ENVIRONMENT_POLL_MS);
  }

  /** Installing a package changes no file that is watched, so while something is wrong, this looks for one. */
  #pollEnvironment(delay: number): void {
    if (this.#poll || this.#disposed || this.#state.listed.problems.length === 0) return;
    const look = async (): Promise<void> => {
      const start = Date.now();
      const now = await this.engine.call('environmentStamp', {}).catch(() => this.#environment);
      const took = Date.now() - start;
      if (now !== this.#environment) {
        this.#environment = now;
        await this.list();
        this.listener.onEnvironment();
      }
      this.#poll = undefined;
      this.#pollEnvironment(Math.max(ENVIRONMENT_POLL_MS, Math.min(30_000, POLL_PATIENCE * took)));
    };
    this.#poll = setTimeout(() => void look(), delay).unref();
  }
}
