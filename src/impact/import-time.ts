import { flatten } from '../python/align.ts';
import { definedName, type Statement } from '../python/outline.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { outlineOf } from '../python/outline-cache.ts';
import { boundBy } from './bindings.ts';
import { bodyLinesOf, linesOf, nameOf, type ImportTimeEdit } from './edits.ts';
import { importsOf, isImport, isPlainClass, isQuiet, looksUpNames, reachOf, type Reach } from './effects.ts';
import { isInFunction, mentionsOf, sitesIn, type Site } from './mentions.ts';
import type { Spread } from './spread.ts';
import { isConftest } from './suite.ts';
import { ALL_LINES } from './traces.ts';

/** Names that Python or pytest looks up in a module, so that no line of the project mentions them. */
const IMPLICIT =
  /^(?:__(?:all|getattr|dir|path|test|slots)__|pytest\w+|collect_ignore\w*|load_tests|(?:set|tear)_?(?:up|down)\w*)$/i;
const NAMESPACE_READERS = new Set(['globals', 'locals', 'vars', 'dir', 'eval', 'exec', 'modules']);

/**
 * Follows a change to code that runs at import. One that only binds a name reaches the lines that use the
 * name. Any other reaches every test that imports the module.
 */
export class ImportTime {
  private readonly followed = new Set<string>();

  constructor(private readonly spread: Spread) {}

  follow(old: SourceFile, now: SourceFile, edit: ImportTimeEdit): void {
    const { spread } = this;
    const { project } = spread;
    const { before, after, scope, guard } = edit;
    // Nothing under `if TYPE_CHECKING:` or `if __name__ == "__main__":` ran.
    const isTraceable = guard?.body.some(({ keyword }) => keyword !== 'pass');
    if (guard && isTraceable && !project.traces.ran(old.path, bodyLinesOf(guard))) return;

    const statement = (before ?? after)!;
    const names = flatten([statement]).flatMap(boundBy);
    const label = [nameOf(scope), names[0] ?? ''].filter(Boolean).join('::');
    const cause =
      label === '' || isImport(statement) ? `${old.path}:${statement.on.first}` : `${old.path}::${label}`;
    const site = { file: old, scope, statement };
    const isRebound = flatten(scope.at(-1)?.body ?? outlineOf(old).body).some(
      (other) => other !== before && boundBy(other).some((name) => names.includes(name)),
    );
    if (this.isTest(site)) {
      if (edit.moved && !isRebound) return;
      spread.toTests(old.path, [...scope, statement], 'edited', before && after ? 'was edited' : 'is new');
      if (before) spread.toCallers(old, [...scope, before], 'runs', cause);
      // Another test may call it, or inherit from it.
      if (statement.keyword === 'class') this.toUsers(site, names[0]!, cause, true);
      return;
    }
    const reaches = [before && this.reachIn(old, before), after && this.reachIn(now, after)];
    const isRepeated = guard !== undefined && /^(?:for|while|with)$/.test(guard.keyword);
    const isWide = isRepeated || (before !== undefined && this.dropsModule(old, now, before));
    if (this.widens(site, isWide ? [...reaches, 'module'] : reaches, cause)) return;

    const isTestModule = project.suite.isTestModule(old.path);
    if (isTestModule && definedName(statement) && project.suite.hasOwnNames())
      spread.toImporters(old.path, cause);
    if (after && (looksUpNames(after) || (isImport(after) && !isQuiet(now, after))))
      spread.unproven.set(old.path, cause);
    if (edit.moved && !isRebound) {
      // It means what it did, unless something that runs at import now comes before it.
      for (const use of mentionsOf(project.traces, {
        name: names[0]!,
        home: old.path,
        withAnnotations: true,
      })) {
        const isEarly =
          use.file.path === old.path && project.traces.ranOutside(old.path, linesOf(use.statement));
        if (isEarly && use.statement !== before) spread.toImporters(old.path, cause);
      }
      return;
    }
    if (before && definedName(before)) spread.toCallers(old, [...scope, before], 'runs', cause);
    // `from a import b` becoming `from a import b, c` leaves `b` as it was.
    const [was, is] = [old, now].map((file) => bindingsOf(file, scope, statement));
    for (const name of new Set([...names, ...(after ? boundBy(after) : [])])) {
      const isSame = isImport(statement) && was!(name).length === 1 && was!(name).join() === is!(name).join();
      if (!isSame) this.rebind(site, name, cause, is!(name).length === 0);
      else if (this.isUsedAtImport(old, name)) spread.unproven.set(old.path, cause);
    }
  }

