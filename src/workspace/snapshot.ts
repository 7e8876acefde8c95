import { posix } from 'node:path';
import { inputKey, parseInput } from '../attribution/inputs.ts';
import {
  NO_LINES,
  testOf,
  type RecordedFile,
  type RecordedInput,
  type Recording,
} from '../attribution/recording.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import { RECORDINGS_FOLDER } from '../store/recording-log.ts';
import type { Store } from '../store/store.ts';
import { keepText } from '../store/source-texts.ts';
import type { ProjectFiles } from './project-files.ts';
import { stampTemplates } from './stamp-templates.ts';

/** The Python files as they were when a run started. */
export interface Snapshot {
  readonly time: number;
  readonly hashes: ReadonlyMap<string, string>;
  /** The tests' data files, until a recording says which of them are read. */
  readonly data: ReadonlyMap<string, string>;
  /** The hashes of pytest's options in each file that has some, by input key. */
  readonly options: ReadonlyMap<string, string>;
  readonly folders: readonly string[];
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
  const { pythonFiles, folders, projects } = files.layout();
  for (const path of pythonFiles) {
    const hash = keep(files, store, path);
    if (hash) hashes.set(path, hash);
  }
  const isFirst = store.list(RECORDINGS_FOLDER).length === 0;
  const options = projects
    .flatMap((folder) => PYTEST_FILES.map((name) => inputKey(posix.join(folder, name), 'pytest')))
    .map((key) => [key, files.hash(key)] as const)
    .filter(([, hash]) => hash);
  return { time, hashes, data: hashData(files, isFirst ? folders : []), options: new Map(options), folders };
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
  const used = new Map([...run.inputs, ...impliedInputs(run, snapshot)]);
  const keys = new Set([...used.keys(), ...((!run.complete && earlier?.inputs.keys()) || [])]);
  for (const { subject, kind } of [...used.keys()].map(parseInput)) {
    if (kind === 'made') for (const each of ['made', 'exists'] as const) keys.delete(inputKey(subject, each));
  }
  const inputs = [...keys].map((key) => {
    const content = snapshot.options.get(key) ?? files.hash(key);
    // A test may rewrite a file with the same content every time.
    const before = snapshot.data.get(key) ?? earlier?.inputs.get(key)?.hash?.replace(UNSETTLED, '');
    const hash = isWrittenSince(snapshot, files, key) && before !== content ? UNSETTLED + content : content;
    return [key, { outside: false, tests: NO_LINES, ...used.get(key), hash }] as const;
  });
  const application = stampTemplates(run, earlier, { files, store, folders: snapshot.folders });
  return { ...run, application, files: stamped, inputs: new Map(inputs), hasLookups: true, outdated };
}

/** What a run depends on without being seen to read it. */
function* impliedInputs(run: Recording, snapshot: Snapshot): Generator<[string, RecordedInput]> {
  // Another choice of tests may make pytest use another of its configuration files.
  for (const key of snapshot.options.keys()) {
    const folder = key.slice(0, key.lastIndexOf('/') + 1);
    if (run.tests.some((id) => id.startsWith(folder))) yield [key, { outside: true, tests: NO_LINES }];
  }
  // A file's time shows that it is new or edited, but only its folder shows that it has gone.
  const tests = Uint32Array.from(run.tests.flatMap((id, test) => (run.opaque.has(id) ? test : [])));
  for (const folder of tests.length > 0 ? snapshot.folders : []) {
    yield [inputKey(`${folder || '.'}/`, 'names'), { outside: false, tests }];
  }
}

/** Whether the content that an input stands for may have changed during the run. */
export function isWrittenSince({ time }: Snapshot, files: ProjectFiles, key: string): boolean {
  const { subject, kind } = parseInput(key);
  const stats = kind && !['settings', 'secret', 'template'].includes(kind) ? undefined : files.stats(subject);
  return stats !== undefined && stats.isFile() && stats.mtimeMs > time + 1 && stats.mtimeMs <= Date.now() + 1;
}

function keep(files: ProjectFiles, store: Store, path: string): string | undefined {
  const source = files.text(path);
  if (source) keepText(store, source.hash, source.text);
  return source?.hash;
}
