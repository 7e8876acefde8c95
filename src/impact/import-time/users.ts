import { isString } from '../../python/lines.ts';
import { definedName, type Statement } from '../../python/outline.ts';
import { boundBy } from '../syntax/bindings.ts';
import { nameOf } from '../syntax/edits.ts';
import { lastNameOf, ownerOf, pathOf, type Fact } from './import-snapshot.ts';
import { argumentsOf, linesOfSite, type ImportedProject } from './imported-project.ts';
import { isInFunction } from '../syntax/mentions.ts';
import { contentOf, type Reference } from './references.ts';
import { isConftest } from '../recorded/suite.ts';
import type { Reason } from '../selection.ts';
import type { TestSelector } from '../test-selector.ts';

/** What differs. */
export interface Cause {
  /** `pkg/cart.py::LIMIT` */
  readonly subject: string;
  /** Completes "this test…". */
  readonly text: string;
}

/** Names that Python or pytest looks up in a module, so that no line of the project mentions them. */
const IMPLICIT =
  /^(?:__(?:getattr|dir|path)__|pytest_\w+|load_tests|(?:set|tear)_?(?:up|down)(?:_?(?:module|function))?)$/i;

/**
 * Selects the tests that can get hold of a value: those that run a line that names it, or names something that
 * holds it. Each name is followed once, so the work is linear in the size of the project.
 */
export class Users {
  private readonly followed = new Set<string>();
  private readonly seenHolders = new Set<number>();
  /** Chains of holders can be longer than the call stack. */
  private readonly queue: (() => void)[] = [];

  constructor(
    private readonly imported: ImportedProject,
    readonly selector: TestSelector,
  ) {}

  /** A module's variable. With `exceptCalls`, a line that only calls it does not count. */
  ofVariable(subject: string, cause: Cause, exceptCalls = false): void {
    this.once(`variable ${subject} ${exceptCalls}`, () => {
      const { references, project } = this.imported;
      const [path, name] = [pathOf(subject), lastNameOf(subject)];
      for (const use of references.toVariable(path, name))
        if (!exceptCalls || !argumentsOf(use)) this.ofReference(use, cause);
      // A fixture can be asked for by a string anywhere.
      if (this.imported.definitions(subject).some(isFixture))
        for (const use of references.toQuoted(name)) this.ofReference(use, cause);
      this.once(`doctests ${name}`, () => this.selector.addDoctestsNaming(name, cause.subject));
      const isReadByPytest = project.suite.isTestModule(path) || isConftest(path);
      if (name === '__getattr__' && !isReadByPytest) this.ofUnboundNames(path, cause);
      else if (IMPLICIT.test(name)) this.selector.addImporters(path, cause.subject);
      this.ofLibraries(`name ${subject}`, cause);
      // A file of tests has a name for each test and each import, which nothing looks up by a computed name.
      this.ofModule(path, cause, !project.suite.isTestModule(path));
    });
  }

  /** Python calls a module's `__getattr__` only for the names that the module does not bind. */
  private ofUnboundNames(path: string, cause: Cause): void {
    const { references, difference } = this.imported;
    for (const use of references.toNamesBesides(path, new Set(difference.boundNames[path])))
      this.ofReference(use, cause);
    for (const word of references.wordsFor(path)) this.selector.addDoctestsNaming(word, cause.subject);
  }

  /** A class, its subclasses and their instances. */
  ofClass(subject: string, cause: Cause): void {
    this.once(`class ${subject}`, () => {
      this.ofBodies(subject, cause);
      for (const holder of this.imported.holdersOf(`class ${subject}`, this.seenHolders))
        this.ofHolder(holder, cause);
    });
  }

  /** The callers of a function, or of any method of a class. */
  ofBodies(subject: string, cause: Cause): void {
    this.once(`bodies ${subject}`, () => {
      for (const lines of this.imported.bodies(subject))
        this.selector.addRunners(pathOf(subject), lines, reasonOf(cause));
    });
  }

