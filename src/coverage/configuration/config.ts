import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, posix, resolve } from 'node:path';
import { getOrMake } from '../../grouped.ts';
import type { Exclusions } from '../../python/structure-types.ts';
import { withinTime } from '../../python/time-limit.ts';
import { badConfig, findConfigFile, type ConfigFile } from './config-files.ts';
import { globSource } from './globs.ts';
import { folderOf, isFolder, isUnder, nameOf, under, upwards, within } from '../../paths.ts';
import { covOptionsIn } from './pytest-cov.ts';
import { pythonMinorOf, type PythonChoice } from './python-version.ts';

/** coverage.py's settings for one project folder, as plain data. Paths are relative to the workspace. */
export interface CoverageConfig {
  readonly root: string;
  /** The folder that coverage.py would be run in; `''` is the root. Patterns are relative to it. */
  readonly folder: string;
  readonly file?: string;
  /** Whether this folder has settings of its own, in a file or in pytest-cov's options. */
  readonly isOwn: boolean;
  /** Folders to measure; `''` is the root. */
  readonly source: readonly string[];
  /** Dotted names of packages and modules to measure. */
  readonly sourcePackages: readonly string[];
  readonly include: readonly string[];
  readonly omit: readonly string[];
  readonly reportInclude: readonly string[];
  readonly reportOmit: readonly string[];
  /** Files that nothing imports are looked for in folders without `__init__.py` too. */
  readonly namespacePackages: boolean;
  /** The lists under `[paths]`: a folder, then patterns for the same folder elsewhere. */
  readonly paths: readonly (readonly string[])[];
  readonly precision: number;
  readonly exclusions: Exclusions;
  readonly dataFile?: string;
  readonly jsonOutput?: string;
}

/** WhoTests' own settings that bear on what coverage.py would do. */
export interface RunSettings extends PythonChoice {
  readonly pytestArgs?: readonly string[];
}

export function readCoverageConfig(root: string, folder = '', settings: RunSettings = {}): CoverageConfig {
  const cov = covOptionsIn(join(root, folder), settings.pytestArgs);
  const file = findConfigFile(root, folder, cov.file);
  const { text, list, patterns } = optionReaders(file ?? { path: '', sections: {} });
  const locate = (path: string | undefined): string | undefined =>
    path ? within(root, resolve(root, folder, path.replace(/^~(?=[\\/]|$)/, homedir()))) : undefined;
  const namesFolder = (path: string): boolean => isFolder(resolve(root, folder, path.replaceAll('\\', '/')));
  const source = cov.source ?? list('run', 'source');
  const precision = Number(text('report', 'precision') ?? 0);
  if (!Number.isInteger(precision) || precision < 0 || precision > 9) {
    throw badConfig(file!.path, '[report] precision must be a whole number from 0 to 9');
  }
  const minor = pythonMinorOf(root, folder, settings);
  return {
    root,
    folder,
    file: file?.path,
    isOwn: file !== undefined || cov.isOwn,
    source: [...source.filter(namesFolder), ...list('run', 'source_dirs')].flatMap(
      (path) => locate(path) ?? [],
    ),
    sourcePackages: [...source.filter((name) => !namesFolder(name)), ...list('run', 'source_pkgs')],
    include: list('run', 'include'),
    omit: list('run', 'omit'),
    reportInclude: list('report', 'include'),
    reportOmit: list('report', 'omit'),
    namespacePackages: /^(1|yes|true|on)$/i.test(text('report', 'include_namespace_packages') ?? ''),
    paths: Object.keys(file?.sections['paths'] ?? {}).map((name) => list('paths', name)),
    precision,
    exclusions: {
      lines: patterns('exclude_lines'),
      also: patterns('exclude_also'),
      partialBranches: patterns('partial_branches'),
      partialAlso: patterns('partial_also'),
      ...(minor !== undefined && minor >= 14 && { lazyAnnotations: true }),
      ...(minor !== undefined && minor <= 11 && { keepsDeadCode: true }),
    },
    dataFile: locate(process.env['COVERAGE_FILE'] || text('run', 'data_file')),
    jsonOutput: locate(text('json', 'output')),
  };
}

/** Whether `[run]`'s `source`, `include` and `omit` let coverage.py measure a file. */
export function measures(config: CoverageConfig, path: string): boolean {
  const { source, sourcePackages, include, omit } = config;
  const wanted =
    source.length + sourcePackages.length > 0
      ? source.some((folder) => isUnder(folder, path)) ||
        sourcePackages.some((name) => packageAround(config, name, path) !== undefined)
      : include.length === 0 || matches(config, include, path);
  return wanted && !matches(config, omit, path);
}

