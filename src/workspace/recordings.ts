import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { combine, type Follow } from '../attribution/combine.ts';
import type { Recording } from '../attribution/recording.ts';
import { WhoTestsError } from '../errors.ts';
import { followLines } from '../python/follow.ts';
import { loadParser } from '../python/parser.ts';
import { Journal } from '../store/journal.ts';
import { GRACE_MS, Store, STORE_FOLDER } from '../store/store.ts';
import { keepText, keptText, sweepTexts } from '../store/texts.ts';
import { sweepImported } from './imported.ts';
import type { ProjectFiles } from './project-files.ts';
import { stamp, type Snapshot } from './snapshot.ts';
import { BUILD, type Sources } from './sources.ts';

export interface RecordOptions {
  /** Whether a test that was recorded earlier still exists. */
  readonly existing?: (testId: string) => boolean;
}

/** The workspace's own runs: adding to them, joining other checkouts' to them, and keeping the store small. */
export class Recordings {
  readonly #journal: Journal;

  constructor(
    private readonly files: ProjectFiles,
    private readonly store: Store,
    private readonly sources: () => Sources,
  ) {
    this.#journal = new Journal(store, this.follow);
  }

  readonly follow: Follow = (path, from, to) => {
    const [before, after] = [this.sources().version(path, from), this.sources().version(path, to)];
    const followed = before && after && followLines(before, after);
    return (line) => followed?.map(line);
  };

  async current(): Promise<Recording | undefined> {
    await loadParser();
    return this.#journal.load();
  }

  async add(run: Recording, snapshot: Snapshot, { existing }: RecordOptions): Promise<void> {
    const earlier = run.complete ? undefined : await this.current();
    const ran = new Set(run.tests);
    const known = new Set([...(earlier?.tests ?? []), ...(earlier?.outdated.keys() ?? [])]);
    const removed = existing ? [...known].filter((id) => !ran.has(id) && !existing(id)) : [];
    this.#journal.append(stamp(run, snapshot, earlier, { files: this.files, store: this.store }), removed);
    await this.tidy();
  }

  /** Lays other checkouts' states over ours, oldest first. `complete` says that together they ran every test. */
  async merge(folders: readonly string[], complete: boolean): Promise<void> {
    const parts = [await this.current()].flatMap((own) => own ?? []);
    for (const folder of folders) {
      const nested = resolve(this.files.root, folder, STORE_FOLDER);
      const other = new Store(existsSync(nested) ? nested : resolve(this.files.root, folder), true);
      for (const hash of other.list('sources')) {
        const text = keptText(other, hash);
        if (text !== undefined) keepText(this.store, hash, text);
      }
      const recording = new Journal(other, this.follow).load();
      if (!recording) {
        throw new WhoTestsError(
          'no-recording',
          `${join(folder)} holds no recording.`,
          `Name a ${STORE_FOLDER} folder in which tests were run.`,
        );
      }
      parts.push(recording);
    }
    parts.sort((a, b) => a.time - b.time);
    const sum = combine(parts, { follow: this.follow, replace: true });
    this.#journal.replace({ ...sum, complete: sum.complete || complete });
  }

  /** Now and then, removes the source versions that nothing refers to any more. */
  async tidy(): Promise<void> {
    const last = Number(this.store.read('cache/tidied')?.toString());
    if (Math.abs(Date.now() - last) < GRACE_MS) return;
    this.store.writeCache('cache/tidied', String(Date.now()));
    if (Number.isNaN(last)) return;
    await this.current();
    const today = this.files.pythonFiles().map((path) => this.files.hash(path));
    const wanted = [...today, ...this.#journal.versions(), ...sweepImported(this.store, this.files)];
    sweepTexts(this.store, new Set(wanted), BUILD);
  }
}
