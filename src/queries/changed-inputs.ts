import { posix } from 'node:path';
import { inputKey, parseInput } from '../attribution/inputs.ts';
import type { Recording } from '../attribution/recording.ts';
import { sourcesAt } from '../impact/since.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import { hashOfConfiguration } from '../workspace/input-hashes.ts';
import { isGenerated, type Layout, type ProjectFiles } from '../workspace/project-files.ts';

// Both functions give keys of `Recording.inputs`, whether or not the recording holds them.

/** The inputs that differ from the recording. */
export function changedInputs(files: ProjectFiles, recording: Recording, layout: Layout): string[] {
  const { inputs, opaque, time } = recording;
  const isNew = (path: string): boolean => {
    const stats = inputs.has(path) ? undefined : files.stats(path);
    return stats !== undefined && stats.isFile() && stats.ctimeMs > time;
  };
  const recorded = [...inputs].filter(([key, { hash }]) => files.hash(key) !== hash).map(([key]) => key);
  const configurations = layout.projects
    .flatMap((folder) => PYTEST_FILES.map((name) => posix.join(folder, name)))
    .filter(isNew)
    .map((path) => inputKey(path, 'pytest'))
    .filter((key) => !inputs.has(key) && files.hash(key) !== '');
  // A program that cannot be recorded may read any file.
  const others = (opaque.size > 0 ? layout.folders : []).flatMap((folder) =>
    files
      .names(folder)
      .filter((name) => !name.endsWith('.py') && !isGenerated(name))
      .map((name) => posix.join(folder, name))
      .filter(isNew),
  );
  return [...recorded, ...configurations, ...others];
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
  const folders = new Set(layout.folders);
  for (const path of paths) {
    const folder = posix.dirname(path);
    // An environment or build folder that git does not ignore is still no part of the project.
    const isOwn = folders.has(folder === '.' ? '' : folder) || !files.stats(path);
    if (inputs.has(path) || (isOwn && !isSource(path))) changed.push(path);
    changed.push(...listingsOf(path).filter((listed) => inputs.has(listed)));
    const [forPytest, forPlugins] = [inputKey(path, 'pytest'), inputKey(path, 'settings')];
    if (inputs.has(forPytest) || (isOwn && PYTEST_FILES.includes(posix.basename(path))))
      configurations.push(forPytest);
    if (inputs.has(forPlugins)) configurations.push(forPlugins);
  }
  const subjects = configurations.map((key) => parseInput(key).subject);
  const texts = await sourcesAt(files.root, base, subjects);
  const differs = (key: string, index: number): boolean =>
    hashOfConfiguration(parseInput(key), texts.get(subjects[index]!)) !== files.hash(key);
  return [...changed, ...configurations.filter(differs)];
}

/** The folders above a file, as the recording names those that were listed. */
export function listingsOf(path: string): string[] {
  return ['./', ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1))];
}
