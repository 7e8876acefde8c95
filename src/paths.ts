import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep } from 'node:path';

/** `path` relative to the workspace, `''` for the root itself; undefined when it leads outside, by a link too. */
export function within(root: string, path: string): string | undefined {
  const absolute = resolve(root, path.replaceAll('\\', '/'));
  const real = below(followLinks(root), followLinks(absolute));
  return real === undefined ? undefined : (below(root, absolute) ?? real);
}

/** `path` relative to `folder`, with forward slashes; undefined when it is outside. Links are not followed. */
export function below(folder: string, path: string): string | undefined {
  const rest = relative(folder, path);
  return isAbsolute(rest) || rest.split(sep)[0] === '..' ? undefined : rest.replaceAll(sep, '/');
}

/** The real path of as much of `path` as exists, and then the rest. */
export function followLinks(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(followLinks(dirname(path)), basename(path));
}

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

export const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();

/** Joins relative paths, where `''` is the root. */
export const under = (folder: string, path: string): string =>
  folder && path ? `${folder}/${path}` : folder || path;

export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

export const nameOf = (path: string): string => posix.basename(path);

export const isUnder = (folder: string, path: string): boolean =>
  folder === '' || path === folder || path.startsWith(`${folder}/`);

/** A folder and those above it, the nearest first, down to `''`. */
export const upwards = (folder: string): string[] => (folder ? [folder, ...upwards(folderOf(folder))] : ['']);
