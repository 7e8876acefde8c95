import { parse, TomlError } from 'smol-toml';

// What configuration files say, apart from their comments, layout and order, and from other tools' tables.

export type Table = Readonly<Record<string, unknown>>;

const PYTEST_SECTION = /^(tool[.:])?pytest$/;
const PYTEST_ONLY_FILE = /(^|\/)\.?pytest\.\w+$/;
/** Tools that check, build or release a project. Their sections matter only if pytest's options name them. */
const OTHER_TOOLS = new Set(
  `autoflake autopep8 bandit basedpyright bdist_wheel black build-system bumpver bumpversion check-manifest
  cibuildwheel codespell commitizen coverage dependency-groups deptry docformatter egg_info flake8 flit gh
  gh-actions hatch importlinter interrogate isort maturin metadata mypy nox options pdm pixi poe poetry project
  pycodestyle pydocstyle pylint pyrefly pyright ruff scriv sdist semantic_release setuptools setuptools_scm
  tbump testenv towncrier tox ty typos uv versioneer vulture whotests yapf`.split(/\s+/),
);

/** What pytest takes from a configuration file; empty if nothing. */
export function pytestMeaning(path: string, text: string): string {
  const meaning = meaningOf(path, text, (section) => PYTEST_SECTION.test(section));
  return meaning === '{}' && !PYTEST_ONLY_FILE.test(path) ? '' : meaning;
}

/** What a plugin that opens a configuration file by itself may take from it. */
export function pluginMeaning(path: string, text: string): string {
  return meaningOf(path, text, (section) => !OTHER_TOOLS.has(toolOf(section)));
}

/** pytest's options in a configuration file, such as `addopts`. */
export function pytestOptions(path: string, text: string): Table {
  const [, options] =
    Object.entries(sectionsOf(path, text) ?? {}).find(([name]) => PYTEST_SECTION.test(name)) ?? [];
  return { ...tableOf(options), ...tableOf(tableOf(options)['ini_options']) };
}

/** The packages that a lock file, a requirements file, `pyproject.toml` or a container's recipe asks for. */
export function dependencyMeaning(name: string, text: string): string {
  const toml = /\.(lock|toml)$/.test(name) ? tomlOf(text) : undefined;
  if (!toml) {
    const isList = name.endsWith('.txt');
    const lines = text
      .split('\n')
      .map((line) => (isList ? line.replace(/(^|\s)#.*/s, '').trim() : line.trimEnd()))
      .filter((line) => !/^\s*(#|$)/.test(line));
    return (isList ? lines.sort() : lines).join('\n');
  }
  if (name === 'pyproject.toml') {
    const { project, tool, 'dependency-groups': groups } = toml;
    const { uv, poetry, pdm, pixi, hatch } = tableOf(tool);
    const needed = (table: unknown) =>
      Object.entries(tableOf(table)).filter(([key]) =>
        /dependencies|requires|group|envs|entry|plugins/.test(key),
      );
    return canonical([groups, uv, ...[project, poetry, pdm, pixi, hatch].map(needed)]);
  }
  // A lock file also holds the project's own version, and a hash of pyproject.toml.
  const packages: unknown = toml['package'] ?? toml['packages'];
  if (!Array.isArray(packages)) return canonical(toml);
  return canonical(
    packages.map(tableOf).map((each) => {
      const source = tableOf(each['source'] ?? each['directory']);
      return source['editable'] || source['virtual'] ? { ...each, version: undefined } : each;
    }),
  );
}

/** A file that does not parse stops pytest, so all of its text counts. */
function meaningOf(path: string, text: string, isWanted: (section: string) => boolean): string {
  const sections = sectionsOf(path, text);
  if (!sections) return text;
  const flags = new Set(canonical(pytestOptions(path, text)['addopts'] ?? '').match(/(?<=--)[a-z\d]+/g));
  if (flags.has('cov')) flags.add('coverage');
  const kept = Object.entries(sections).filter(([name]) => isWanted(name) || flags.has(toolOf(name)));
  return canonical(Object.fromEntries(kept));
}

/** `mypy` for `tool.mypy` and `mypy-tests.*`; `testenv` for `testenv:docs`. */
function toolOf(section: string): string {
  return section.replace(/^tool[.:]/, '').replace(/[.:].*|(?<=^mypy)-.*/, '');
}

/** Each of `tool`'s tables counts as a section. Undefined for a syntax error. */
function sectionsOf(path: string, text: string): Table | undefined {
  if (!path.endsWith('.toml')) return iniOf(text);
  const toml = tomlOf(text);
  if (!toml) return undefined;
  const { tool, ...rest } = toml;
  const tools = Object.entries(tableOf(tool)).map(([name, table]) => [`tool.${name}`, table] as const);
  return { ...rest, ...Object.fromEntries(tools) };
}

function tomlOf(text: string): Table | undefined {
  try {
    return parse(text, { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (error instanceof TomlError) return undefined;
    throw error;
  }
}

/** As strict as pytest's iniconfig, to which a repeated name is an error. */
function iniOf(text: string): Table | undefined {
  const sections = new Map<string, Map<string, string>>();
  let section: Map<string, string> | undefined;
  let option: string | undefined;
  for (const line of text.split(/\r\n?|\n/)) {
    if (/^\s*([#;]|$)/.test(line)) continue;
    const header = /^\[([^#;]+)\]\s*([#;].*)?$/.exec(line)?.[1];
    const separator = line.search(/[=:]/);
    if (header !== undefined) {
      if (sections.has(header)) return undefined;
      sections.set(header, (section = new Map<string, string>()));
      option = undefined;
    } else if (/^\s/.test(line)) {
      if (!section || option === undefined) return undefined;
      section.set(option, `${section.get(option)}\n${line.trim()}`.trimStart());
    } else {
      option = line.slice(0, separator).trim();
      if (!section || separator < 0 || section.has(option)) return undefined;
      section.set(option, line.slice(separator + 1).trim());
    }
  }
  return Object.fromEntries([...sections].map(([name, options]) => [name, Object.fromEntries(options)]));
}

function tableOf(value: unknown): Table {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Table) : {};
}

/** JSON with sorted keys. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => {
    if (typeof item === 'bigint') return String(item);
    if (tableOf(item) !== item) return item;
    return Object.fromEntries(Object.entries(tableOf(item)).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