  /** A test function, or a class of tests. */
  private isTest({ file, scope, statement }: Site): boolean {
    const name = definedName(statement) ?? '';
    const isFixture = statement.decorators.some(({ tokens }) => tokens.includes('fixture'));
    const { suite } = this.spread.project;
    if (isFixture || isConftest(file.path)) return false;
    if (statement.keyword === 'class') return name.startsWith('Test') && suite.isTestModule(file.path);
    if (!name.startsWith('test')) return false;
    if (suite.isTestModule(file.path)) return true;
    const heirs =
      scope.length > 0 ? this.spread.project.heirsOf({ path: file.path, name: nameOf(scope) }) : [];
    return heirs.some((heir) => suite.within(`${heir.path}::${heir.name}`).length > 0);
  }

  /** Whether a module is no longer imported. It may have been there for what its import does. */
  private dropsModule(old: SourceFile, now: SourceFile, statement: Statement): boolean {
    if (!isImport(statement) || isQuiet(old, statement)) return false;
    return importsOf(old, statement).some((entry) => {
      const isSubmodule = this.spread.project.modules.filesNamed(old.path, entry).length > 0;
      return !now.structure.imports.some(
        ({ module, name }) => module === entry.module && (!isSubmodule || name === entry.name),
      );
    });
  }

  private reachIn(file: SourceFile, statement: Statement): Reach {
    const { project } = this.spread;
    const reach = reachOf(statement, file, project);
    // If a test module's import fails, any one of its tests shows it.
    const isOwnImport =
      isImport(statement) && !statement.tokens.includes('*') && project.suite.isTestModule(file.path);
    return isOwnImport && !statement.tokens.includes('__future__') ? 'names' : reach;
  }

  /** Selects all that a statement can reach, if that is more than its names' users. */
  private widens({ file, scope }: Site, reaches: readonly (Reach | undefined)[], cause: string): boolean {
    const { spread } = this;
    // What ran only in a subprocess ends with it.
    if (reaches.includes('process') && spread.project.traces.ranOutside(file.path, ALL_LINES)) {
      spread.selection.addEverything(
        `${cause} changed, and what ${file.path} does at import may affect any test`,
      );
      return true;
    }
    const { suite } = spread.project;
    const isWide =
      reaches.includes('module') ||
      isConftest(file.path) ||
      scope.some((each) => !isPlainClass(each, spread.project)) ||
      (scope.length > 0 && suite.within(`${file.path}::${nameOf(scope)}`).length > 0);
    if (isWide) spread.toImporters(file.path, cause);
    return isWide;
  }

  private isUsedAtImport(file: SourceFile, name: string): boolean {
    const uses = mentionsOf(this.spread.project.traces, { name, home: file.path, withAnnotations: true });
    return uses.some((use) => use.file === file && !isInFunction(use) && !isImport(use.statement));
  }

  /** A name of a module or class has another value, is new, or is gone. */
  private rebind(site: Site, name: string, cause: string, isGone: boolean): void {
    const { file, scope } = site;
    const { spread } = this;
    if (IMPLICIT.test(name)) return spread.toImporters(file.path, cause);
    const owner = scope.at(-1);
    // Every class has these, so their name says nothing of this one.
    if (!owner || !/^__(?:init|new)__$/.test(name)) this.toUsers(site, name, cause, isGone);
    if (!owner) return this.toReflection(file, name, cause);
    // Whoever holds an object may reach its members without naming them: by an operator, `getattr` or a library.
    const isOldMethod =
      site.statement.keyword === 'def' && !isGone && !name.startsWith('__') && this.isRecorded(site);
    if (isOldMethod) return;
    spread.toCallers(file, scope, 'uses', cause);
    this.rebind({ file, scope: scope.slice(0, -1), statement: owner }, definedName(owner)!, cause, false);
  }

  private isRecorded({ file, scope, statement }: Site): boolean {
    return flatten(scope.at(-1)?.body ?? outlineOf(file).body).includes(statement);
  }

  private toUsers({ file, scope }: Site, name: string, cause: string, isGone: boolean): void {
    const { project, selection } = this.spread;
    const home = scope.length === 0 ? file.path : undefined;
    const key = `${home} ${name} ${isGone}`;
    if (this.followed.has(key) || selection.everything) return;
    this.followed.add(key);
    this.spread.toDoctestsNaming(name, cause);
    for (const use of mentionsOf(project.traces, { name, home, withAnnotations: isGone })) {
      const isForeign = home !== undefined && use.file.path !== home;
      if (isForeign && !project.modules.dependents(home).has(use.file.path)) continue;
      if (!isImport(use.statement)) this.toUse(use, cause, isGone && home !== undefined);
      else if (isForeign && this.takes(use, name, home)) this.toImport(use, name, cause, isGone);
    }
  }

