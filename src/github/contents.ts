import { mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { systemCode, WhoTestsError } from '../errors.ts';
import { cached, sizeLimit, tooLarge } from './cache.ts';
import { askGit, readGit } from '../git/read.ts';
import { below } from '../paths.ts';
import { firstFew } from '../printable.ts';
import { type Revision } from './revision.ts';

/** GitHub itself takes no larger file. */
const FILE_LIMIT = 100 * 2 ** 20;
const BATCH_BYTES = 64 * 2 ** 20;
const CONFIGURATION = /(^|\/)(\.coveragerc|[^/]+\.(toml|cfg|ini))$/;
const COVERAGE_DATA = /(^|\/)(\.coverage(\.[^/]+)?|[^/]*cov[^/]*\.json)$/i;
/** Git can store these names, but written to disk they would leave the folder or be taken for our state. */
const UNSAFE_PATH = /(^|\/)(\.{0,2}|\.git|\.whotests)(\/|$)|[\\:\p{Cc}\ufffd]/iu;

export interface Entry {
  readonly path: string;
  readonly blob: string;
  readonly size: number;
  /** Not a symlink or a submodule. */
  readonly isFile: boolean;
}

export async function entriesOf({ directory, tree }: Revision): Promise<Entry[]> {
  const listing = await readGit(directory, ['ls-tree', '-r', '-l', '-z', '--full-tree', tree]);
  return [...listing.toString().matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)].map(
    ([, mode, blob, size, path]) => ({
      path: path!,
      blob: blob!,
      size: Number(size) || 0,
      isFile: mode!.startsWith('100'),
    }),
  );
}

/** A folder with what an analysis reads of the commit: Python, configuration and coverage files. */
export function unpack(revision: Revision): Promise<string> {
  return cached(`files-${revision.tree}`, async (folder) => {
    const entries = (await entriesOf(revision)).filter(
      ({ path, isFile }) => isFile && !UNSAFE_PATH.test(path),
    );
    // Coverage files come last, so that they are not older than the source.
    const wanted = [
      ...entries.filter(({ path }) => path.endsWith('.py') || CONFIGURATION.test(path)),
      ...entries.filter(({ path }) => COVERAGE_DATA.test(path)),
    ];
    if (wanted.reduce((sum, { size }) => sum + size, 0) > sizeLimit()) throw tooLarge(revision.label);
    while (wanted.length > 0) {
      let bytes = 0;
      const end = wanted.findIndex(({ size }, i) => (bytes += size) > BATCH_BYTES && i > 0);
      await writeBlobs(revision, wanted.splice(0, end < 0 ? wanted.length : end), folder);
    }
  });
}

async function writeBlobs(revision: Revision, entries: readonly Entry[], folder: string): Promise<void> {
  const request = entries.map(({ blob }) => `${blob}\n`).join('');
  const output = await readGit(revision.directory, ['cat-file', '--batch'], request);
  let offset = 0;
  for (const { path, size } of entries) {
    const start = output.indexOf('\n', offset) + 1;
    offset = start + size + 1;
    try {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), output.subarray(start, start + size));
    } catch (error) {
      // Skip a file whose name this file system does not allow, and go on with the rest.
      if (
        !['ENAMETOOLONG', 'EINVAL', 'ENOENT', 'EEXIST', 'ENOTDIR', 'EISDIR'].includes(systemCode(error) ?? '')
      )
        throw error;
    }
  }
}

/** A file's bytes at the commit. Git follows a symlink as long as it stays in the tree. */
export async function readAt(revision: Revision, path: string): Promise<Buffer> {
  const { directory, tree, label, ref } = revision;
  const answer = await readGit(
    directory,
    ['cat-file', '--batch-check', '--follow-symlinks'],
    `${tree}:${path}\n`,
  );
  const [, blob, size] = /^(\w+) blob (\d+)\n/.exec(answer.toString()) ?? [];
  if (blob) {
    checkSize(path, Number(size));
    return readGit(directory, ['cat-file', 'blob', blob]);
  }
  if (answer.toString().startsWith('symlink ')) throw leaves(path);
  const paths = (await entriesOf(revision)).map((entry) => entry.path);
  throw noFile(path, `${label} at ${ref}`, paths);
}

/**
 * A file's bytes in a folder on this machine. The folder is the caller's choice, so this keeps to what
 * could be pushed: not what git ignores, and outside a repository only Python files.
 */
export async function readInFolder(root: string, path: string): Promise<Buffer> {
  const missing = async () => noFile(path, root, (await askGit(root, ['ls-files', '-z']))?.split('\0') ?? []);
  let real: string;
  try {
    real = realpathSync(join(root, path));
  } catch (error) {
    if (!['ENOENT', 'ENOTDIR', 'ELOOP'].includes(systemCode(error) ?? '')) throw error;
    throw await missing();
  }
  const inside = below(realpathSync(root), real);
  if (inside === undefined) throw leaves(path);
  const stats = statSync(real);
  if (!stats.isFile()) throw await missing();
  const listing = [
    '--literal-pathspecs',
    'ls-files',
    '--cached',
    '--others',
    '--exclude-standard',
    '--',
    inside,
  ];
  if (!/\.pyi?$/.test(inside) && !(await askGit(root, listing))) {
    throw new WhoTestsError(
      'outside-repository',
      `${path} is not part of a git repository: git ignores it, or ${root} is none.`,
      'Pass a Python file, or one that git tracks.',
    );
  }
  checkSize(path, stats.size);
  return readFileSync(real);
}

function checkSize(path: string, size: number): void {
  if (size <= FILE_LIMIT) return;
  throw new WhoTestsError(
    'file-too-large',
    `${path} is over the limit of 100 MB.`,
    'Read it in a clone of your own.',
  );
}

function leaves(path: string): WhoTestsError {
  return new WhoTestsError(
    'outside-repository',
    `${path} is a symlink that leaves the repository.`,
    'Pass a file inside it.',
  );
}

function noFile(path: string, where: string, paths: readonly string[]): WhoTestsError {
  const prefix = path === '' ? '' : `${path}/`;
  const children = paths.flatMap(
    (other) => (other.startsWith(prefix) && /^[^/]+\/?/.exec(other.slice(prefix.length))?.[0]) || [],
  );
  if (children.length > 0) {
    return new WhoTestsError(
      'no-file',
      `${path || 'The root'} is a folder.`,
      `Pass a file. It holds ${firstFew([...new Set(children)], 30)}.`,
    );
  }
  const name = posix.basename(path).toLowerCase();
  const similar = paths.filter((other) => other !== path && posix.basename(other).toLowerCase() === name);
  const fix =
    similar.length > 0
      ? `Did you mean ${similar.slice(0, 3).join(' or ')}?`
      : 'Pass a path relative to the root of the repository.';
  return new WhoTestsError('no-file', `${where} has no file ${path}.`, fix);
}
