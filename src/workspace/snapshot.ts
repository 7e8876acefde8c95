import { NO_LINES, testOf, type RecordedFile, type Recording } from '../attribution/recording.ts';
import { JOURNAL_FOLDER } from '../store/recording-log.ts';
import type { Store } from '../store/store.ts';
import { keepText } from '../store/texts.ts';
import type { ProjectFiles } from './project-files.ts';

/** The Python files as they were when a run started. */
export interface Snapshot {
  readonly time: number;
  readonly hashes: ReadonlyMap<string, string>;
  /** The tests' data files, until a recording says which of them are read. */
  readonly data: ReadonlyMap<string, string>;
}

/** Put before the hash of an input that changed while it may have been read, so that it equals no content's. */
const UNSETTLED = 'unsettled:';
/** Past these bounds, a file that a test writes costs its readers one more run. */
const TEST_FOLDER = /(^|\/)(tests?|testing)(\/|$)/i;
const MOST_DATA_FILES = 300;
const MOST_DATA_BYTES = 100_000;

export function takeSnapshot(files: ProjectFiles, store: Store): Snapshot {
  const time = Date.now();
  const hashes = new Map<string, string>();
  const { pythonFiles, folders } = files.layout();
  for (const path of pythonFiles) {
    const hash = keep(files, store, path);
    if (hash) hashes.set(path, hash);
  }
  const isFirst = store.list(JOURNAL_FOLDER).length === 0;
  return { time, hashes, data: hashData(files, isFirst ? folders : []) };
}

/** A test may touch a file, or write it as it was. Only its content from before can tell that from an edit. */
function hashData(files: ProjectFiles, folders: readonly string[]): Map<string, string> {
  const data = new Map<string, string>();
  for (const folder of folders.filter((each) => TEST_FOLDER.test(each))) {
    for (const name of files.names(folder)) {
      if (data.size >= MOST_DATA_FILES) return data;
      const path = `${folder}/${name}`;
      const stats = name.endsWith('.py') ? undefined : files.stats(path);
      if (stats?.isFile() && stats.size <= MOST_DATA_BYTES) data.set(path, files.hash(path));
    }
  }
  return data;
}

/**
 * A run's recording, tied to the snapshot: every Python file is listed with its version, and every input
 * known so far with its content. A test that entered a file which changed during the run is outdated.
 */
export function stamp(
  run: Recording,
  snapshot: Snapshot,
  earlier: Recording | undefined,
  { files, store }: { files: ProjectFiles; store: Store },
): Recording {
  const outdated = new Map(run.outdated);
  const stamped = new Map<string, RecordedFile>();
  for (const path of new Set([
    ...snapshot.hashes.keys(),
    ...run.files.keys(),
    ...(earlier?.files.keys() ?? []),
  ])) {
    const source = snapshot.hashes.get(path) ?? keep(files, store, path);
    if (!source) continue;
    const file = run.files.get(path);
    stamped.set(path, { outside: { lines: NO_LINES }, footprints: [], ...file, source });
    if (!file || files.hash(path) === source) continue;
    for (const { contexts } of file.footprints) {
      for (const context of contexts)
        outdated.set(run.tests[testOf(context)]!, `${path} changed during its run`);
    }
  }
  const inputs = [
    ...new Set([...run.inputs.keys(), ...((!run.complete && earlier?.inputs.keys()) || [])]),
  ].map((path) => {
    const content = files.hash(path);
    // A test may rewrite a file with the same content every time.
    const before = snapshot.data.get(path) ?? earlier?.inputs.get(path)?.hash?.replace(UNSETTLED, '');
    const hash = isWrittenSince(snapshot, files, path) && before !== content ? UNSETTLED + content : content;
    return [path, { outside: false, tests: NO_LINES, ...run.inputs.get(path), hash }] as const;
  });
  return { ...run, files: stamped, inputs: new Map(inputs), outdated };
}

export function isWrittenSince({ time }: Snapshot, files: ProjectFiles, path: string): boolean {
  const stats = files.stats(path);
  return stats !== undefined && stats.isFile() && stats.mtimeMs > time + 1 && stats.mtimeMs <= Date.now() + 1;
}

function keep(files: ProjectFiles, store: Store, path: string): string | undefined {
  const source = files.text(path);
  if (source) keepText(store, source.hash, source.text);
  return source?.hash;
}
