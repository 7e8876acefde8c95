import { posix, resolve } from 'node:path';
import type { SourceTree } from '../python/structure-types.ts';
import type { CoverageConfig } from './configuration/config.ts';
import { headOf, type FileIndex } from './file-index.ts';
import { fits } from './fits-source.ts';
import { globSource } from './configuration/globs.ts';
import type { MeasuredFile } from './measured.ts';
import { matchMovedFolders } from './moved-folders.ts';
import { followLinks, isFile, isUnder, under, upwards, within } from '../paths.ts';

/** What is needed of the workspace to match a coverage file's paths to its files. */
export interface ProjectView {
  readonly root: string;
  /** The project folder that the coverage file belongs to. */
  readonly home: string;
  readonly configs: readonly CoverageConfig[];
  readonly sources: SourceTree;
  readonly index: FileIndex;
}

const INSTALLED = /^.*(?:^|\/)(?:site|dist)-packages\/(?:[^/]+\.egg\/)?/i;

const slashed = (path: string): string =>
  posix
    .normalize(path.replace(/^\\\\\?\\/, '').replaceAll('\\', '/'))
    .replace(/^[a-z]:/, (drive) => drive.toUpperCase());

const isAbsolute = (path: string): boolean => /^(\/|[A-Z]:)/.test(path);

/** Matches each measured file to a file of the workspace, where there is one. */
export function mapPaths(files: readonly MeasuredFile[], around: ProjectView): Map<MeasuredFile, string> {
  const { root, home, sources, index } = around;
  const mapped = new Map<MeasuredFile, string>();
  const relative = new Map<MeasuredFile, string>();
  const elsewhere = new Map<MeasuredFile, string>();
  const roots = [...new Set([root, followLinks(root)])].map((path) => slashed(`${path}/`));
  const aliases = around.configs.flatMap(aliasesOf);
  // Generated modules that git ignores are not listed, but they are the project's all the same.
  const exists = (path: string): boolean =>
    index.has(path) ||
    (path.endsWith('.py') &&
      within(root, path) === path &&
      isFile(resolve(root, path)) &&
      !!sources.read(path));
  let madeHere = false;

  for (const file of files) {
    const path = slashed(file.path);
    const prefix = roots.find((start) => sameText(path.slice(0, start.length), start));
    const local = prefix === undefined ? undefined : path.slice(prefix.length);
    const alias = aliases.map((apply) => apply(path, local)).find((to) => to !== undefined && exists(to));
    const installed = INSTALLED.exec(local ?? path)?.[0];
    if (alias !== undefined) mapped.set(file, alias);
    else if (installed) {
      const source = sourceOfInstalled(file, (local ?? path).slice(installed.length), around);
      if (source) mapped.set(file, source);
    } else if (local === undefined) {
      (isAbsolute(path) ? elsewhere : relative).set(file, path.normalize());
    } else if (exists(local)) {
      mapped.set(file, local);
      madeHere = true;
    }
  }

  // If the project was measured in place, its sibling folders are other projects and must not be matched to it.
  const beside = madeHere ? roots.map((start) => posix.dirname(start)) : [];
  for (const [file, path] of elsewhere) {
    if (beside.some((parent) => path.startsWith(`${parent}/`))) elsewhere.delete(file);
  }
  const moved = matchMovedFolders(elsewhere, home, index, sources);
  return new Map([...mapped, ...moved, ...mapRelative(relative, around, exists)]);
}

/** Relative paths start where coverage.py was run: mostly where its file is, or above. */
function mapRelative(
  paths: ReadonlyMap<MeasuredFile, string>,
  { home, sources, index }: ProjectView,
  exists: (path: string) => boolean,
): Map<MeasuredFile, string> {
  const from = (base: string): Map<MeasuredFile, string> =>
    new Map(
      [...paths].flatMap(([file, path]) => {
        const joined = posix.join(base, path);
        const found = [joined, joined.normalize('NFD')].find(exists);
        return found === undefined ? [] : [[file, found]];
      }),
    );
  const direct = upwards(home)
    .map(from)
    .reduce((best, next) => (next.size > best.size ? next : best));
  if (direct.size * 2 > paths.size) return direct;
  const moved = matchMovedFolders(paths, home, index, sources);
  if (moved.size > direct.size) return moved;
  // In a file combined from several projects of a monorepo, each path is relative to its own project.
  for (const [file, path] of paths) {
    if (direct.has(file) || !path.includes('/')) continue;
    const [only, ...others] = index.endingWith(path);
    if (
      only &&
      others.length === 0 &&
      index.isImportRoot(headOf(only, path)) &&
      fits(file, sources.read(only))
    ) {
      direct.set(file, only);
    }
  }
  return direct;
}

/** An installed copy, as tox makes, is the workspace's module of the same import path. */
function sourceOfInstalled(
  file: MeasuredFile,
  module: string,
  { home, configs, sources, index }: ProjectView,
): string | undefined {
  const candidates = index.endingWith(module).filter((path) => {
    const folder = headOf(path, module);
    return index.isImportRoot(folder) || configs.some(({ source }) => source.includes(folder));
  });
  const near = candidates.length > 1 ? candidates.filter((path) => isUnder(home, path)) : candidates;
  return near.length === 1 && fits(file, sources.read(near[0]!)) ? near[0] : undefined;
}

/** Each rule under `[paths]`, as a function of a measured path and of its part within the workspace. */
function aliasesOf({ root, folder, paths }: CoverageConfig) {
  return paths.flatMap(([first, ...patterns]) => {
    const target = first === undefined ? undefined : within(root, resolve(root, folder, slashed(first)));
    if (target === undefined) return [];
    return patterns.map((pattern) => {
      const start = new RegExp(`^${globSource(slashed(`${pattern}/`))}`, 'i');
      return (path: string, local: string | undefined): string | undefined => {
        const spellings = local === undefined ? [path] : [posix.relative(`/${folder}`, `/${local}`), path];
        const matching = spellings.find((spelling) => start.test(spelling));
        return matching && under(target, matching.replace(start, ''));
      };
    });
  });
}

function sameText(a: string, b: string): boolean {
  return process.platform === 'linux' ? a === b : a.toLowerCase() === b.toLowerCase();
}
