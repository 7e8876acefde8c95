import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { hashOf } from '../hash.ts';
import type { Interpreter } from './interpreter.ts';

/** Where a custom command's packages are declared. We cannot look into the place where it runs. */
const DECLARATIONS =
  /^(.*\.lock|pylock.*\.toml|requirements.*\.txt|environment\.ya?ml|Dockerfile.*|(docker-)?compose.*\.ya?ml)$/;

/** The virtual or conda environment that an interpreter belongs to. */
export function environmentFolder(python: string): { folder: string; kind: 'venv' | 'conda' } | undefined {
  for (const folder of [dirname(dirname(python)), dirname(python)]) {
    if (existsSync(join(folder, 'pyvenv.cfg'))) return { folder, kind: 'venv' };
    if (existsSync(join(folder, 'conda-meta'))) return { folder, kind: 'conda' };
  }
  return undefined;
}

/**
 * Changes when the interpreter or an installed package's version does: the value in `Recording.environments`.
 * It lists a few folders and runs nothing. It holds no path, so equal environments on two machines match.
 */
export function environmentFingerprint({ command, custom, root, directory }: Interpreter): string {
  const parts: string[] = [];
  if (custom) {
    parts.push(
      basename(command[0]),
      ...command.slice(1),
      ...installedFor(join(directory, '.venv/bin/python')),
    );
    for (const folder of new Set([root, directory])) {
      const files = namesIn(folder).filter((name) => DECLARATIONS.test(name));
      parts.push(...files.map((name) => textOf(join(folder, name))));
    }
  } else parts.push(...installedFor(command[0]));
  return hashOf(parts.join('\0'));
}

function installedFor(python: string): string[] {
  const real = existsSync(python) ? realpathSync(python) : python;
  const home = environmentFolder(python);
  const config = home ? textOf(join(home.folder, 'pyvenv.cfg')) : '';
  const prefixes = home ? [home.folder] : [];
  if (home?.kind !== 'venv' || /^include-system-site-packages\s*=\s*true/im.test(config)) {
    const base = /^home\s*=\s*(.*\S)/m.exec(config)?.[1] ?? dirname(real);
    prefixes.push(base, dirname(base), join(dirname(base), 'local'), join(homedir(), '.local'));
    prefixes.push(...pyenvVersions(python), ...userPrefixes());
  }
  const sites = prefixes.flatMap((prefix) => {
    const versions = ['lib', 'lib64'].flatMap((lib) => foldersIn(join(prefix, lib), /^(python|pypy)(\d|$)/));
    const libraries = [prefix, join(prefix, 'Lib'), ...versions];
    return libraries.flatMap((library) => [join(library, 'site-packages'), join(library, 'dist-packages')]);
  });
  const packages = sites
    .flatMap(namesIn)
    .filter((name) => /\.(dist-info|egg-info|egg-link|egg|pth)$/.test(name));
  const conda = home?.kind === 'conda' ? namesIn(join(home.folder, 'conda-meta')) : [];
  const version = /^version(?:_info)?\s*=\s*(\d+\.\d+(\.\d+)?)/m.exec(config)?.[1] ?? basename(real);
  return [version, ...new Set(packages), ...conda];
}

/** A shim stands for any of the versions beside it. */
function pyenvVersions(python: string): string[] {
  if (basename(dirname(python)) !== 'shims') return [];
  return foldersIn(join(dirname(dirname(python)), 'versions'), /^/);
}

/** Where `pip install --user` puts packages on macOS and Windows, and where the `py` launcher finds Pythons. */
function userPrefixes(): string[] {
  const { APPDATA, LOCALAPPDATA } = process.env;
  return [
    ...foldersIn(join(homedir(), 'Library', 'Python'), /^\d/),
    ...(APPDATA ? foldersIn(join(APPDATA, 'Python'), /^Python\d/) : []),
    ...(LOCALAPPDATA ? foldersIn(join(LOCALAPPDATA, 'Programs', 'Python'), /^Python\d/) : []),
  ];
}

function foldersIn(parent: string, pattern: RegExp): string[] {
  return namesIn(parent).flatMap((name) => (pattern.test(name) ? join(parent, name) : []));
}

function namesIn(folder: string): string[] {
  try {
    return existsSync(folder) ? readdirSync(folder).sort() : [];
  } catch {
    return [];
  }
}

/** Empty for a file that cannot be read. */
export function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
