import { join, resolve } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { WhoTestsError } from '../../errors.ts';
import { readText } from '../../text.ts';
import { isFile, under, within } from '../../paths.ts';

/** A section's options: text from an INI file, typed values from TOML. */
export type Options = Readonly<Record<string, unknown>>;

export interface ConfigFile {
  readonly path: string;
  readonly sections: Readonly<Record<string, Options | undefined>>;
}

/** coverage.py's configuration files, in the order that it tries them. It takes the first that has settings for it. */
export const CONFIG_FILES = ['.coveragerc', '.coveragerc.toml', 'setup.cfg', 'tox.ini', 'pyproject.toml'];

/** `named` is pytest-cov's `--cov-config`, relative to `folder`. */
export function findConfigFile(root: string, folder: string, named?: string): ConfigFile | undefined {
  // coverage.py treats `--cov-config=.coveragerc` as if no file were named.
  const chosen =
    named && named !== '.coveragerc' ? resolve(root, folder, named) : process.env['COVERAGE_RCFILE'];
  for (const name of chosen ? [chosen, ...CONFIG_FILES] : CONFIG_FILES) {
    const spelled = name === chosen ? name.replaceAll('\\', '/') : under(folder, name);
    const path = isFile(resolve(root, spelled)) && within(root, spelled);
    if (!path) continue;
    const dedicated = name === chosen || name.startsWith('.coveragerc');
    const text = readText(join(root, path));
    // Skip a file shared with other tools unless it mentions coverage.py, so that errors elsewhere in it do not matter.
    if (!dedicated && !/\[coverage:|tool\W+coverage|^[ \t]*coverage\./m.test(text)) continue;
    const sections = (path.endsWith('.toml') ? tomlSections : iniSections)(path, text, dedicated);
    if (dedicated || Object.values(sections).some((options) => Object.keys(options).length > 0)) {
      return { path, sections };
    }
  }
  return undefined;
}

export function badConfig(path: string, cause: string): WhoTestsError {
  return new WhoTestsError(
    'bad-coverage-config',
    `coverage.py's configuration in ${path} cannot be read: ${cause}.`,
    `Correct ${path}; \`coverage debug config\` checks it.`,
  );
}

function tomlSections(path: string, text: string, dedicated: boolean): Record<string, Options> {
  const top = tomlTables(path, text);
  return { ...(dedicated && top), ...tables(tables(top['tool'])['coverage']) };
}

export function tomlTables(path: string, text: string): Record<string, Options> {
  try {
    return tables(parse(text));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw badConfig(path, `line ${error.line}: ${error.message.split('\n')[0]}`);
  }
}

export function tables(value: unknown): Record<string, Options> {
  const isTable = (item: unknown): item is Options => typeof item === 'object' && item !== null;
  return Object.fromEntries(
    Object.entries(isTable(value) ? value : {}).filter((entry): entry is [string, Options] =>
      isTable(entry[1]),
    ),
  );
}

/**
 * The dialect of Python's configparser: `=` or `:`, whole-line comments, values continued by indentation.
 * Of a file that is not `dedicated`, only the sections whose names start with `prefix` are given, without it.
 */
export function iniSections(
  path: string,
  text: string,
  dedicated: boolean,
  prefix = 'coverage:',
): Record<string, Options> {
  const sections = new Map<string, Record<string, string>>();
  let section: Record<string, string> | undefined;
  let ours = dedicated;
  let option: { name: string; indent: number } | undefined;
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const content = line.trim();
    if (content === '' || /^[#;]/.test(content)) continue;
    const indent = line.search(/\S/);
    const header = /^\[(.+)\]/.exec(content)?.[1];
    const separator = content.search(/[=:]/);
    if (section && option && indent > option.indent) {
      section[option.name] += `\n${content}`;
    } else if (header !== undefined) {
      ours = dedicated || header.startsWith(prefix);
      const title = header.startsWith(prefix) ? header.slice(prefix.length) : header;
      section = (ours && sections.get(title)) || (Object.create(null) as Record<string, string>);
      if (ours) sections.set(title, section);
      option = undefined;
    } else if (section && separator > 0) {
      option = { name: content.slice(0, separator).trimEnd().toLowerCase(), indent };
      section[option.name] = content.slice(separator + 1).trimStart();
    } else if (ours) {
      throw badConfig(
        path,
        `line ${index + 1} is ${section ? 'not `name = value`' : 'before any [section]'}`,
      );
    }
  }
  return Object.fromEntries(sections);
}