  /** Whether an import may take the name from `home`, rather than from a module that has nothing to do with it. */
  private takes({ file, statement }: Site, name: string, home: string): boolean {
    const { modules } = this.spread.project;
    return importsOf(file, statement).some(
      (each) =>
        each.name === name &&
        modules
          .filesNamed(file.path, { module: each.module })
          .some((path) => modules.dependents(home).has(path)),
    );
  }

  private toImport(use: Site, name: string, cause: string, isGone: boolean): void {
    if (isInFunction(use) || isGone) return this.toUse(use, cause, isGone);
    for (const { name: taken, alias } of importsOf(use.file, use.statement)) {
      if (taken === name) this.rebind(use, alias ?? name, cause, false);
    }
  }

  /** A statement reads something that differs. With `fails`, the read itself may raise. */
  private toUse(use: Site, cause: string, fails: boolean): void {
    const { spread } = this;
    const { file, scope, statement } = use;
    const lines = [statement.decorators[0]?.on.first ?? statement.on.first, statement.on.last] as const;
    if (!spread.project.traces.ran(file.path, lines)) return;
    // With every recorded test chosen, only new cases are left to find.
    if (spread.selection.isFull()) return spread.toImporters(file.path, cause);
    if (isInFunction(use)) {
      const inner = scope.findLastIndex(({ keyword }) => keyword === 'def');
      return spread.toRunners(file, scope.slice(0, inner + 1), lines, 'uses', cause);
    }
    if (this.isTest(use) && !fails)
      return spread.toTests(file.path, [...scope, statement], 'uses', `uses ${cause}`);
    if (this.widens(use, [this.reachIn(file, statement), fails ? 'module' : 'names'], cause)) return;
    if (statement.tokens.includes('.')) spread.unproven.set(file.path, cause);
    if (definedName(statement)) spread.toCallers(file, [...scope, statement], 'uses', cause);
    for (const name of boundBy(statement)) this.rebind(use, name, cause, false);
  }

  /** Code that takes a module as a whole may find any of its names. */
  private toReflection(home: SourceFile, name: string, cause: string): void {
    const { traces, modules } = this.spread.project;
    if (this.followed.has(home.path) || !traces.ran(home.path, ALL_LINES)) return;
    this.followed.add(home.path);
    const readsNamespace = ({ tokens }: Statement): boolean =>
      tokens.some((token, i) => NAMESPACE_READERS.has(token) && looksAround(tokens, i));
    for (const use of sitesIn(home, readsNamespace)) this.toUse(use, cause, false);

    for (const path of modules.dependents(home.path)) {
      const file = traces.source(path);
      if (!file || file === home || !traces.ran(path, ALL_LINES)) continue;
      const words = new Set<string>();
      for (const each of file.structure.imports) {
        if (!modules.filesNamed(path, each).includes(home.path)) continue;
        if (each.name === '*') this.toReflection(file, name, cause);
        else words.add(each.alias ?? each.name ?? each.module.split('.').at(-1)!);
      }
      const bare = new RegExp(
        String.raw`(?<!import |from |as )\b(?:${[...words].join('|')})(?:\s*[,)\]}\n]|\.__dict__)`,
      );
      if (words.size === 0 || !bare.test(file.text)) continue;
      const takesModule = (statement: Statement): boolean =>
        !isImport(statement) &&
        [...statement.decorators, statement].some(({ tokens }) =>
          tokens.some(
            (token, i) => words.has(token) && (tokens[i + 1] !== '.' || tokens[i + 2] === '__dict__'),
          ),
        );
      for (const use of sitesIn(file, takesModule)) this.toUse(use, cause, false);
    }
  }
}

function looksAround(tokens: readonly string[], i: number): boolean {
  if (tokens[i] === 'modules') return tokens.includes('__name__');
  if (tokens[i + 1] !== '(' || tokens[i - 1] === '.' || tokens[i - 1] === 'def') return false;
  return tokens[i + 2] === ')' || tokens[i] === 'eval' || tokens[i] === 'exec';
}

/** For each name, where the same scope of this version gets it from. */
function bindingsOf(
  file: SourceFile,
  scope: readonly Statement[],
  like: Statement,
): (name: string) => string[] {
  let body = outlineOf(file).body;
  for (const outer of scope)
    body = flatten(body).findLast((each) => definedName(each) === definedName(outer))?.body ?? [];
  return (name) =>
    flatten(body)
      .filter((each) => boundBy(each).includes(name))
      .map((each) => {
        if (!isImport(each) || !isImport(like)) return `${each.on.first}`;
        const entries = file.structure.imports.filter(
          (entry) =>
            entry.line === each.on.first &&
            (entry.alias ?? entry.name ?? entry.module.split('.')[0]) === name,
        );
        return `${each.on.indent} ${entries.map(({ module, name: taken }) => `${module} ${taken}`).join()}`;
      });
}
