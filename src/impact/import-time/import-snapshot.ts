/** The words by which code asks for a docstring or for annotations. */
export const INSPECTIONS = {
  doc: [
    '__doc__',
    'getdoc',
    'doctest',
    'testmod',
    'DocTestSuite',
    'DocTestFinder',
    'pydoc',
    'onecmd',
    'cmdloop',
  ],
  annotations: [
    ...['__annotations__', 'get_type_hints', 'get_annotations', 'signature', 'getfullargspec'],
    ...['singledispatch', 'dataclass', 'pydoc'],
  ],
};
export type Inspected = keyof typeof INSPECTIONS;

/** What importing one version left behind. `whotests_imports/snapshot.py` lists the keys of facts. */
export interface ImportSnapshot extends ImportedState {
  /** Each fact's digest, and its index in `holdings`. */
  readonly facts: Readonly<Record<string, readonly [digest: string, holding: number]>>;
  readonly libraryModules: readonly string[];
}

interface ImportedState {
  /** Sets of keys: the project's classes, functions and modules that a value reaches. */
  readonly holdings: readonly (readonly string[])[];
  /** The import name of each file that was imported. */
  readonly modules: Readonly<Record<string, string>>;
  /** The files that collection did not import, and that were imported afterwards. */
  readonly lazyModules: readonly string[];
  /** For a name whose value is a module of the project, that module's file. */
  readonly aliases: Readonly<Record<string, string>>;
  /** For a file that a library asked for, that library. */
  readonly loaders: Readonly<Record<string, string>>;
  /** For a data file, the project's files whose code read it. An empty path is a library, or no import. */
  readonly readers: Readonly<Record<string, readonly string[]>>;
  /** The lines of edited files that ran. */
  readonly lines: Readonly<Record<string, readonly number[]>>;
  /** The functions that ran for a pytest hook. */
  readonly hooked: readonly string[];
  /** The test functions that have parameter cases. */
  readonly withCases: readonly string[];
  /** By file or class, why it could not be imported or collected. */
  readonly errors: Readonly<Record<string, string>>;
  readonly standardLibrary: readonly string[];
  /** Names whose value is an instance of a library's class. */
  readonly libraryObjects: readonly string[];
  /** Classes that extend a library's class, and their own bases. */
  readonly librarySubclasses: readonly string[];
  /** The names of members that some library's code spells out. */
  readonly libraryWords: readonly string[];
  /** The libraries whose code has no way to ask for a docstring, and for annotations. */
  readonly notInspecting: Readonly<Record<Inspected, readonly string[]>>;
}

export interface Fact {
  readonly kind: string;
  /** `pkg/cart.py::Cart::total` */
  readonly subject: string;
}

export interface ChangedFact extends Fact {
  readonly change: 'changed' | 'added' | 'removed' | 'unreadable';
}

/** Plain data, without any digest of a value, so that it can be stored. */
export interface ImportDifference {
  readonly changed: readonly ChangedFact[];
  readonly before: ImportedState;
  readonly after: Pick<
    ImportedState,
    'modules' | 'lines' | 'errors' | 'loaders' | 'libraryWords' | 'withCases'
  >;
  /** The keys of the recorded version's facts, by their index in `before.holdings`. */
  readonly holders: readonly (readonly string[])[];
  /** Library modules that only the recorded version imports. */
  readonly dropped: readonly string[];
  /** For each module that has a `__getattr__` in either version, the names that both bind without it. */
  readonly boundNames: Readonly<Record<string, readonly string[]>>;
}

export function factOf(key: string): Fact {
  const space = key.indexOf(' ');
  return { kind: key.slice(0, space), subject: key.slice(space + 1) };
}

export const pathOf = (subject: string): string => subject.split('::', 1)[0]!;
export const ownerOf = (subject: string): string => subject.slice(0, subject.lastIndexOf('::'));
export const lastNameOf = (subject: string): string => subject.slice(subject.lastIndexOf('::') + 2);

