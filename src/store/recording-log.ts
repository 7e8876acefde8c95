import { combine, type Follow } from '../attribution/combine.ts';
import type { Recording } from '../attribution/recording.ts';
import { decodeRecording, encodeRecording, type Stored } from './recording-file.ts';
import type { Store } from './store.ts';

export const RECORDINGS_FOLDER = 'recordings';

/** After this many partial runs, their sum is written so that later starts need not add them again. */
const RUNS_PER_CHECKPOINT = 8;

const PARTIAL = '.run';
const FULL = '.full';
const CHECKPOINT = '.state';

interface Notes {
  readonly removed: readonly string[];
  /** For a full run or a checkpoint: the earlier entries that it replaces. */
  readonly covers: readonly string[];
}

/**
 * The recordings of our own runs, as immutable files. The state is the newest full run or checkpoint, with every run
 * that it does not cover applied in order. Writers need no lock: if a checkpoint misses another process's run, that
 * run's file is still there and is applied on loading.
 */
export class RecordingLog {
  #state: Recording | undefined;
  #base: string | undefined;
  #covered = new Set<string>();
  #added: string[] = [];

  constructor(
    private readonly store: Store,
    private readonly follow: Follow,
  ) {}

  /** Every source version that the state is built from. */
  versions(): (string | undefined)[] {
    const entries = [this.#base ?? [], this.#added].flat().map((name) => this.#read(name));
    return entries.flatMap((entry) => {
      const { files, application } = entry?.recording ?? {};
      return [...(files?.values() ?? []), ...(application?.templates.values() ?? [])].map(
        (file) => file.source,
      );
    });
  }

  load(): Recording | undefined {
    const names = this.store.list(RECORDINGS_FOLDER);
    const base = names.findLast(isBase);
    const late = this.#missing(names).some((name) => name < (this.#added.at(-1) ?? ''));
    if (base !== this.#base || late || this.#added.some((name) => !names.includes(name))) {
      const entry = base === undefined ? undefined : this.#read(base);
      // Another process has just replaced it.
      if (base !== undefined && !entry && !this.store.has(`${RECORDINGS_FOLDER}/${base}`)) return this.load();
      this.#restart(base, entry);
    }
    for (const name of this.#missing(names)) this.#add(name, this.#read(name));
    return this.#state;
  }

  /** `run` lists every Python file and template of the workspace: any other is taken to be deleted. */
  append(run: Recording, removed: readonly string[]): void {
    if (run.complete) return this.replace(run);
    this.load();
    const entry = { recording: run, extra: { removed, covers: [] } };
    this.#add(this.store.append(RECORDINGS_FOLDER, encodeRecording(entry), PARTIAL), entry);
    if (this.#added.length >= RUNS_PER_CHECKPOINT) this.#checkpoint();
  }

  replace(state: Recording): void {
    const entry = { recording: state, extra: { removed: [], covers: this.store.list(RECORDINGS_FOLDER) } };
    this.#restart(this.store.append(RECORDINGS_FOLDER, encodeRecording(entry), FULL), entry);
    this.#tidy();
  }

  #checkpoint(): void {
    const recording = this.load();
    if (!recording || this.#added.length === 0) return;
    const present = new Set(this.store.list(RECORDINGS_FOLDER));
    const seen = [...this.#covered, this.#base ?? '', ...this.#added]
      .filter((name) => present.has(name))
      .sort();
    const entry = { recording, extra: { removed: [], covers: seen } };
    // Named after the last entry that it holds, so that a checkpoint written late never sorts after a newer state.
    const name = `${seen.at(-1)}${CHECKPOINT}`;
    this.store.write(`${RECORDINGS_FOLDER}/${name}`, encodeRecording(entry));
    this.#restart(name, entry);
    this.#tidy();
  }

  #tidy(): void {
    for (const name of this.store.list(RECORDINGS_FOLDER)) {
      const outranked = name.endsWith(CHECKPOINT) && name < this.#base!;
      if (outranked || (isBase(name) && this.#covered.has(name)))
        this.store.remove(`${RECORDINGS_FOLDER}/${name}`);
    }
    this.store.sweep(RECORDINGS_FOLDER, (name) => !this.#covered.has(name));
  }

  #missing(names: readonly string[]): string[] {
    const isRun = (name: string) => name.endsWith(PARTIAL) || name.endsWith(FULL);
    return names.filter(
      (name) => isRun(name) && name !== this.#base && !this.#covered.has(name) && !this.#added.includes(name),
    );
  }

  #restart(base: string | undefined, entry: Stored<Notes> | undefined): void {
    this.#base = base;
    this.#state = entry?.recording;
    this.#covered = new Set(entry?.extra.covers);
    this.#added = [];
  }

  #add(name: string, entry: Stored<Notes> | undefined): void {
    this.#added.push(name);
    if (!entry) return this.#passOver(name);
    const run = entry.recording;
    if (!this.#state || name.endsWith(FULL)) {
      this.#state = run;
      return;
    }
    const sum = combine([this.#state, run], {
      follow: this.follow,
      replace: true,
      removed: entry.extra.removed,
    });
    const templates = [...(sum.application?.templates ?? [])].filter(
      ([path]) => run.application?.templates.has(path) ?? true,
    );
    this.#state = {
      ...sum,
      files: new Map([...sum.files].filter(([path]) => run.files.has(path))),
      application: sum.application && { ...sum.application, templates: new Map(templates) },
    };
  }

  /** Skips a damaged run. It is not known which tests it held, so all results are uncertain until the next full run. */
  #passOver(name: string): void {
    if (!this.#state || !this.store.has(`${RECORDINGS_FOLDER}/${name}`)) return;
    const doubted = this.#state.tests.map(
      (id) => [id, 'was recorded before a run whose file is damaged'] as const,
    );
    this.#state = {
      ...this.#state,
      complete: false,
      outdated: new Map([...doubted, ...this.#state.outdated]),
    };
  }

  #read(name: string): Stored<Notes> | undefined {
    const bytes = this.store.read(`${RECORDINGS_FOLDER}/${name}`);
    return bytes && decodeRecording<Notes>(bytes);
  }
}

function isBase(name: string): boolean {
  return name.endsWith(FULL) || name.endsWith(CHECKPOINT);
}
