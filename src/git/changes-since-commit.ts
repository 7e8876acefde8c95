import { merged, type LineRange } from '../attribution/lines.ts';
import { WhoTestsError } from '../errors.ts';
import { git } from './git.ts';
import { decodeSource } from '../python/decode.ts';
import { lineFinder, scanLines } from '../python/lines.ts';

// Paths are relative to `root`, which may be a folder inside the repository.

/** Settings that would otherwise let a user's configuration change the output, or run a program. */
const DIFF = [
  'diff',
  '--relative',
  '--no-color',
  '--no-ext-diff',
  '--no-textconv',
  '--ignore-submodules=none',
];

const text = async (root: string, args: readonly string[]): Promise<string> =>
  (await git(root, args)).toString();
const names = async (root: string, args: readonly string[]): Promise<string[]> =>
  (await text(root, args)).split('\0').filter(Boolean);

/** The commit at which the checked-out branch left `ref`: what has happened to `ref` since is no change here. */
export async function baseOf(root: string, ref: string): Promise<string> {
  const tryGit = (...args: string[]): Promise<string | undefined> =>
    text(root, args).then(
      (output) => output.trim(),
      (error: unknown) => {
        if (error instanceof WhoTestsError && error.code === 'git-failed') return undefined;
        throw error;
      },
    );
  const isPlausible = /^[^-\0][^\0\n]*$/.test(ref);
  const commit = isPlausible
    ? await tryGit('rev-parse', '--verify', '--quiet', `${ref}^{commit}`)
    : undefined;
  const base = commit && (await tryGit('merge-base', commit, 'HEAD'));
  if (base) return base;

  const shallow = await text(root, ['rev-parse', '--is-shallow-repository']).catch((error: Error) => {
    if (!/not a git repository/i.test(error.message)) throw error;
    const fix = 'Leave out `since` to compare with the last recording.';
    throw new WhoTestsError('no-repository', 'The workspace is not in a git repository.', fix);
  });
  const cause = commit ? `"${ref}" shares no history with HEAD` : `git knows no commit "${ref}"`;
  if (shallow.trim() === 'true') {
    const fix = 'Fetch it with `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`.';
    throw new WhoTestsError('shallow-clone', `This is a shallow clone, and ${cause}.`, fix);
  }
  throw new WhoTestsError(
    'unknown-ref',
    `${cause}.`,
    'Give a branch, tag or commit, such as HEAD or origin/main.',
  );
}

const untracked = (root: string): Promise<string[]> =>
  names(root, ['ls-files', '-z', '--others', '--exclude-standard']);

/** Every file that differs from `base`: committed, staged, unstaged or untracked. A rename gives both names. */
export async function pathsChangedSince(root: string, base: string): Promise<string[]> {
  const tracked = names(root, [...DIFF, '-z', '--name-only', '--no-renames', base, '--']);
  return [...new Set((await Promise.all([tracked, untracked(root)])).flat())];
}

/** The text of Python files in a commit. Those that it does not hold are left out. */
export async function sourcesAt(
  root: string,
  commit: string,
  paths: readonly string[],
): Promise<Map<string, string>> {
  const wanted = paths.filter((path) => !path.includes('\n'));
  const sources = new Map<string, string>();
  if (wanted.length === 0) return sources;
  const input = wanted.map((path) => `${commit}:./${path}\n`).join('');
  const output = await git(root, ['cat-file', '--batch'], { input });
  let at = 0;
  for (const path of wanted) {
    const end = output.indexOf('\n', at);
    const [, kind, size] = /^[\da-f]+ (\w+) (\d+)$/.exec(output.toString('latin1', at, end)) ?? [];
    at = end + 1;
    if (size === undefined) continue;
    if (kind === 'blob') sources.set(path, decodeSource(output.subarray(at, at + Number(size))));
    at += Number(size) + 1;
  }
  return sources;
}

export interface ChangedFile {
  /**
   * The lines that were added or rewritten, and what is left of each statement that lost lines.
   * They are in order and apart.
   */
  readonly ranges: readonly LineRange[];
  /** Its text in the base commit, if it had one. */
  readonly before?: string | undefined;
}

/** What `git diff` says of one stretch: the lines that went and those that came. Either may be empty. */
interface Hunk {
  readonly removed: LineRange;
  readonly added: LineRange;
}

/** The Python files whose lines changed since `base`. Renaming a file changes none. */
export async function linesChangedSince(root: string, base: string): Promise<Map<string, ChangedFile>> {
  const layout = [
    '-U0',
    '--inter-hunk-context=0',
    '--find-renames',
    '--text',
    '--src-prefix=a/',
    '--dst-prefix=b/',
  ];
  const [patch, added] = await Promise.all([
    text(root, ['-c', 'core.quotePath=false', ...DIFF, ...layout, base, '--', '*.py']),
    untracked(root),
  ]);
  const files = patch.split(/(?<=^|\n)diff --git /).flatMap((section) => {
    const [, from, to] = /\n--- ([^\t\n]*)\t?\n\+\+\+ ("?b\/[^\t\n]*)\t?\n@@/.exec(section) ?? [];
    if (from === undefined || to === undefined) return [];
    const hunks = [...section.matchAll(/\n@@ -(\S+) \+(\S+) @@/g)].map(([, old, now]): Hunk => ({
      removed: rangeOf(old!),
      added: rangeOf(now!),
    }));
    const oldPath = from === '/dev/null' ? undefined : unquoted(from).slice(2);
    return { path: unquoted(to).slice(2), oldPath, hunks };
  });
  const texts = await sourcesAt(
    root,
    base,
    files.flatMap(({ oldPath }) => oldPath ?? []),
  );
  const changed = new Map<string, ChangedFile>();
  for (const { path, oldPath, hunks } of files) {
    const before = oldPath === undefined ? undefined : texts.get(oldPath);
    changed.set(path, { ranges: changedRanges(hunks, before ?? ''), before });
  }
  for (const path of added) if (path.endsWith('.py')) changed.set(path, { ranges: [[1, Infinity]] });
  return changed;
}

/** `12,3` or `12`. For a size of 0, git gives the line before, and the range ends before it starts. */
function rangeOf(spelled: string): LineRange {
  const [first = 0, size = 1] = spelled.split(',').map(Number);
  return size === 0 ? [first + 1, first] : [first, first + size - 1];
}

function changedRanges(hunks: readonly Hunk[], before: string): LineRange[] {
  // The old lines that continue the statement of the line above.
  const continuing = new Set<number>();
  for (const { first, last } of scanLines(before, lineFinder(before), () => {})) {
    for (let line = first + 1; line <= last; line++) continuing.add(line);
  }
  return merged(
    hunks.map(({ removed: [from, to], added: [first, last] }): LineRange => {
      if (from > to) return [first, last];
      return [continuing.has(from) ? first - 1 : first, continuing.has(to + 1) ? last + 1 : last];
    }),
  );
}

/** git puts a name in quotes, with C's escapes, when it holds a quote, a backslash or a control character. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/\\([0-7]{3}|.)/g, (_, code: string) => {
    const control = 'abtnvfr'.indexOf(code);
    if (control >= 0) return String.fromCharCode(7 + control);
    return code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : code;
  });
}
