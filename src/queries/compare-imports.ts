import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import type { Comparison, ImportRequest } from '../impact/import-time/import-request.ts';
import {
  differenceOf,
  INSPECTIONS,
  joinSnapshots,
  type ImportDifference,
  type ImportSnapshot,
} from '../impact/import-time/import-snapshot.ts';
import type { Job } from '../job.ts';
import { askOnce, pathFrom } from '../runner/channel.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import { rootOf } from '../runner/roots.ts';
import { wantsFence } from '../runner/sandbox.ts';
import { removeIfPossible, removeLeftovers } from '../store/leftovers.ts';
import { BUILD } from '../workspace/sources.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Present } from './changes.ts';

const FOLDER = 'cache/imports';
const SCRATCH = 'whotests-imports-';
/** In seconds. Within these, the `timeout` setting is the time limit. */
const [SHORTEST_LIMIT, LONGEST_LIMIT] = [5, 60];

/** By path, the files in which a version differs from the disk. Null is no file. */
type Texts = Record<string, string | null>;

interface Answer {
  readonly event: 'answer';
  readonly snapshot?: ImportSnapshot;
  readonly failure?: string;
}

/** Ends a comparison, for a reason that completes "the two versions cannot be compared: …". */
class NotComparable extends Error {}

/** Imports two versions of the project in the sandbox, and compares them. The answer is kept by content. */
export async function compareImports(
  workspace: Workspace,
  present: Present,
  request: ImportRequest,
  { signal }: Job,
): Promise<Comparison> {
  if (!workspace.trusted) return { failure: 'the workspace is not trusted' };
  const { store, files } = workspace;
  const { recording } = present;
  const { pytestArgs, sandboxAllow, timeout } = await workspace.settings();
  const key = [
    [BUILD, pytestArgs, sandboxAllow, [...recording.environments], request.edited, request.only],
    [...recording.files].map(([path, { source }]) => [path, source]),
    [...request.other].map(([path, file]) => [path, file?.hash]),
    [...recording.inputs].flatMap(([path, { outside }]) => (outside ? [path, files.hash(path)] : [])),
  ];
  const name = `${hashOf(JSON.stringify(key))}.json`;
  const known = parsed(store.read(`${FOLDER}/${name}`));
  if (known) return { difference: known };

  const seconds = Math.max(SHORTEST_LIMIT, Math.min(timeout || LONGEST_LIMIT, LONGEST_LIMIT));
  const [limit, done] = [AbortSignal.timeout(seconds * 1000), new AbortController()];
  const stop = AbortSignal.any([limit, done.signal, ...(signal ? [signal] : [])]);
  removeLeftovers(tmpdir(), SCRATCH);
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), `${SCRATCH}${process.pid}-`)));
  const snapshots: Promise<ImportSnapshot>[] = [];
  try {
    for (const other of request.other.size > 0 ? [new Map(), request.other] : [request.other]) {
      const version = {
        texts: textsOf(workspace, present, other),
        scratch: join(scratch, `${snapshots.length}`),
      };
      snapshots.push(snapshotOf(workspace, present, request, version, stop));
    }
    const [old, now = old] = await Promise.all(snapshots);
    const difference = differenceOf(old!, now!);
    store.writeCache(`${FOLDER}/${name}`, JSON.stringify(difference));
    store.sweep(FOLDER, (each) => each === name);
    return { difference };
  } catch (error) {
    if (signal?.aborted) return { failure: 'the comparison was cancelled' };
    if (limit.aborted) return { failure: `importing them took more than ${seconds} s` };
    if (error instanceof NotComparable || error instanceof WhoTestsError) return { failure: error.message };
    throw error;
  } finally {
    done.abort();
    await Promise.allSettled(snapshots);
    removeIfPossible(scratch);
  }
}

/** A damaged entry is made again. */
function parsed(content: Buffer | undefined): ImportDifference | undefined {
  try {
    return content && (JSON.parse(content.toString()) as ImportDifference);
  } catch {
    return undefined;
  }
}

/** The recorded version, with `other` in place of some files. */
function textsOf(
  { files }: Workspace,
  { recording, sources, layout }: Present,
  other: ImportRequest['other'],
): Texts {
  const texts: Texts = {};
  for (const path of new Set([...layout.pythonFiles, ...recording.files.keys(), ...other.keys()])) {
    const hash = other.has(path) ? other.get(path)?.hash : recording.files.get(path)?.source;
    if (hash === files.text(path)?.hash) continue;
    const file = other.has(path) || !hash ? other.get(path) : sources.version(path, hash);
    if (hash && !file) throw new NotComparable(`the recorded text of ${path} was not kept`);
    texts[path] = file?.text ?? null;
  }
  return texts;
}

async function snapshotOf(
  workspace: Workspace,
  { recording }: Present,
  { edited, lazy, only }: ImportRequest,
  version: { readonly texts: Texts; readonly scratch: string },
  signal: AbortSignal,
): Promise<ImportSnapshot> {
  const settings = await workspace.settings();
  const roots = recording.environments.size > 0 ? [...recording.environments.keys()] : ['.'];
  const snapshots: ImportSnapshot[] = [];
  for (const root of roots) {
    const isOwn = (path: string): boolean => (rootOf(roots, path) ?? root) === root;
    const targets = only?.filter(isOwn).map((path) => `./${posix.relative(root, path)}`);
    if (targets?.length === 0) continue;
    const nested = roots.filter((each) => each !== root && rootOf([root], each));
    const ignored = nested.map((each) => `--ignore=${posix.relative(root, each)}`);
    const interpreter = await findInterpreter(root, settings, workspace.root);
    const request = {
      ...version,
      root: pathFrom(interpreter.directory, workspace.root),
      args: [...settings.pytestArgs, ...ignored, ...(targets ?? [])],
      edited,
      inspections: INSPECTIONS,
      lazy: lazy.filter(isOwn),
      allow: settings.sandboxAllow ?? [],
      fence: wantsFence(),
    };
    // Sets then have the same order in both versions.
    const env = { PYTHONHASHSEED: '0' };
    const { messages } = await askOnce<Answer>(interpreter, ['whotests_imports'], { request, signal, env });
    signal.throwIfAborted();
    const [answer = { failure: 'Python ended during the import' }] = messages as Partial<Answer>[];
    if (!answer.snapshot) throw new NotComparable(answer.failure);
    snapshots.push(answer.snapshot);
  }
  return snapshots.reduce(joinSnapshots);
}
