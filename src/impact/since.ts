import type { LineRange } from '../attribution/lines.ts';
import { WhoTestsError } from '../errors.ts';
import { git } from '../git/git.ts';
import { decodeSource } from '../python/decode.ts';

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

/** For each Python file, the lines that were added or rewritten since `base`. Renaming a file changes none. */
export async function linesChangedSince(root: string, base: string): Promise<Map<string, LineRange[]>> {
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
  const changed = new Map<string, LineRange[]>();
  for (const section of patch.split(/(?<=^|\n)diff --git /)) {
    const name = /\n\+\+\+ ("?b\/[^\t\n]*)\t?\n@@/.exec(section)?.[1];
    const hunks = [...section.matchAll(/\n@@ -\S+ \+(\d+)(?:,(\d+))? @@/g)];
    const ranges = hunks.flatMap(([, first, size = '1']): LineRange[] =>
      size === '0' ? [] : [[Number(first), Number(first) + Number(size) - 1]],
    );
    if (name !== undefined && ranges.length > 0) changed.set(unquoted(name).slice(2), ranges);
  }
  for (const path of added) if (path.endsWith('.py')) changed.set(path, [[1, Infinity]]);
  return changed;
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