export function differenceOf(old: ImportSnapshot, now: ImportSnapshot): ImportDifference {
  const { facts, libraryModules, ...before } = old;
  const changed: ChangedFact[] = [];
  for (const key of new Set([...Object.keys(facts), ...Object.keys(now.facts)])) {
    const [was, is] = [facts[key]?.[0], now.facts[key]?.[0]];
    if (was === is) continue;
    const fact = factOf(key);
    const change = was === undefined ? 'added' : is === undefined ? 'removed' : 'changed';
    const owner = `class ${ownerOf(fact.subject)}`;
    // What comes or goes with its definition is told by the definition's own name. A new test has no user yet.
    const isImplied =
      /^(?:setting|doc|annotations)$/.test(fact.kind) || owner in facts !== owner in now.facts;
    if (change === 'changed' || fact.kind === 'tests' || !isImplied) changed.push({ ...fact, change });
  }

  // A value that cannot be read counts as changed wherever an edit can have reached it.
  const reached = new Set([...Object.keys(old.lines), ...changed.map(({ subject }) => pathOf(subject))]);
  const isOpaque = old.holdings.map((keys) => keys.includes('opaque'));
  const holders = old.holdings.map((): string[] => []);
  for (const [key, [digest, holding]] of Object.entries(facts)) {
    if (old.holdings[holding]!.length > 0) holders[holding]!.push(key);
    const fact = factOf(key);
    if (isOpaque[holding] && digest === now.facts[key]?.[0] && reached.has(pathOf(fact.subject)))
      changed.push({ ...fact, change: 'unreadable' });
  }
  const { modules, lines, errors, loaders, libraryWords, withCases } = now;
  const kept = new Set(now.libraryModules);
  const dropped = libraryModules.filter((name) => !kept.has(name));
  const after = { modules, lines, errors, loaders, libraryWords, withCases };
  return { changed, before, after, holders, dropped, boundNames: boundNamesOf(old, now) };
}

function boundNamesOf(old: ImportSnapshot, now: ImportSnapshot): ImportDifference['boundNames'] {
  const paths = Object.keys(old.modules).filter((path) =>
    [old, now].some(({ facts }) => `name ${path}::__getattr__` in facts),
  );
  const names = new Map(paths.map((path): [string, string[]] => [path, []]));
  for (const key of paths.length > 0 ? Object.keys(old.facts) : []) {
    const { kind, subject } = factOf(key);
    if (kind !== 'name' || !names.has(ownerOf(subject)) || !(key in now.facts)) continue;
    // Tests may have loaded such a submodule through `__getattr__`.
    if (!old.lazyModules.includes(old.aliases[subject]!))
      names.get(ownerOf(subject))!.push(lastNameOf(subject));
  }
  return Object.fromEntries(names);
}

/** The snapshots of two pytest roots as one. A file that both import has the facts of both. */
export function joinSnapshots(a: ImportSnapshot, b: ImportSnapshot): ImportSnapshot {
  const holdings = [...a.holdings, ...b.holdings];
  const facts = { ...a.facts };
  for (const [key, [digest, holding]] of Object.entries(b.facts)) {
    const known = facts[key];
    facts[key] = known
      ? [known[0] + digest, holdings.push([...holdings[known[1]]!, ...b.holdings[holding]!]) - 1]
      : [digest, a.holdings.length + holding];
  }
  // Two roots may have different versions of a library.
  const notInspecting = { doc: [], annotations: [] };
  return { ...joined(a, b), facts, holdings, notInspecting };
}

/** Concatenates lists, and joins objects key by key. */
function joined<T>(a: T, b: T): T {
  if (Array.isArray(a) && Array.isArray(b)) return a.concat(b) as T;
  if (typeof a !== 'object' || typeof b !== 'object') return a ?? b;
  const keys = Object.keys({ ...a!, ...b! }) as (keyof T)[];
  return Object.fromEntries(keys.map((key) => [key, joined(a![key], b![key])])) as T;
}