  /** An attribute of any object. */
  ofAttribute(name: string, cause: Cause): void {
    this.once(`attribute ${name}`, () => {
      for (const use of this.imported.references.toAttribute(name)) this.ofReference(use, cause);
      this.selector.addDoctestsNaming(name, cause.subject);
    });
  }

  /** A fact whose value holds something that differs. */
  ofHolder({ kind, subject }: Fact, cause: Cause): void {
    const { project } = this.imported;
    const { selection } = this.selector;
    if (kind === 'tests') selection.add(project.suite.within(subject), reasonOf(cause));
    else if (kind === 'library') selection.addEverything(`${cause.subject} changed, and ${subject} keeps it`);
    else if (kind === 'process')
      selection.addEverything(`${cause.subject} changed, and it is among ${subject}`);
    else if (kind === 'class') this.ofClass(subject, cause);
    else if (kind !== 'name') {
      const isClass = this.imported.definitions(subject).some(({ keyword }) => keyword === 'class');
      if (isClass) this.ofClass(subject, cause);
      else this.ofBodies(subject, cause);
    } else if (ownerOf(subject) === pathOf(subject)) this.ofVariable(subject, cause);
    else this.ofMember(subject, cause);
  }

  private ofMember(subject: string, cause: Cause): void {
    const [owner, member] = [ownerOf(subject), lastNameOf(subject)];
    if (member === '__subclasses__') return this.ofAttribute(member, cause);
    if (this.imported.isLookedUpOutside(owner, member)) return this.ofClass(owner, cause);
    this.ofAttribute(member, cause);
    this.once(`lookups ${owner}`, () => {
      const isOwn = ({ file, tokens }: Reference): boolean =>
        file.path === pathOf(owner) ||
        tokens.some((token) => /^(?:self|cls)$/.test(token) || token === lastNameOf(owner));
      for (const use of this.imported.attributeLookups().filter(isOwn)) this.ofReference(use, cause);
    });
  }

  /** Code that takes a module as a whole may find any of its names. */
  ofModule(path: string, cause: Cause, mayBeLookedUp = true): void {
    const { references, difference, project } = this.imported;
    if (mayBeLookedUp) {
      this.once('module lookups', () =>
        this.imported.moduleLookups().forEach((use) => this.ofReference(use, cause)),
      );
    }
    this.once(`module ${path}`, () => {
      const reader = this.imported.outsideReaderOf(path);
      if (reader) return this.selector.selection.addEverything(`${cause.subject} changed, and ${reader}`);
      const file = project.traces.source(path);
      const own = ['globals', 'vars', 'eval', 'exec', '__name__'].flatMap((word) =>
        file ? references.within(file, word) : [],
      );
      const dotted = difference.before.modules[path] ?? '';
      const quoted = references
        .toWord(dotted.split('.').at(-1)!)
        .filter(
          ({ isQuoted, tokens, at }) =>
            isQuoted && contentOf(tokens[at]!) === dotted && !/^[=!]=$/.test(tokens[at - 1] ?? ''),
        );
      for (const use of [...own.filter(readsOwnModule), ...quoted]) this.ofReference(use, cause);
      for (const holder of this.imported.holdersOf(`module ${path}`))
        if (difference.before.aliases[holder.subject] !== path) this.ofHolder(holder, cause);
      this.ofModuleObject(path, cause);
    });
  }

  /** The lines that pass on a module, or a package that has it as an attribute. */
  private ofModuleObject(path: string, cause: Cause): void {
    this.once(`module object ${path}`, () => {
      const { references, difference } = this.imported;
      const aliases = this.imported
        .holdersOf(`module ${path}`)
        .filter(({ subject }) => difference.before.aliases[subject] === path);
      const uses = aliases.flatMap(({ subject }) =>
        references.toVariable(pathOf(subject), lastNameOf(subject)),
      );
      for (const use of [...uses, ...references.toImportedLocally(path)].filter(passesOn))
        this.ofReference(use, cause);
      for (const { subject } of aliases)
        if (pathOf(subject).endsWith('__init__.py')) this.ofModuleObject(pathOf(subject), cause);
    });
  }

