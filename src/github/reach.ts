import type { Complexity } from '../analyze/complexity.ts';
import { grouped, type Layout } from './layout.ts';

// A guess at what tests run, from names alone: a definition counts as reached when its module is
// imported, directly or not, by a test, and a test or something reached mentions its name.

const STRING_OR_COMMENT =
  /#.*|"""[^"\\]*(?:(?:\\[^]|"(?!""))[^"\\]*)*"""|'''[^'\\]*(?:(?:\\[^]|'(?!''))[^'\\]*)*'''|"[^"\\\n]*(?:\\[^][^"\\\n]*)*"|'[^'\\\n]*(?:\\[^][^'\\\n]*)*'/g;
const NAME = /[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*/g;
const IMPORT = /^[ \t]*(?:from[ \t]+(\S+)[ \t]+)?import\b[ \t]*(\([^)]*\)|(?:.*\\\n)*.*)/gm;

export interface Module {
  readonly path: string;
  readonly text: string;
  /** Absent for a test file, all of which is taken to run. */
  readonly definitions?: readonly Complexity[];
}

export interface Reach {
  readonly reached: ReadonlySet<Complexity>;
  /** For each module, the test files that import it or a name that it defines. */
  readonly importers: ReadonlyMap<string, readonly string[]>;
  readonly loaded: ReadonlySet<string>;
}

/** The text without comments and strings, line for line. Doctests stay, if they are run. */
function codeOf(text: string, doctests: boolean): string {
  return text.replace(STRING_OR_COMMENT, (piece) => {
    if (!piece.includes('\n')) return '';
    return piece.replace(/.+/g, (line) => (doctests && /^\s*(>>>|\.\.\.) /.test(line) ? line : ''));
  });
}

/** The dotted names that a file imports; `from a import b` gives `a` and `a.b`. */
function importsIn(code: string): string[] {
  return [...code.matchAll(IMPORT)].flatMap(([, from, list]) => {
    const names = list!.split(',').flatMap((item) => /[^\s()\\*;]+/.exec(item)?.[0] ?? []);
    return from ? [from, ...names.map((name) => from.replace(/[^.]$/, '$&.') + name)] : names;
  });
}

export function estimateReach(modules: readonly Module[], layout: Layout, doctests: boolean): Reach {
  const files = new Map(
    modules.map((module) => {
      const code = codeOf(module.text, doctests);
      const imports = importsIn(code).flatMap((name) => layout.resolve(name, module.path));
      return [module.path, { ...module, code, imports: new Set(imports) }];
    }),
  );
  const loaded = new Set(
    [...files.values()]
      .filter((file) => !file.definitions || (doctests && file.code.includes('>>>')))
      .map(({ path }) => path),
  );
  for (const path of loaded) {
    const parent = layout.resolve(path.endsWith('__init__.py') ? '..' : '.', path);
    for (const next of [...(files.get(path)?.imports ?? []), ...parent]) loaded.add(next);
  }

  const mentioned = new Set<string>();
  const mention = (code: string): void => code.match(NAME)?.forEach((name) => mentioned.add(name));
  const units: Unit[] = [];
  for (const { path, code, definitions } of files.values()) {
    if (!loaded.has(path)) continue;
    if (!definitions) mention(code);
    else units.push(...split(code, definitions, mention));
  }

  const reached = new Set<Complexity>();
  const byName = grouped(units, (unit) => [unit.name]);
  const visit = (unit: Unit): void => {
    const { definition, owner, name } = unit;
    if (reached.has(definition) || (owner && !reached.has(owner.definition))) return;
    if (!mentioned.has(name) && !(owner && /^__\w+__$|^visit_/.test(name))) return;
    reached.add(definition);
    mention(unit.code);
    unit.members.forEach(visit);
  };
  // A set's iterator also gives what is added on the way.
  for (const name of mentioned) byName.get(name)?.forEach(visit);

  const tests = layout.tests.flatMap((path) => files.get(path) ?? []);
  const byImport = grouped(tests, ({ imports }) => [...imports]);
  const importers = new Map([...byImport].map(([path, users]) => [path, users.map((user) => user.path)]));
  return { reached, importers, loaded };
}

interface Unit {
  readonly definition: Complexity;
  readonly name: string;
  readonly owner: Unit | undefined;
  readonly members: Unit[];
  code: string;
}

/** Gives each definition its own lines. What remains runs on import, so it is mentioned at once. */
function split(code: string, definitions: readonly Complexity[], mention: (code: string) => void): Unit[] {
  mention(code.match(/^\s*>>> .*/gm)?.join('\n') ?? '');
  // Importing or defining a name is not using it.
  const lines = code
    .replace(IMPORT, (statement) => (/\bas\b/.test(statement) ? statement : statement.replace(/.+/g, '')))
    .replace(/\b(?:def|class)[ \t]+[^\s(:]+/g, '')
    .split('\n');
  const units: Unit[] = [];
  for (const definition of definitions) {
    if (definition.local) continue;
    let owner = units.at(-1);
    while (owner && owner.definition.lastLine < definition.line) owner = owner.owner;
    const unit = { definition, name: definition.name.split('::').at(-1)!, owner, members: [], code: '' };
    owner?.members.push(unit);
    units.push(unit);
  }
  for (const unit of units.toReversed()) {
    const { line, lastLine } = unit.definition;
    unit.code = lines.slice(line - 1, lastLine).join('\n');
    lines.fill('', line - 1, lastLine);
  }
  mention(lines.join('\n'));
  return units;
}
