import { realpathSync, statSync } from 'node:fs';
import type { Attribution } from '../attribution/attribution.ts';
import type { Recording } from '../attribution/recording.ts';
import type { CoverageConfig } from '../coverage/config.ts';
import { CONFIG_FILES } from '../coverage/config-files.ts';
import { findCoverageFiles, type CoverageFile } from '../coverage/find.ts';
import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import { loadParser } from '../python/parser.ts';
import { JOURNAL_FOLDER } from '../store/journal.ts';
import { Store } from '../store/store.ts';
import { blend } from './blend.ts';
import { CoverageConfigs } from './coverage-configs.ts';
import { ImportedCoverage } from './imported.ts';
import { ProjectFiles } from './project-files.ts';
import { Recordings, type MergeOptions, type RecordOptions } from './recordings.ts';
import { readSettings, type Settings } from './settings.ts';
import { takeSnapshot, type Snapshot } from './snapshot.ts';
import { Sources } from './sources.ts';
import { Watcher } from './watcher.ts';

export interface OpenOptions {
  /** Follow the files and emit changes. For long-lived processes. */
  readonly watch?: boolean;
  /** False where none of the project's code may run. */
  readonly trusted?: boolean;
  /** Write nothing, not even caches. */
  readonly readOnly?: boolean;
  readonly settings?: Partial<Settings>;
  /** Progress of reading coverage files, whoever asked for them. */
  readonly onProgress?: Job['onProgress'];
}

export interface Change {
  readonly kind: 'attribution' | 'source' | 'results' | 'verdicts';
  readonly paths?: readonly string[];
}

/** How often coverage files and the store are looked at. Events are lost on network and container mounts. */
const POLL_MS = 400;
/** How long the list of project folders is trusted, which spares a warm query the walk. */
const LAYOUT_MS = 5000;