  private ofLibraries(key: string, cause: Cause): void {
    for (const holder of this.imported.holdersOf(key)) this.ofHolder(holder, cause);
  }

  ofReference(use: Reference, cause: Cause): void {
    const { project, effects, hooked } = this.imported;
    const { file, scope, statement } = use;
    const { selection } = this.selector;
    const lines = linesOfSite(use);
    if (!project.traces.ran(file.path, lines)) return;
    this.selector.addRunners(file.path, lines, reasonOf(cause));
    if (!project.traces.ranOutside(file.path, lines)) return;

    const place = `${file.path}:${statement.on.first}`;
    const owner = `${file.path}::${nameOf(scope)}`;
    if (
      hooked.has(owner) ||
      scope.some((each) => definedName(each)!.startsWith('pytest_') && each.keyword === 'def')
    ) {
      if (project.suite.isTestModule(file.path)) return;
      selection.addEverything(`${cause.subject} changed, and a pytest hook uses it at ${place}`);
    } else if (!use.isQuoted && effects.isEffect(file, statement)) {
      selection.addEverything(`${cause.subject} changed, and ${place} hands it to a library at import`);
    } else if (use.isQuoted && !isInFunction(use)) {
      // The string is the same as before, but what it names is not.
      const defined = `${file.path}::${nameOf([...scope, statement])}`;
      if (statement.keyword === 'def') this.ofBodies(defined, cause);
      if (statement.keyword === 'class') this.ofClass(defined, cause);
      else if (scope.length > 0 && statement.keyword !== 'def') this.ofClass(owner, cause);
      else if (scope.length === 0) {
        const changed = statement.keyword === '' ? statement.tokens.slice(0, 1) : [];
        for (const name of [...boundBy(statement), ...changed].filter((each) => !isString(each)))
          this.ofVariable(`${file.path}::${name}`, cause);
      }
    }
  }

  private once(key: string, work: () => void): void {
    if (this.followed.has(key)) return;
    this.followed.add(key);
    if (this.queue.push(work) > 1) return;
    for (const next of this.queue) if (!this.selector.selection.everything) next();
    this.queue.length = 0;
  }
}

const isFixture = ({ decorators }: Statement): boolean =>
  decorators.some(({ tokens }) => tokens.includes('fixture'));

const reasonOf = ({ text }: Cause): Reason => ({ link: 'uses', text });

/** `globals()`, `eval(text)` and `sys.modules[__name__]`. */
function readsOwnModule(use: Reference): boolean {
  const { tokens, at } = use;
  if (tokens[at] === '__name__') return tokens.includes('modules');
  const given = tokens[at - 1] === '.' ? undefined : argumentsOf(use)?.filter((each) => each.length > 0);
  return given?.length === (/^(?:eval|exec)$/.test(tokens[at]!) ? 1 : 0);
}

/** False where a module is only the way to one name, as in `module.name` and `setattr(module, "name", 1)`. */
function passesOn({ tokens, at, statement, isQuoted }: Reference): boolean {
  if (isQuoted || /^(?:import|from)$/.test(statement.keyword)) return false;
  if (isString(tokens[at]!)) return false;
  if (tokens[at + 1] === '.') return tokens[at + 2] === '__dict__';
  const callee = tokens[tokens.lastIndexOf('(', at) - 1] ?? '';
  const isNamed = /^['"]/.test(tokens[at + 2] ?? '') && /^[,)]$/.test(tokens[at + 3] ?? '');
  return !(/^(?:(?:get|set|has|del)attr|object)$/.test(callee) && tokens[at + 1] === ',' && isNamed);
}
