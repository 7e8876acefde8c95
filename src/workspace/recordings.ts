import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { combine, type Follow } from '../attribution/combine.ts';
import { followSource } from '../attribution/file-attribution.ts';
import type { Recording } from '../attribution/recording.ts';
import { WhoTestsError } from '../errors.ts';
import { RecordingLog } from '../store/recording-log.ts';
import { GRACE_MS, Store, STORE_FOLDER } from '../store/store.ts';
import { keepText, keptText, sweepTexts } from '../store/source-texts.ts';
import { textsOfVersions } from '../store/versions.ts';
import { sweepImported } from './imported-coverage.ts';
import type { ProjectFiles } from './project-files.ts';
import { isWrittenSince, stamp, type Snapshot } from './snapshot.ts';
import { BUILD, type Sources } from './sources.ts';

export interface RecordOptions {
  /** Whether a test that was recorded earlier still exists. */
  readonly existing?: (testId: string) => boolean;
}

export interface MergeOptions {
  /** Together they ran every test. */
  readonly complete?: boolean;
  /** The tests that ran in each folder. A shard also holds older recordings of the other shards' tests. */
  readonly ran?: ReadonlyMap<string, ReadonlySet<string>>;
}

/** The workspace's own runs: adding to them, joining other checkouts' to them, and keeping the store small. */
export class Recordings {
  readonly #log: RecordingLog;
  #sources: Sources | undefined;

  constructor(
    private readonly files: ProjectFiles,
    private readonly store: Store,
    private readonly sources: () => Promise<Sources>,
  ) {
    this.#log = new RecordingLog(store, this.follow);
  }

  /** Can be used only after `current` has been called. */
  readonly follow: Follow = (path, from, to) => {
    const [before, after] = [from, to].map((hash) =>
      /\.pyw?$/.test(path) ? this.#sources?.version(path, hash) : this.#sources?.template(path, hash),
    );
    const followed = before && after && followSource(before, after);
    return (line) => followed?.map(line);
  };

  async current(): Promise<Recording | undefined> {
    this.#sources = await this.sources();
    return this.#log.load();
  }

  async add(run: Recording, snapshot: Snapshot, { existing }: RecordOptions): Promise<void> {
    // A full run replaces the earlier state, which is then worth loading only to compare inputs.
    const wroteInput = [...run.inputs.keys()].some((path) => isWrittenSince(snapshot, this.files, path));
    const earlier = run.complete && !wroteInput ? undefined : await this.current();
    const ran = new Set(run.tests);
    const known = new Set([...(earlier?.tests ?? []), ...(earlier?.outdated.keys() ?? [])]);
    const removed = existing ? [...known].filter((id) => !ran.has(id) && !existing(id)) : [];
    this.#log.append(stamp(run, snapshot, earlier, { files: this.files, store: this.store }), removed);
    await this.tidy();
  }

  /** Adds other checkouts' recordings to ours, oldest first. */
  async merge(folders: readonly string[], { complete = false, ran }: MergeOptions): Promise<void> {
    const own = await this.current();
    const parts: Recording[] = [];
    const anywhere = new Set([...(ran?.values() ?? [])].flatMap((ids) => [...ids]));
    for (const folder of folders) {
      const nested = resolve(this.files.root, folder, STORE_FOLDER);
      const other = new Store(existsSync(nested) ? nested : resolve(this.files.root, folder), true);
      for (const hash of other.list('sources')) {
        const text = keptText(other, hash);
        if (text !== undefined) keepText(this.store, hash, text);
      }
      const recording = new RecordingLog(other, this.follow).load();
      if (!recording) {
        throw new WhoTestsError(
          'no-recording',
          `${join(folder)} holds no recording.`,
          `Name a ${STORE_FOLDER} folder in which tests were run.`,
        );
      }
      const wanted = ran?.get(folder);
      const isOld = (id: string) => wanted && !wanted.has(id) && (complete || anywhere.has(id));
      const removed = [...recording.tests, ...recording.outdated.keys()].filter(isOld);
      parts.push(combine([recording], { removed }));
    }
    // If the merged runs cover the whole suite, replace our state, so that deleted tests are dropped.
    const isReplaced = ran && (complete || parts.some((part) => part.complete));
    if (own && !isReplaced) parts.unshift(own);
    parts.sort((a, b) => a.time - b.time);
    const sum = combine(parts, { follow: this.follow, replace: true });
    this.#log.replace({ ...sum, complete: sum.complete || complete });
  }

  /** Now and then, removes the source versions that nothing refers to any more. */
  async tidy(): Promise<void> {
    const last = Number(this.store.read('cache/tidied')?.toString());
    if (Math.abs(Date.now() - last) < GRACE_MS) return;
    this.store.writeCache('cache/tidied', String(Date.now()));
    if (Number.isNaN(last)) return;
    this.store.sweepDrafts();
    await this.current();
    const today = this.files.pythonFiles().map((path) => this.files.hash(path));
    const wanted = [...today, ...this.#log.versions(), ...sweepImported(this.store, this.files)];
    sweepTexts(this.store, new Set([...wanted, ...textsOfVersions(this.store)]), BUILD);
  }
}
