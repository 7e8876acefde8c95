import type { LineRange } from '../../attribution/lines.ts';
import { isString } from '../../python/lines.ts';
import { perVersion } from '../../python/per-version.ts';
import { definedName, type Statement } from '../../python/outline.ts';
import { closerOf, splitOutside } from '../../python/tokens.ts';
import { bodyLinesOf, nameOf } from '../syntax/edits.ts';
import { LibraryEffects } from './effects.ts';
import {
  factOf,
  INSPECTIONS,
  lastNameOf,
  pathOf,
  type Fact,
  type ImportDifference,
  type Inspected,
} from './import-snapshot.ts';
import { isInFunction, sitesIn, type Site } from '../syntax/mentions.ts';
import type { RecordedProject } from '../recorded/project.ts';
import { References, type Reference } from './references.ts';
import { ALL_LINES, append } from '../recorded/traces.ts';

/** These take an attribute's name as their second argument. */
const BY_NAME = ['getattr', 'hasattr'];
const ALL_ATTRIBUTES = [
  'dir',
  'vars',
  '__dict__',
  'getmembers',
  'attrgetter',
  'methodcaller',
  'getattr_static',
];
const IMPORTS_BY_NAME = ['import_module', '__import__', 'importorskip', 'resolve_name', 'getmodule'];

/** A file's functions and classes, by names such as `pkg/cart.py::Cart::total`. */
export const definitionsOf = perVersion((file) => {
  const index = new Map<string, Statement[]>();
  for (const { scope, statement } of sitesIn(file, (each) => definedName(each) !== undefined))
    append(index, `${file.path}::${nameOf([...scope, statement])}`, statement);
  return index;
});

/** From its first decorator to the end of its header. */
export const linesOfSite = ({ statement }: Site): LineRange => [
  statement.decorators[0]?.on.first ?? statement.on.first,
  statement.on.last,
];

/** The arguments of the call that a reference starts. */
export function argumentsOf({ tokens, at }: Reference): string[][] | undefined {
  return tokens[at + 1] === '('
    ? splitOutside(tokens.slice(at + 2, closerOf(tokens, at + 1)), ',')
    : undefined;
}