/** Whether `[report]`'s `include` and `omit` let a measured file count in the percentage. */
export function reports(config: CoverageConfig, path: string): boolean {
  const { reportInclude, reportOmit } = config;
  const wanted = reportInclude.length === 0 || matches(config, reportInclude, path);
  return wanted && !matches(config, reportOmit, path);
}

/**
 * Whether coverage.py reports a measured file that nothing imported. It looks for those under `source` alone,
 * and enters no folder there that lacks an `__init__.py`.
 */
export function findsUnimported(config: CoverageConfig, path: string): boolean {
  const { root, source, sourcePackages, namespacePackages } = config;
  if (!/^[^.#~!$@%^&*()+=,]+\.pyw?$/.test(nameOf(path))) return false;
  const packages = sourcePackages
    .flatMap((name) => packageAround(config, name, path) ?? [])
    .filter((folder) => isPackage(root, folder));
  return [...source, ...packages].some(
    (top) =>
      isUnder(top, path) &&
      (namespacePackages ||
        upwards(folderOf(path)).every((folder) => folder.length <= top.length || isPackage(root, folder))),
  );
}

const isPackage = (root: string, folder: string): boolean => existsSync(join(root, folder, '__init__.py'));

/**
 * Where the package or module `name` is, if `path` is part of it. We do not know `sys.path`, so any folder
 * that is not itself a package may be on it.
 */
function packageAround({ root, folder }: CoverageConfig, name: string, path: string): string | undefined {
  const tail = name.replaceAll('.', '/');
  const at = `/${path.replace(/\.py$/, '')}/`.indexOf(`/${tail}/`);
  if (at < 0) return undefined;
  const parent = path.slice(0, Math.max(0, at - 1));
  const isImportRoot =
    parent === folder ||
    parent === under(folder, 'src') ||
    (!/(^|\/)(tests?|docs?|build)(\/|$)/.test(parent) && !isPackage(root, parent));
  return isImportRoot ? under(parent, tail) : undefined;
}

const compiled = new WeakMap<readonly string[], RegExp>();

/** Matching time grows exponentially with the stars in a pattern, so a pattern with this many gets a time limit. */
const MANY_STARS = /(?:\*[^*]+){5}/;
const MATCH_MS = 2000;

function matches({ root, folder, file }: CoverageConfig, patterns: readonly string[], path: string): boolean {
  if (patterns.length === 0) return false;
  const expression = getOrMake(compiled, patterns, () => {
    const sources = patterns.map((pattern) => globSource(pattern.replace(/^\.[\\/]/, '')));
    return new RegExp(`^(?:${sources.join('|')})$`, process.platform === 'win32' ? 'i' : '');
  });
  const absolute = join(root, path).replaceAll('\\', '/');
  const test = () =>
    [absolute, folder ? posix.relative(folder, path) : path].some((each) => expression.test(each));
  const risky = patterns.find((pattern) => MANY_STARS.test(pattern));
  if (risky === undefined) return test();
  return withinTime(MATCH_MS, test, () =>
    badConfig(file!, `"${risky}" has too many stars to be matched in time`),
  );
}

function optionReaders({ path, sections }: ConfigFile) {
  const items = (section: string, name: string, separator?: RegExp): string[] | undefined => {
    const value = sections[section]?.[name];
    if (value === undefined) return undefined;
    const expanded = [value].flat().map((item) => {
      if (typeof item === 'object') throw badConfig(path, `[${section}] ${name} must hold text`);
      return expand(`${item as string}`);
    });
    const parts = separator && !Array.isArray(value) ? expanded[0]!.split(separator) : expanded;
    return parts.map((part) => part.trim()).filter(Boolean);
  };
  const text = (section: string, name: string): string | undefined => items(section, name)?.[0];
  return {
    text,
    list: (section: string, name: string): string[] => items(section, name, /[\n,]/) ?? [],
    patterns: (name: string): string[] | undefined => items('report', name, /\n/),
  };
}

/** Fills in `$NAME`, `${NAME}` and `${NAME-default}` from the environment. `$$` is a dollar sign. */
function expand(text: string): string {
  return text.replace(
    /\$\$|\$(\w+)|\$\{(\w+)(?:\?|-([^}]*))?\}/g,
    (whole, bare?: string, braced?: string, fallback?: string) =>
      whole === '$$' ? '$' : (process.env[bare ?? braced!] ?? fallback ?? ''),
  );
}
