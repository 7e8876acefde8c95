import { posix } from 'node:path';
import type { LineRange } from '../attribution/lines.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { definedName, type Statement } from '../python/outline.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { Spot } from './callers.ts';
import { bodyLinesOf, linesOf, nameOf } from './edits.ts';
import { isInFunction, mentionsOf, type Site } from './mentions.ts';
import type { RecordedProject } from './project.ts';
import type { Link, Selection } from './selection.ts';
import { isConftest } from './suite.ts';
import { ALL_LINES } from './traces.ts';

const HOOK = /^(?:def pytest_\w+|pytest_plugins\b)/m;
const FIXTURE = /^[ \t]*@(?:\w+\.)?fixture\b/m;

/** The ways from a changed place to tests. `cause` is what changed, as `pkg/mod.py::LIMIT`. */
export class Spread {
  /** Lines that may do something else than when they were recorded. */
  readonly spots: Spot[] = [];
  /** Files whose import may fail now, each with the cause: one test that imports it must run. */
  readonly unproven = new Map<string, string>();
  private readonly widened = new Set<string>();

  constructor(
    readonly project: RecordedProject,
    readonly selection: Selection,
  ) {}

  /** Lines of the function at the end of `scope` differ. What they computed at import may be kept anywhere. */
  toRunners(
    file: SourceFile,
    scope: readonly Statement[],
    lines: LineRange,
    link: Link,
    cause: string,
  ): void {
    const { traces } = this.project;
    const text = `${link === 'runs' ? 'runs the change in' : 'uses'} ${cause}`;
    this.selection.add(traces.testsRunning(file.path, lines), { link, text });
    this.spots.push({ path: file.path, lines });
    if (traces.ranOutside(file.path, lines) && this.mayBeCalledAtImport({ file, scope }, lines)) {
      this.toImporters(file.path, cause);
    }
  }

  /** The line of `def f(): return 1` runs at import whether or not `f` is called there. */
  private mayBeCalledAtImport(
    site: Omit<Site, 'statement'>,
    lines: LineRange,
    seen = new Set<Statement>(),
  ): boolean {
    const { traces } = this.project;
    const definition = site.scope.at(-1)!;
    const name = definedName(definition)!;
    if (lines[0] > definition.on.last || isInFunction({ scope: site.scope.slice(0, -1) })) return true;
    if (name.startsWith('test') || seen.has(definition)) return false;
    if (definition.decorators.length > 0 || /^(?:__|pytest_)/.test(name)) return true;
    seen.add(definition);
    return mentionsOf(traces, { name }).some((use) => {
      const { tokens, keyword } = use.statement;
      const at = linesOf(use.statement);
      if (!traces.ranOutside(use.file.path, at)) return false;
      if (keyword === 'import' || keyword === 'from') return tokens.includes('as');
      return use.scope.at(-1)?.keyword !== 'def' || this.mayBeCalledAtImport(use, at, seen);
    });
  }

  /** Importing a file may fail, or leave anything different in it. */
  toImporters(path: string, cause: string): void {
    if (this.widened.has(path)) return;
    const { traces, modules, suite } = this.project;
    const { selection } = this;
    const isCollected = (file: string): boolean =>
      suite.isTestModule(file) || suite.hasTestsIn(file) || isConftest(file);
    const text = `depends on import-time code: ${cause}`;
    if (traces.ranOutside(path, ALL_LINES) && !isCollected(path) && !modules.isImported(path)) {
      selection.addEverything(`${cause} changed, and no import statement says who loads ${path}`);
    }
    for (const dependent of modules.dependents(path)) {
      if (this.widened.has(dependent)) continue;
      this.widened.add(dependent);
      const source = traces.source(dependent)?.text ?? '';
      const isLoaded = traces.ranOutside(dependent, ALL_LINES);
      const isPlugin =
        HOOK.test(source) ||
        (FIXTURE.test(source) && !isCollected(dependent) && !modules.isImported(dependent));
      if (isLoaded && isPlugin && !suite.isTestModule(dependent)) {
        selection.addEverything(`${cause} changed, and pytest loads it with the plugin ${dependent}`);
      }
      selection.add(traces.testsRunning(dependent, ALL_LINES), { link: 'imports', text });
      // A file of tests that never ran is not part of the suite.
      if (dependent !== path && !isLoaded && !suite.hasTestsIn(dependent)) continue;
      if (isConftest(dependent)) this.toFolder(dependent, cause);
      else if (isCollected(dependent)) selection.addPlace(dependent, { link: 'imports', text });
    }
    // The recording holds no lines of examples, so their imports are unknown.
    selection.add(suite.doctests(), { link: 'unknown', text: `is a doctest, and may import ${path}` });
  }

  /** Everything in the folder of a `conftest.py` or a package. */
  toFolder(path: string, cause: string): void {
    const folder = posix.dirname(path);
    if (folder === '.') this.selection.addEverything(`${cause} changed, and ${path} applies to every test`);
    else
      this.selection.addPlace(`${folder}/`, {
        link: 'imports',
        text: `depends on import-time code: ${cause}`,
      });
  }

  /** A test function or class may have other cases, or be new. Classes that inherit it have it too. */
  toTests(path: string, scope: readonly Statement[], link: Link, text: string): void {
    const { suite, traces, modules } = this.project;
    const name = nameOf(scope);
    const isClass = scope.at(-1)!.keyword === 'class';
    const owner = isClass ? name : nameOf(scope.slice(0, -1));
    const member = isClass ? '' : `::${definedName(scope.at(-1)!)}`;
    const holders = owner === '' ? [] : this.project.heirsOf({ path, name: owner });
    if (owner === '' && suite.isTestModule(path)) this.selection.addPlace(`${path}::${name}`, { link, text });
    for (const holder of holders) {
      const id = `${holder.path}::${holder.name}`;
      const isSuite = suite.within(id).length > 0 || isClass || /(?:^|::)Test[^:]*$/.test(holder.name);
      if (isSuite && suite.isTestModule(holder.path)) this.selection.addPlace(id + member, { link, text });
    }
    this.unproven.set(path, `${path}::${name}`);
    // pytest also collects the tests that a module imports.
    const outermost = definedName(scope[0]!);
    for (const { path: other, text: source, structure } of traces.files()) {
      if (other === path || !source.includes(posix.basename(path, '.py')) || !suite.isTestModule(other))
        continue;
      const takesIt = structure.imports.some(
        ({ module, name: taken }) =>
          (taken === '*' || taken === outermost) && modules.filesNamed(other, { module }).includes(path),
      );
      if (takesIt) this.selection.addPlace(`${other}::${name}`, { link, text });
    }
  }

  /** Every call of a function may differ, or any method of a class. */
  toCallers(file: SourceFile, scope: readonly Statement[], link: Link, cause: string): void {
    const definition = scope.at(-1)!;
    if (definition.keyword === 'def')
      return this.toRunners(file, scope, bodyLinesOf(definition), link, cause);
    for (const member of definition.body.filter(definedName))
      this.toCallers(file, [...scope, member], link, cause);
  }

  /** The doctests whose file or docstring may name something. */
  toDoctestsNaming(name: string, cause: string): void {
    const { suite, traces, recording } = this.project;
    const tests = suite.doctests().filter((test) => {
      const text = traces.source(splitTestId(recording.tests[test]!).path)?.text;
      return text === undefined || new RegExp(String.raw`^\s*(?:>>>|\.\.\.) .*\b${name}\b`, 'm').test(text);
    });
    this.selection.add(tests, { link: 'uses', text: `is a doctest that may use ${cause}` });
  }
}