/** One folder's state, shared by every face. Features are functions that take it. */
export class Workspace {
  readonly files: ProjectFiles;
  readonly store: Store;
  readonly #recordings: Recordings;
  readonly #imported = new ImportedCoverage();
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #services = new Map<unknown, unknown>();
  readonly #stops: (() => void)[] = [];
  #options: OpenOptions;
  #configured?: { stamp: string; configs: CoverageConfigs; sources: Sources; settings?: Promise<Settings> };
  #projects?: { time: number; folders: readonly string[] };
  #blended?: { inputs: readonly unknown[]; attribution: Attribution };
  #loading: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly root: string,
    options: OpenOptions,
  ) {
    this.#options = options;
    this.files = new ProjectFiles(root);
    this.store = Store.of(root, options.readOnly);
    this.#recordings = new Recordings(this.files, this.store, () => this.#configuration().sources);
    if (options.watch) this.#watch();
  }

  static open(root: string, options: OpenOptions = {}): Workspace {
    if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
      throw new WhoTestsError('no-workspace', `${root} is not a folder.`, "Name the project's root folder.");
    }
    return new Workspace(realpathSync.native(root), options);
  }

  get trusted(): boolean {
    return this.#options.trusted ?? true;
  }

  /** Whether this is a long-lived process, in which it pays to keep interpreters warm. */
  get watching(): boolean {
    return this.#options.watch ?? false;
  }

  requireTrust(): void {
    if (this.trusted) return;
    throw new WhoTestsError(
      'untrusted',
      'The workspace is not trusted, so none of its code is run.',
      'Trust it with "Workspaces: Manage Workspace Trust".',
    );
  }

  configure(options: Pick<OpenOptions, 'settings' | 'trusted'>): void {
    this.#options = { ...this.#options, ...options };
    this.#configured = undefined;
    this.emit({ kind: 'attribution' });
  }

  settings(): Promise<Settings> {
    return (this.#configuration().settings ??= readSettings(this.root, this.#options.settings ?? {}));
  }

  /** coverage.py's configuration for a folder of the workspace. */
  coverageConfig(folder = ''): Promise<CoverageConfig> {
    return Promise.resolve().then(() => this.#configuration().configs.in(folder));
  }

  async sources(): Promise<Sources> {
    await loadParser();
    return this.#configuration().sources;
  }

  /** Coverage files and our own runs, as they are now. Throws `no-coverage` when there are none. */
  attribution(job: Job = {}): Promise<Attribution> {
    // One at a time, so that a second caller waits for a large file rather than reading it again.
    const loaded = this.#loading.then(() => this.#load(job));
    this.#loading = loaded.catch(() => {});
    return loaded;
  }

  /** Our own runs alone. */
  recording(): Promise<Recording | undefined> {
    return this.#recordings.current();
  }

  /** To be taken as a run starts. */
  snapshot(): Snapshot {
    return takeSnapshot(this.files, this.store);
  }

  /** Replaces what is known of the run's tests; of all tests, if it is complete. */
  async record(run: Recording, snapshot: Snapshot, options: RecordOptions = {}): Promise<void> {
    await this.#recordings.add(run, snapshot, options);
    this.emit({ kind: 'attribution' });
  }

  /** Adds the recordings in other `.whotests` folders. */
  async mergeRecordings(folders: readonly string[], options: MergeOptions = {}): Promise<void> {
    await this.#recordings.merge(folders, options);
    this.emit({ kind: 'attribution' });
  }

  /** A feature's state for this workspace, made on first use. `close` calls its `dispose`, if it has one. */
  service<T>(make: (workspace: Workspace) => T): T {
    if (!this.#services.has(make)) this.#services.set(make, make(this));
    return this.#services.get(make) as T;
  }

  onChange(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  emit(change: Change): void {
    for (const listener of [...this.#listeners]) listener(change);
  }

  async close(): Promise<void> {
    for (const stop of this.#stops.splice(0)) stop();
    this.#listeners.clear();
    const services = [...this.#services.values()] as ({ dispose?(): unknown } | undefined)[];
    this.#services.clear();
    await Promise.all(services.map(async (service) => await service?.dispose?.()));
  }

  async #load(job: Job): Promise<Attribution> {
    const onProgress: Job['onProgress'] = (progress) => {
      job.onProgress?.(progress);
      this.#options.onProgress?.(progress);
    };
    const own = await this.recording();
    // A file that a full run has outdated is not worth reading.
    const found = (await this.#coverageFiles()).filter((file) => !own?.complete || file.modified > own.time);
    const { configs, sources } = this.#configuration();
    const around = { files: this.files, store: this.store, sources, config: configs.in('') };
    const imported = await this.#imported.load(found, around, { ...job, onProgress });
    const inputs = [own, sources, imported.gone, ...imported.files, ...imported.problems];
    const last = this.#blended;
    if (last?.inputs.length === inputs.length && last.inputs.every((input, i) => input === inputs[i])) {
      return last.attribution;
    }
    const attribution = blend(imported, own, { sources, configs, follow: this.#recordings.follow });
    this.#blended = { inputs, attribution };
    await this.#recordings.tidy();
    return attribution;
  }

  async #coverageFiles(): Promise<CoverageFile[]> {
    const { coverageFiles } = await this.settings();
    if (!this.#projects || Date.now() - this.#projects.time > LAYOUT_MS) {
      this.#projects = { time: Date.now(), folders: this.files.layout().projects };
    }
    return findCoverageFiles(
      this.root,
      this.#projects.folders,
      this.#configuration().configs.in(''),
      coverageFiles,
    );
  }

  #configuration() {
    const stamp = CONFIG_FILES.map((name) => this.files.hash(name)).join();
    if (this.#configured?.stamp !== stamp) {
      const configs = new CoverageConfigs(this.root);
      const sources = new Sources(this.files, this.store, (path) => configs.of(path).exclusions);
      this.#configured = { stamp, configs, sources };
    }
    return this.#configured;
  }

  #watch(): void {
    const watcher = new Watcher(this.files, (paths) => {
      if (paths.some((path) => CONFIG_FILES.includes(path.slice(path.lastIndexOf('/') + 1))))
        this.configure({});
      this.emit({ kind: 'source', paths });
    });
    const stored = (folder: string) => () => this.store.list(folder).join();
    const coverage = () => this.#coverageFiles().then(JSON.stringify, String);
    this.#stops.push(
      () => watcher.close(),
      this.#poll('attribution', coverage, true),
      this.#poll('attribution', stored(JOURNAL_FOLDER)),
      this.#poll('results', stored('results')),
      this.#poll('verdicts', stored('verdicts')),
    );
  }

  /** Emits when `look` changes. With `settle`, only once it has stopped changing: the file is being written. */
  #poll(kind: Change['kind'], look: () => string | Promise<string>, settle = false): () => void {
    let told: string | undefined;
    let previous: string | undefined;
    const tick = async () => {
      const now = await look();
      told ??= now;
      if (now !== told && (!settle || now === previous)) {
        told = now;
        this.emit({ kind });
      }
      previous = now;
    };
    // A folder that cannot be read now is reported by the next query.
    const quietly = () => void tick().catch(() => {});
    quietly();
    const timer = setInterval(quietly, POLL_MS).unref();
    return () => clearInterval(timer);
  }
}
