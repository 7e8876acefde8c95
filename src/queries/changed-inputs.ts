import { posix } from 'node:path';
import { inputKey, isDotenv, parseInput } from '../attribution/inputs.ts';
import type { Recording } from '../attribution/recording.ts';
import { git } from '../git/git.ts';
import { isCompiled } from '../impact/compiled-modules.ts';
import { sourcesAt } from '../git/changes-since-commit.ts';
import { TestPatterns } from '../impact/test-patterns.ts';
import { pytestOptions } from '../python/config-meaning.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import { hashOfConfiguration } from '../workspace/input-hashes.ts';
import { isGenerated, type Layout, type ProjectFiles } from '../workspace/project-files.ts';

// Inputs are given as keys of `Recording.inputs`, whether or not the recording holds them.

/** The inputs that differ from the recording. */
export function changedInputs(
  files: ProjectFiles,
  recording: Recording,
  layout: Layout,
  patterns: TestPatterns,
): string[] {
  const { inputs, opaque, time } = recording;
  const isNew = (path: string): boolean => {
    const stats = inputs.has(path) ? undefined : files.stats(path);
    return stats !== undefined && stats.isFile() && stats.ctimeMs > time;
  };
  const recorded = [...inputs].filter(([key, { hash }]) => files.hash(key) !== hash).map(([key]) => key);
  const configurations = configurationFiles(layout)
    .filter(isNew)
    .map((path) => inputKey(path, 'pytest'))
    .filter((key) => !inputs.has(key) && files.hash(key) !== '');
  const mayMatter = (path: string): boolean =>
    // A program that cannot be recorded may read any file.
    (opaque.size > 0 && !isGenerated(posix.basename(path))) ||
    isCompiled(path) ||
    patterns.isOtherTestFile(path) ||
    (!recording.hasLookups && isDotenv(path));
  return [...recorded, ...configurations, ...layout.otherFiles.filter(mayMatter).filter(isNew)];
}

/** The inputs that differ from a commit. `paths` are the files that do; `isSource` tells Python modules. */
export async function inputsChangedSince(
  files: ProjectFiles,
  { inputs }: Recording,
  layout: Layout,
  { base, paths, isSource }: { base: string; paths: readonly string[]; isSource: (path: string) => boolean },
): Promise<string[]> {
  const changed: string[] = [];
  const configurations: string[] = [];
  /** Each key changes if its path was created or removed. */
  const presences = new Map<string, string[]>();
  const folders = new Set(layout.folders);
  const recorded = (...keys: string[]): string[] => keys.filter((key) => inputs.has(key));
  for (const path of paths) {
    const folder = posix.dirname(path);
    // An environment or build folder that git does not ignore is still no part of the project.
    const isOwn = folders.has(folder === '.' ? '' : folder) || !files.stats(path);
    if (inputs.has(path) || (isOwn && !isSource(path))) changed.push(path);
    changed.push(...recorded(inputKey(path, 'secret'), inputKey(path, 'template')));
    const forPytest = inputKey(path, 'pytest');
    if (inputs.has(forPytest) || (isOwn && PYTEST_FILES.includes(posix.basename(path))))
      configurations.push(forPytest);
    configurations.push(...recorded(inputKey(path, 'settings')));
    for (const each of withFolders(path)) {
      const keys = recorded(`${posix.dirname(each)}/`, inputKey(each, 'exists'));
      if (keys.length > 0) presences.set(each, keys);
    }
  }
  const subjects = configurations.map((key) => parseInput(key).subject);
  const texts = await sourcesAt(files.root, base, subjects);
  const differs = (key: string, index: number): boolean =>
    hashOfConfiguration(parseInput(key), texts.get(subjects[index]!)) !== files.hash(key);
  const before = presences.size > 0 ? await pathsAt(files.root, base) : new Set<string>();
  return [
    ...changed,
    ...configurations.filter(differs),
    ...[...presences].flatMap(([path, keys]) =>
      before.has(path) === Boolean(files.stats(path)) ? [] : keys,
    ),
  ];
}

/** The patterns in today's configuration. `args` are the arguments that every run gets. */
export function testPatterns(
  files: ProjectFiles,
  { tests }: Recording,
  layout: Layout,
  args: readonly string[],
): TestPatterns {
  const configurations = configurationFiles(layout)
    .map((path) => ({
      folder: path.slice(0, path.lastIndexOf('/') + 1),
      options: pytestOptions(path, files.text(path)?.text ?? ''),
    }))
    .filter(({ options }) => Object.keys(options).length > 0)
    .filter(({ folder }) => tests.some((id) => id.startsWith(folder)));
  return new TestPatterns(configurations, args, tests);
}

/** The folders above a file, as the recording names those that were listed. */
export function listingsOf(path: string): string[] {
  return withFolders(path).map((each) => `${posix.dirname(each)}/`);
}

/** `a` and `a/b` for `a/b`. */
function withFolders(path: string): string[] {
  return [...`${path}/`.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

function configurationFiles({ projects }: Layout): string[] {
  return projects.flatMap((folder) => PYTEST_FILES.map((name) => posix.join(folder, name)));
}

/** The files and folders in a commit. */
async function pathsAt(root: string, commit: string): Promise<Set<string>> {
  return new Set(
    (await git(root, ['ls-tree', '-r', '-t', '-z', '--name-only', commit])).toString().split('\0'),
  );
}
