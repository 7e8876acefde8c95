import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, sep } from 'node:path';
import { unescape } from 'node:querystring';
import { pathToFileURL } from 'node:url';
import { hashOf } from '../hash.ts';
import { dependencyMeaning } from '../python/config-meaning.ts';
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
 * It is a hash, then `name-version` for each package that is installed from the workspace in editable mode.
 * It lists a few folders and runs nothing. It holds no path, so equal environments on two machines match.
 */
export function environmentFingerprint(interpreter: Interpreter): string {
  const { command, installed, declarations } = describe(interpreter);
  const own = installed.flatMap((path) => ownPackageAt(path, interpreter.root) ?? []);
  const names = installed.map((path) => {
    const name = basename(path);
    const release = name.replace(/^__editable__\.|\.(dist-info|pth)$/g, '').toLowerCase();
    return own.find((each) => each.release === release)?.identity ?? name;
  });
  const declared = declarations.map((path) => dependencyMeaning(basename(path), textOf(path)));
  const hash = hashOf([...command, ...new Set(names), ...declared].join('\0'));
  return [hash, ...new Set(own.map(({ release }) => release))].join(' ');
}

/** `newVersions` names the workspace's own packages whose version alone differs from a recorded fingerprint. */
export function compareEnvironment(
  interpreter: Interpreter,
  recorded: string,
): { isSame: boolean; newVersions: string[] } {
  const [hash, ...releases] = environmentFingerprint(interpreter).split(' ');
  const [recordedHash, ...recordedReleases] = recorded.split(' ');
  if (hash !== recordedHash) return { isSame: literalFingerprint(interpreter) === recorded, newVersions: [] };
  const fresh = releases.filter((release) => !recordedReleases.includes(release));
  return { isSame: true, newVersions: fresh.map((release) => release.split('-')[0]!) };
}

/** The fingerprint that earlier releases stored, in which every version and every comment counts. */
function literalFingerprint(interpreter: Interpreter): string {
  const { command, installed, declarations } = describe(interpreter);
  const texts = declarations.filter((path) => DECLARATIONS.test(basename(path))).map(textOf);
  return hashOf([...command, ...new Set(installed.map((path) => basename(path))), ...texts].join('\0'));
}

/** A custom command's words, what is installed, and the paths of the files that declare packages. */
function describe({ command, custom, root, directory }: Interpreter) {
  if (!custom) return { command: [], installed: installedFor(command[0]), declarations: [] };
  return {
    command: [basename(command[0]), ...command.slice(1)],
    installed: installedFor(join(directory, '.venv/bin/python')),
    declarations: [...new Set([root, directory])].flatMap((folder) =>
      namesIn(folder)
        .filter((name) => DECLARATIONS.test(name) || name === 'pyproject.toml')
        .map((name) => join(folder, name)),
    ),
  };
}

/** The code of such a package is in the workspace, so only its name and entry points count, not its version. */
function ownPackageAt(path: string, root: string): { release: string; identity: string } | undefined {
  const origin = `${path}${sep}direct_url.json`;
  if (!path.endsWith('.dist-info') || !existsSync(origin)) return undefined;
  const text = textOf(origin);
  const url = /"url":\s*"([^"]*)"/.exec(text)?.[1];
  const isInside = unescape(`${url}/`).startsWith(unescape(pathToFileURL(root + sep).href));
  if (!isInside || !/"editable":\s*true/.test(text)) return undefined;
  const release = basename(path, '.dist-info').toLowerCase();
  return { release, identity: `${release.split('-')[0]}\n${textOf(join(path, 'entry_points.txt'))}` };
}

/** Python's version, the paths of the packages' metadata, and the names of conda's packages. */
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
  const packages = sites.flatMap((site) => foldersIn(site, /\.(dist-info|egg-info|egg-link|egg|pth)$/));
  const conda = home?.kind === 'conda' ? namesIn(join(home.folder, 'conda-meta')) : [];
  const version = /^version(?:_info)?\s*=\s*(\d+\.\d+(\.\d+)?)/m.exec(config)?.[1] ?? basename(real);
  return [version, ...packages, ...conda];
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

export function namesIn(folder: string): string[] {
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
