import type { Complexity } from '../../analyze/complexity.ts';
import { grouped } from '../../grouped.ts';
import type { Layout } from '../../python/modules/layout.ts';

// A guess at what tests run, from names alone: a definition counts as reached when a test, or something
// reached, mentions its name in a file that imports its module, directly or not.

const STRING_OR_COMMENT =
  /#.*|"""[^"\\]*(?:(?:\\[^]|"(?!""))[^"\\]*)*"""|'''[^'\\]*(?:(?:\\[^]|'(?!''))[^'\\]*)*'''|"[^"\\\n]*(?:\\[^][^"\\\n]*)*"|'[^'\\\n]*(?:\\[^][^'\\\n]*)*'/g;
const NAME = /[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*/g;
/** `getattr(self, f"parse_{kind}")` may call any name that starts with `parse_`. */
const COMPUTED_NAME = /\bgetattr\([^,()]+,\s*f?["'](\w+)/g;
const IMPORT = /^[ \t]*(?:from[ \t]+(\S+)[ \t]+)?import\b[ \t]*(\([^)]*\)|(?:.*\\\n)*.*)/gm;

export interface Module {
  readonly path: string;
  readonly text: string;
  /** Absent for a test file, all of which is taken to run. */
  readonly definitions?: readonly Complexity[];
}

export interface Reach {
  readonly reached: ReadonlySet<Complexity>;
  /** For each module, the test files that import it themselves. */
  readonly importers: ReadonlyMap<string, readonly string[]>;
  readonly loaded: ReadonlySet<string>;
}

/** The text without comments and strings, line for line. An f-string's fields stay, and doctests if they are run. */
function codeOf(text: string, doctests: boolean): string {
  return text.replace(STRING_OR_COMMENT, (piece, at: number) => {
    if (!piece.includes('\n'))
      return text[at - 1] === 'f' ? ` ${piece.match(/\{[^{}]+\}/g)?.join('') ?? ''}` : '';
    if (!doctests || !piece.includes('>>>')) return piece.replace(/[^\n]+/g, '');
    return piece.replace(/.+/g, (line) => (/^\s*(>>>|\.\.\.) /.test(line) ? line : ''));
  });
}

/** The dotted names that a file imports; `from a import b` gives `a` and `a.b`. */
function importsIn(code: string): string[] {
  return [...code.matchAll(IMPORT)].flatMap(([, from, list]) => {
    const names = list!.split(',').flatMap((item) => /[^\s()\\*;]+/.exec(item)?.[0] ?? []);
    return from ? [from, ...names.map((name) => from.replace(/[^.]$/, '$&.') + name)] : names;
  });
}

interface File extends Module {
  readonly index: number;
  readonly code: string;
  readonly imports: ReadonlySet<string>;
}

export function estimateReach(modules: readonly Module[], layout: Layout, doctests: boolean): Reach {
  const files = modules.map((module, index): File => {
    const code = codeOf(module.text, doctests);
    const imports = importsIn(code).flatMap((name) => layout.resolve(name, module.path));
    return { ...module, index, code, imports: new Set(imports) };
  });
  const graph = new ImportGraph(files);
  const loaded = graph.loadedBy(
    files.filter((file) => !file.definitions || (doctests && file.code.includes('>>>'))),
  );
  const parts = loaded.map((file) => ({ file, ...split(file) }));
  const waiting = grouped(
    parts.flatMap(({ units }) => units),
    (unit) => [unit.name],
  );

  const reached = new Set<Complexity>();
  const running = parts.map(({ file, rest }) => ({ file, code: rest }));
  const visit = (unit: Unit): void => {
    const { definition, owner } = unit;
    if (!unit.isNamed || reached.has(definition) || (owner && !reached.has(owner.definition))) return;
    reached.add(definition);
    running.push(unit);
    unit.members.forEach(visit);
  };
  // An array's iterator also gives what is added on the way.
  for (const { file, code } of running) {
    for (const name of new Set(code.match(NAME))) {
      for (const unit of waiting.get(name) ?? []) {
        // A base class may call a subclass's methods without importing the subclass.
        unit.isNamed ||=
          graph.sees(file, unit.file) || (unit.owner !== undefined && graph.sees(unit.file, file));
        visit(unit);
      }
    }
  }

  const isTest = new Set(layout.tests);
  const byImport = grouped(
    files.filter(({ path }) => isTest.has(path)),
    ({ imports }) => [...imports],
  );
  const importers = new Map([...byImport].map(([path, users]) => [path, users.map((user) => user.path)]));
  return { reached, importers, loaded: new Set(loaded.map(({ path }) => path)) };
}

class ImportGraph {
  readonly #byPath: ReadonlyMap<string, File>;
  readonly #edges: readonly number[][];
  readonly #closures: Uint8Array[] = [];

  constructor(files: readonly File[]) {
    this.#byPath = new Map(files.map((file) => [file.path, file]));
    this.#edges = files.map((file) => this.#imported(file).map(({ index }) => index));
  }

  /** All that importing these files loads, the packages around each included. */
  loadedBy(files: readonly File[]): File[] {
    const loaded = new Set(files);
    for (const file of loaded) {
      for (const next of [...this.#imported(file), ...this.#above(file, '__init__.py')]) loaded.add(next);
    }
    return [...loaded];
  }

  sees(from: File, to: File): boolean {
    if (from === to || from.imports.has(to.path)) return true;
    let seen = this.#closures[from.index];
    if (!seen) {
      seen = this.#closures[from.index] = new Uint8Array(this.#edges.length);
      const queue = [from.index];
      for (const index of queue) {
        for (const next of this.#edges[index]!) {
          if (!seen[next]) queue.push(next);
          seen[next] = 1;
        }
      }
    }
    return seen[to.index] === 1;
  }

  /** Fixtures hand a test what its conftest.py imports. */
  #imported(file: File): File[] {
    const own = [...file.imports].flatMap((path) => this.#byPath.get(path) ?? []);
    return file.definitions ? own : [...own, ...this.#above(file, 'conftest.py')];
  }

  #above({ path }: File, name: string): File[] {
    const folders = ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1))];
    return folders.flatMap((folder) => this.#byPath.get(folder + name) ?? []);
  }
}

interface Unit {
  readonly file: File;
  readonly definition: Complexity;
  readonly name: string;
  readonly owner: Unit | undefined;
  readonly members: Unit[];
  code: string;
  isNamed: boolean;
}

/** Gives each definition its own lines. The rest runs on import. */
function split(file: File): { units: Unit[]; rest: string } {
  const { code, definitions } = file;
  if (!definitions) return { units: [], rest: code };
  // Importing or defining a name is not using it.
  const lines = code
    .replace(IMPORT, (statement) => (/\bas\b/.test(statement) ? statement : statement.replace(/.+/g, '')))
    .replace(/\b(?:def|class)[ \t]+[^\s(:]+/g, '')
    .split('\n');
  const prefixes = ['visit_', ...Array.from(file.text.matchAll(COMPUTED_NAME), ([, prefix]) => prefix!)];
  const units: Unit[] = [];
  for (const definition of definitions) {
    if (definition.local) continue;
    let owner = units.at(-1);
    while (owner && owner.definition.lastLine < definition.line) owner = owner.owner;
    const name = definition.name.split('::').at(-1)!;
    // Python itself calls the special names.
    const isNamed =
      /^__\w+__$/.test(name) || (owner !== undefined && prefixes.some((prefix) => name.startsWith(prefix)));
    const unit = { file, definition, name, owner, members: [], code: '', isNamed };
    owner?.members.push(unit);
    units.push(unit);
  }
  for (const unit of units.toReversed()) {
    const { line, lastLine } = unit.definition;
    unit.code = lines.slice(line - 1, lastLine).join('\n');
    lines.fill('', line - 1, lastLine);
  }
  return { units, rest: [...lines, ...(code.match(/^[ \t]*>>> .*/gm) ?? [])].join('\n') };
}
