import { productVersion } from '../assets.ts';
import type { Recording } from '../attribution/recording.ts';
import type { CoverageConfig } from '../coverage/configuration/config.ts';
import type { CoverageFile } from '../coverage/find.ts';
import { attempt, explain, type WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import type { Job } from '../job.ts';
import { decodeRecording, encodeRecording } from '../store/recording-file.ts';
import type { Store } from '../store/store.ts';
import type { ProjectFiles } from './project-files.ts';
import type { Sources } from './sources.ts';

const CACHE = 'cache/imported';

/** A coverage file as read, with the version of each source file that it measured. */
export interface Imported {
  readonly recording: Recording;
  readonly extra: {
    readonly path: string;
    readonly stamp: string;
    readonly warnings: readonly string[];
    readonly unverified: readonly string[];
  };
}

export interface ImportedFiles {
  readonly files: readonly Imported[];
  /** Files that could not be read as they are now. Their last good data is among `files`, if there is any. */
  readonly problems: readonly WhoTestsError[];
  /** The files are gone, and this is what they last held. */
  readonly gone: boolean;
}

interface ProjectView {
  readonly files: ProjectFiles;
  readonly sources: Sources;
  readonly store: Store;
  readonly config: CoverageConfig;
}

/** The user's coverage files. Each is read once for as long as it is unchanged, across processes too. */
export class ImportedCoverage {
  readonly #version = productVersion();
  #good = new Map<string, Imported>();
  #bad = new Map<string, { stamp: string; problem: WhoTestsError }>();

  async load(found: readonly CoverageFile[], around: ProjectView, job: Job): Promise<ImportedFiles> {
    const good = new Map<string, Imported>();
    const bad = new Map<string, { stamp: string; problem: WhoTestsError }>();
    const { paths, exclusions } = around.config;
    // Python's version is left out: an editor and a shell may differ on it, and would invalidate each other's cache.
    const conditions = hashOf(
      JSON.stringify([
        this.#version,
        paths,
        { ...exclusions, lazyAnnotations: undefined, keepsDeadCode: undefined },
      ]),
    );
    for (const file of found.toSorted((a, b) => a.modified - b.modified)) {
      const stamp = `${identityOf(file)} ${conditions}`;
      const cacheName = `${CACHE}/${hashOf(file.path)}`;
      let known = this.#good.get(file.path);
      const failed = this.#bad.get(file.path);
      if (failed?.stamp === stamp) bad.set(file.path, failed);
      else if (known?.extra.stamp !== stamp) {
        known = cached(around.store, cacheName) ?? known;
        try {
          if (known?.extra.stamp !== stamp) {
            known = await read(file, stamp, known, around, job);
            around.store.writeCache(cacheName, encodeRecording(known));
          }
        } catch (error) {
          job.signal?.throwIfAborted();
          bad.set(file.path, { stamp, problem: explain(error) });
        }
      }
      if (known) good.set(file.path, known);
    }
    // Tools delete the old file before they write the new one, which may take minutes.
    const gone = good.size === 0 && this.#good.size > 0;
    if (!gone) this.#good = good;
    this.#bad = bad;
    return {
      files: [...this.#good.values()],
      problems: [...bad.values()].map(({ problem }) => problem),
      gone,
    };
  }
}

/** Forgets coverage files that are gone, and gives the source versions that the others refer to. */
export function sweepImported(store: Store, files: ProjectFiles): (string | undefined)[] {
  const entries = new Map(store.list(CACHE).map((name) => [name, cached(store, `${CACHE}/${name}`)]));
  store.sweep(CACHE, (name) => !!entries.get(name) && !!files.stats(entries.get(name)!.extra.path));
  return [...entries.values()].flatMap((entry) =>
    [...(entry?.recording.files.values() ?? [])].map((file) => file.source),
  );
}

function cached(store: Store, name: string): Imported | undefined {
  const bytes = store.read(name);
  // Decoding throws for a later version's format. The cache is then made again.
  return bytes && attempt(() => decodeRecording<Imported['extra']>(bytes));
}

const identityOf = ({ size, modified }: CoverageFile): string => `${size} ${modified}`;

async function read(
  file: CoverageFile,
  stamp: string,
  earlier: Imported | undefined,
  around: ProjectView,
  job: Job,
): Promise<Imported> {
  const [{ readCoverageFile }, { attachMeasuredSources }] = await Promise.all([
    import('../coverage/read.ts'),
    import('./recorded-source.ts'),
  ]);
  const { config, sources, files } = around;
  const reading = await readCoverageFile(file, { root: files.root, config, sources }, job);
  // The same file, read anew after an upgrade, measured the same texts as before.
  const same = earlier?.extra.stamp.startsWith(`${identityOf(file)} `) ? earlier : undefined;
  const settled = [...(same?.recording.files ?? [])].filter(
    ([path]) => !same?.extra.unverified.includes(path),
  );
  const { recording, unverified } = await attachMeasuredSources(
    reading,
    new Map(settled.map(([path, { source }]) => [path, source])),
    around,
  );
  return { recording, extra: { path: file.path, stamp, warnings: reading.warnings, unverified } };
}
