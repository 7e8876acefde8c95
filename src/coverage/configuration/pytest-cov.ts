import { join } from 'node:path';
import { WhoTestsError } from '../../errors.ts';
import { configuresPytest, PYTEST_FILES } from '../../python/pytest-files.ts';
import { readText } from '../../text.ts';
import { iniSections, tables, tomlTables } from './config-files.ts';
import { isFile } from '../../paths.ts';

/** What pytest-cov's options change in coverage.py's configuration. */
export interface CovOptions {
  /** `--cov=…`. A bare `--cov` leaves the choice to the configuration. */
  readonly source?: readonly string[];
  /** `--cov-config` */
  readonly file?: string;
  /** Whether the folder's own `addopts` has any of them. */
  readonly isOwn: boolean;
}

/** The options that pytest would be given in a folder: `addopts`, `PYTEST_ADDOPTS`, and then `args`. */
export function covOptionsIn(directory: string, args: readonly string[] = []): CovOptions {
  const addopts = addoptsIn(directory);
  const words = [...addopts, ...shellWords(process.env['PYTEST_ADDOPTS'] ?? ''), ...args];
  let sources: (string | undefined)[] = [];
  let file: string | undefined;
  words.forEach((word, i) => {
    const [, name, joined] = /^(--[\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const value = joined ?? (words[i + 1]?.startsWith('-') ? undefined : words[i + 1]);
    if (name === '--cov') sources.push(value);
    else if (name === '--cov-reset') sources = [];
    else if (name === '--cov-config') file = value;
  });
  const named = sources.filter((source): source is string => !!source);
  return {
    source: named.length > 0 && !sources.includes(undefined) ? named : undefined,
    file,
    isOwn: addopts.some((word) => word.startsWith('--cov')),
  };
}

function addoptsIn(directory: string): string[] {
  for (const name of PYTEST_FILES.filter((each) => isFile(join(directory, each)))) {
    const text = readText(join(directory, name));
    if (!configuresPytest(name, text)) continue;
    const addopts = text.includes('--cov') ? addoptsOf(name, text) : undefined;
    return Array.isArray(addopts)
      ? addopts.map(String)
      : typeof addopts === 'string'
        ? shellWords(addopts)
        : [];
  }
  return [];
}

function addoptsOf(name: string, text: string): unknown {
  try {
    if (!name.endsWith('.toml')) {
      return iniSections(name, text, false, name === 'setup.cfg' ? 'tool:' : '')['pytest']?.['addopts'];
    }
    const top = tomlTables(name, text);
    const table = (name === 'pyproject.toml' ? tables(top['tool']) : top)['pytest'];
    return table?.['addopts'] ?? tables(table)['ini_options']?.['addopts'];
  } catch (error) {
    // Ignore a broken file here: pytest reports it when it runs.
    if (error instanceof WhoTestsError) return undefined;
    throw error;
  }
}

/** Splits as Python's `shlex.split` does. */
export function shellWords(text: string): string[] {
  const words = text.match(/(?:[^ \t\r\n'"\\]|\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*")+/g) ?? [];
  return words.map((word) =>
    word.replace(
      /\\([^])|'([^']*)'|"((?:[^"\\]|\\[^])*)"/g,
      (_, escaped?: string, single?: string, double?: string) =>
        escaped ?? single ?? double!.replace(/\\(["\\])/g, '$1'),
    ),
  );
}