const isLiteral = (tokens: readonly string[] = []): boolean =>
  tokens.length === 1 && isString(tokens[0]!) && /^['"]/.test(tokens[0]!);

/** The recorded project, together with what importing it showed. */
export class ImportedProject {
  readonly references: References;
  readonly effects: LibraryEffects;
  readonly hooked: ReadonlySet<string>;
  private readonly holdings = new Map<string, number[]>();
  private readonly libraryWords: ReadonlySet<string>;
  private readonly librarySubclasses: ReadonlySet<string>;
  private readonly lazy: ReadonlySet<string>;
  private lookups?: Reference[];
  private readonly libraryUsers = new Map<Inspected | undefined, number[]>();

  constructor(
    readonly project: RecordedProject,
    readonly difference: ImportDifference,
  ) {
    const { before, after } = difference;
    this.references = new References(project, before);
    this.effects = new LibraryEffects(difference);
    this.hooked = new Set(before.hooked);
    this.libraryWords = new Set([...before.libraryWords, ...after.libraryWords]);
    this.librarySubclasses = new Set(before.librarySubclasses);
    this.lazy = new Set(before.lazyModules);
    before.holdings.forEach((keys, index) => keys.forEach((key) => append(this.holdings, key, index)));
  }

  /** The facts whose value reaches a class, function or module. Groups of them in `seen` are left out. */
  holdersOf(key: string, seen = new Set<number>()): Fact[] {
    return (this.holdings.get(key) ?? [])
      .filter((index) => !seen.has(index) && seen.add(index))
      .flatMap((index) => this.difference.holders[index]!.map(factOf));
  }

  definitions(subject: string): readonly Statement[] {
    const file = this.project.traces.source(pathOf(subject));
    return (file && definitionsOf(file).get(subject)) ?? [];
  }

  /** The bodies of a function, or of all methods of a class. */
  bodies(subject: string): LineRange[] {
    const within = (statement: Statement): LineRange[] =>
      statement.keyword === 'def'
        ? [bodyLinesOf(statement)]
        : [...statement.body, ...statement.clauses].flatMap(within);
    return this.definitions(subject).flatMap(within);
  }

  /** Whether Python or a library may look up this member, so that no line of the project needs to name it. */
  isLookedUpOutside(owner: string, member: string): boolean {
    return /^__\w+__$/.test(member) || this.libraryWords.has(member) || this.librarySubclasses.has(owner);
  }

  /** Says who reads a module without an import statement of the project, if anyone does. */
  outsideReaderOf(path: string): string | undefined {
    const { before, after } = this.difference;
    const library = before.loaders[path] ?? after.loaders[path];
    if (library) return `${library} loads and reads ${path} by itself`;
    const isUnexplained = this.lazy.has(path) && !this.project.modules.isImported(path);
    return isUnexplained ? `no import statement says who loads ${path}` : undefined;
  }

  /** The places that look up attributes by a computed name, or list them. */
  attributeLookups(): readonly Reference[] {
    const { references } = this;
    return (this.lookups ??= [
      ...BY_NAME.flatMap((word) => references.toWord(word)).filter(
        (use) => !isLiteral(argumentsOf(use)?.[1]),
      ),
      ...ALL_ATTRIBUTES.flatMap((word) => references.toWord(word)).filter(
        (use) => argumentsOf(use) !== undefined || use.tokens[use.at] === '__dict__',
      ),
    ].filter(({ isQuoted }) => !isQuoted));
  }

  /** The places that ask for a docstring or for annotations. `self.signature` is the project's own method. */
  inspections(kind: Inspected): Reference[] {
    return INSPECTIONS[kind]
      .flatMap((word) => this.references.toWord(word))
      .filter(({ tokens, at }) => tokens.slice(at - 2, at + 1).join('') !== 'self.signature');
  }

  /** The places that may get hold of any module. */
  moduleLookups(): Reference[] {
    const { references } = this;
    const calls = IMPORTS_BY_NAME.flatMap((word) => references.toWord(word)).filter((use) => {
      const given = argumentsOf(use);
      return given && (!isLiteral(given[0]) || /^['"]\./.test(given[0]![0]!));
    });
    const tables = references
      .toWord('modules')
      .filter(({ tokens, at }) => tokens[at - 2] === 'sys' && /^[[.]$/.test(tokens[at + 1] ?? ''));
    return [...calls, ...tables].filter(isInFunction);
  }

  testsAt(sites: readonly Site[]): number[] {
    return sites.flatMap((site) => [...this.project.traces.testsRunning(site.file.path, linesOfSite(site))]);
  }

  /** The tests that may hand the project's objects to a third-party library, which can read any part of them, or this one. */
  testsUsingLibraries(part?: Inspected): readonly number[] {
    if (!this.libraryUsers.has(part)) this.libraryUsers.set(part, this.findLibraryUsers(part));
    return this.libraryUsers.get(part)!;
  }

  private findLibraryUsers(part: Inspected | undefined): number[] {
    const { traces, suite } = this.project;
    const { loaders, libraryObjects, notInspecting } = this.difference.before;
    if (Object.keys(loaders).length > 0) return [...suite.ids.keys()];
    const mayRead = (module: string): boolean =>
      this.effects.isThirdParty(module) && !(part && notInspecting[part].includes(module.split('.')[0]!));
    const files = traces
      .files()
      .filter(({ path, structure }) =>
        structure.imports.some(({ module, line }) => mayRead(module) && traces.ran(path, [line, line])),
      );
    const objects = libraryObjects.flatMap((name) =>
      this.references.toVariable(pathOf(name), lastNameOf(name)),
    );
    return [
      ...files.flatMap(({ path }) => [...traces.testsRunning(path, ALL_LINES)]),
      ...this.testsAt(objects),
    ];
  }
}
