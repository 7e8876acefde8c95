import { realpathSync, statSync } from 'node:fs';
import type { Attribution } from '../attribution/attribution.ts';
import { pathOfInput } from '../attribution/inputs.ts';
import type { Recording } from '../attribution/recording.ts';
import { testFileMatcher } from '../attribution/test-ids.ts';
import { findCoverageFiles, type CoverageFile } from '../coverage/find.ts';
import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import { loadParser } from '../python/parser.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { RECORDINGS_FOLDER } from '../store/recording-log.ts';
import { Store } from '../store/store.ts';
import { combineCoverage, isCounted } from './combine-coverage.ts';
import { Configuration, CONFIGURING_FILES } from './configuration.ts';
import { ImportedCoverage } from './imported-coverage.ts';
import { ProjectFiles } from './project-files.ts';
import { Recordings, type MergeOptions, type RecordOptions } from './recordings.ts';
import type { Settings } from './settings.ts';
import { takeSnapshot, type Snapshot } from './snapshot.ts';
import type { Sources } from './sources.ts';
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
/** How long the list of project folders is cached, so that repeated queries need not walk the tree. */
const LAYOUT_MS = 5000;

/** One folder's state, shared by the command line, the MCP server and the editor. Features are functions that take it. */
export class Workspace {
  readonly files: ProjectFiles;
  readonly store: Store;
  readonly #recordings: Recordings;
  readonly #imported = new ImportedCoverage();
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #services = new Map<unknown, unknown>();
  readonly #stops: (() => void)[] = [];
  #options: OpenOptions;
  #configured?: Configuration;
  #projects?: { time: number; folders: readonly string[] };
  #combined?: { inputs: readonly unknown[]; attribution: Attribution };
  #loading: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly root: string,
    options: OpenOptions,
  ) {
    this.#options = options;
    this.files = new ProjectFiles(root);
    this.store = Store.of(root, options.readOnly);
    this.#recordings = new Recordings(
      this.files,
      this.store,
      async () => (await this.#configuration().reading()).sources,
    );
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
    return this.#configuration().settings();
  }

  async sources(): Promise<Sources> {
    await loadParser();
    return (await this.#configuration().reading()).sources;
  }

  /** Coverage files and our own runs, as they are now. Throws `no-coverage` when there are none. */
  async attribution(job: Job = {}): Promise<Attribution> {
    const [attribution] = await Promise.all([this.attributionToCount(job), loadParser()]);
    return attribution;
  }

  /** The same, but only for counting statements and branches, so that a run need not load tree-sitter. */
  attributionToCount(job: Job = {}): Promise<Attribution> {
    // One at a time, so that a second caller waits for a large file rather than reading it again.
    const loaded = this.#loading.then(() => this.#load(job));
    this.#loading = loaded.catch(() => {});
    return loaded;
  }

  /** Those of the files that are likely to count in the percentage, to have their `countable` read early. */
  async likelyToCount(paths: Iterable<string>): Promise<SourceFile[]> {
    const { configs, sources } = await this.#configuration().reading();
    const all = [...paths];
    const isTestFile = testFileMatcher(all, []);
    return all.flatMap(
      (path) => (isCounted(configs.of(path), path, !isTestFile(path)) && sources.read(path)) || [],
    );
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
    // Finding which text a coverage file measured needs the full parser.
    if (found.length > 0) await loadParser();
    const { configs, sources } = await this.#configuration().reading();
    const around = { files: this.files, store: this.store, sources, config: configs.in('') };
    const imported = await this.#imported.load(found, around, { ...job, onProgress });
    const inputs = [own, sources, imported.gone, ...imported.files, ...imported.problems];
    const last = this.#combined;
    if (last?.inputs.length === inputs.length && last.inputs.every((input, i) => input === inputs[i])) {
      return last.attribution;
    }
    const attribution = combineCoverage(imported, own, { sources, configs, follow: this.#recordings.follow });
    this.#combined = { inputs, attribution };
    await this.#recordings.tidy();
    return attribution;
  }

  async #coverageFiles(): Promise<CoverageFile[]> {
    const { coverageFiles } = await this.settings();
    const { configs } = await this.#configuration().reading();
    if (!this.#projects || Date.now() - this.#projects.time > LAYOUT_MS) {
      this.#projects = { time: Date.now(), folders: this.files.layout().projects };
    }
    return findCoverageFiles(this.root, this.#projects.folders, configs.in(''), coverageFiles);
  }

  #configuration(): Configuration {
    if (!this.#configured?.isCurrent()) {
      this.#configured = new Configuration(this.files, this.store, this.#options.settings ?? {});
    }
    return this.#configured;
  }

  #watch(): void {
    const watcher = new Watcher(this.files, (paths) => {
      if (paths.some((path) => CONFIGURING_FILES.has(path.slice(path.lastIndexOf('/') + 1))))
        this.configure({});
      this.emit({ kind: 'source', paths });
    });
    let followed: Recording | undefined;
    const followInputs = async () => {
      const recording = await this.recording();
      if (!recording || recording === followed) return;
      followed = recording;
      const inputs = [...recording.inputs.keys()].flatMap((key) => pathOfInput(key) ?? []);
      watcher.follow([...inputs, ...recording.files.keys()]);
    };
    // A recording that cannot be read is reported by the next query.
    const follow = () => void followInputs().catch(() => {});
    follow();
    const stored = (folder: string) => () => this.store.list(folder).join();
    const coverage = () => this.#coverageFiles().then(JSON.stringify, String);
    this.#stops.push(
      () => watcher.close(),
      this.onChange(({ kind }) => kind === 'attribution' && follow()),
      this.#poll('attribution', coverage, true),
      this.#poll('attribution', stored(RECORDINGS_FOLDER)),
      this.#poll('results', stored('results')),
      this.#poll('verdicts', stored('verdicts')),
    );
  }

  /** Emits when `look` changes. With `settle`, waits until it stops changing, since the file may still be being written. */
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
