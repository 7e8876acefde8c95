import { posix } from 'node:path';
import { describeInput, isDotenv, parseInput } from '../attribution/inputs.ts';
import { UNCOLLECTED } from '../attribution/recording.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { definedName, type Statement } from '../python/outline.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { outlineOf } from '../python/outline-cache.ts';
import { followDoctest } from './doctests.ts';
import { bodyLinesOf, editsBetween, nameOf, type BodyEdit, type Edit } from './syntax/edits.ts';
import { followNewExtension, isCompiled } from './compiled-modules.ts';
import type { CompareImports } from './import-time/import-request.ts';
import { followImportedData, followImports, type EditedFile } from './import-time/follow-imports.ts';
import type { RecordedProject } from './recorded/project.ts';
import { Selection } from './selection.ts';
import { followNewState, followSharedWork } from './shared-state/shared-work.ts';
import { followTemplate, type TemplateChanges } from './templates.ts';
import { TestSelector } from './test-selector.ts';
import { isConftest } from './recorded/suite.ts';
import { ALL_LINES } from './recorded/traces.ts';

/** A Python file that differs from its recorded version. */
export interface SourceChange {
  readonly path: string;
  /** The other version; absent when there the file does not exist. */
  readonly other?: SourceFile | undefined;
  /** Take any part of it to have changed. */
  readonly isWhole?: boolean;
  /** `other` is the file in the commit that changes count from, and not today's. */
  readonly isBase?: boolean;
}

export interface Changes {
  readonly sources: readonly SourceChange[];
  /** The inputs that changed, as keys of `Recording.inputs`, whether or not the recording holds them. */
  readonly data: readonly string[];
  /** The changed modules that `python_files` names. */
  readonly testFiles: ReadonlySet<string>;
  /** For other files that may hold new tests, the file or folder to run. */
  readonly testPlaces: ReadonlyMap<string, string>;
  readonly templates: TemplateChanges;
  /** The project's options ask pytest for the examples in docstrings. */
  readonly runsDoctests: boolean;
}

/** Beyond this many files, comparing their syntax takes longer than it is likely to save. */
export const MAX_FILES = 300;

/** The tests that may behave differently under `changes` than when they were recorded. `broken` files could not be collected. */
export async function selectTests(
  project: RecordedProject,
  changes: Changes,
  broken: readonly string[],
  compare: CompareImports,
): Promise<Selection> {
  const selection = new Selection(project.suite);
  const selector = new TestSelector(project, selection);
  const count = new Set(changes.sources.map(({ path }) => path)).size;
  if (count > MAX_FILES) selection.addEverything(`${count} Python files changed`);

  const touched = changes.data
    .map(parseInput)
    .flatMap(({ subject, kind }) => (!kind || kind === 'template' ? subject : []));
  const edited = new Map<SourceChange, EditedFile>();
  for (const change of changes.sources) {
    if (selection.everything) return selection;
    if (followSource(selector, change, changes.runsDoctests, edited)) touched.push(change.path);
  }
  const readAtImport = new Map<string, string>();
  for (const key of changes.data) {
    if (parseInput(key).kind === 'template') followTemplate(selector, key, changes.templates);
    else followData(selector, key, readAtImport);
  }
  if (readAtImport.size > 0 && !selection.everything)
    await followImportedData(selector, compare, readAtImport);
  for (const isBase of [undefined, true]) {
    const version = changes.sources.filter((change) => change.isBase === isBase);
    // A file that does not parse has selected its importers already, and would only stop the comparison.
    const usable = version.filter(({ other }) => !other?.structure.syntaxErrors.length);
    const files = version.flatMap((change) => edited.get(change) ?? []);
    if (files.length > 0 && !selection.everything)
      await followImports(selector, compare, new Map(usable.map(({ path, other }) => [path, other])), files);
  }
  for (const path of changes.data) {
    const place = changes.testPlaces.get(path);
    const text = place === path ? `is in ${path}` : `is beside ${path}, which may hold new tests`;
    if (place) selection.addPlace(place, { link: 'edited', text });
  }
  if (selection.everything || touched.length + changes.data.length === 0) return selection;

  followSharedWork(project.traces, selection, selector.spots, changes.data);
  const numbers = new Map(
    project.recording.opaque.size > 0 ? project.recording.tests.map((id, i) => [id, i]) : [],
  );
  for (const [id, cause] of project.recording.opaque) {
    const test = numbers.get(id);
    // Another program has no reason to load other tests.
    const relevant = touched.find(
      (path) => !project.suite.isTestModule(path) || path === splitTestId(id).path,
    );
    if (test === undefined || relevant === undefined) continue;
    selection.add([test], { link: 'unknown', text: `${cause}, so it may use ${relevant}` });
  }
  // Files that could not be collected have no recorded tests, and any change may fix them.
  for (const place of broken) selection.addPlace(place, { link: 'imports', text: UNCOLLECTED });
  return selection;
}

/** False when only comments and layout changed. A file whose import may differ is added to `edited`. */
function followSource(
  selector: TestSelector,
  change: SourceChange,
  runsDoctests: boolean,
  edited: Map<SourceChange, EditedFile>,
): boolean {
  const { project, selection } = selector;
  const { path, other } = change;
  const old = project.traces.source(path);
  if (!old && project.recording.files.has(path)) {
    selection.addEverything(`${path} changed, and its recorded version was not kept`);
    return true;
  }
  const [problem] = other?.structure.syntaxErrors ?? [];
  if (!old || !other || problem || old.structure.syntaxErrors.length > 0 || change.isWhole) {
    const state = problem ? `:${problem.line} (syntax error)` : !old ? ' (new)' : !other ? ' (deleted)' : '';
    followWholeFile(selector, change, path + state, runsDoctests);
    return true;
  }
  const edits = editsBetween(outlineOf(old).body, outlineOf(other).body);
  // An empty file has no line that could have run.
  const ran = project.traces.ran(path, ALL_LINES);
  if (!ran && edits.length > 0 && old.structure.statements.length === 0) {
    followWholeFile(selector, change, path, runsDoctests);
  }
  for (const edit of edits) {
    if (selection.everything) break;
    if (edit.kind === 'docstring') followDoctest(selector, old, edit, runsDoctests);
    // A file that never ran can matter only through a new import, which is an edit of another file.
    else if (!ran) continue;
    else if (edit.kind === 'body') followBody(selector, old, edit);
    if (edit.kind === 'body') followStores(selector, old, edit.scope, edit.after);
    else if (edit.kind === 'import-time' && edit.before?.keyword === 'def' && edit.after) {
      followStores(selector, old, [...edit.scope, edit.before], edit.after);
    }
  }
  const atImport = ran ? edits.filter((edit) => runsAtImport(project, path, edit)) : [];
  if (atImport.length > 0) edited.set(change, { old, now: other, edits: atImport });
  return edits.length > 0;
}

function runsAtImport({ traces, suite }: RecordedProject, path: string, edit: Edit): boolean {
  if (edit.kind !== 'body') return true;
  // The one line of `def test_a(): assert a()` runs at import, though its body does not.
  const isTest = suite.within(`${path}::${nameOf(edit.scope)}`).length > 0 && suite.isTestModule(path);
  return !isTest && traces.ranOutside(path, edit.lines);
}

function followBody(selector: TestSelector, old: SourceFile, { scope, after, lines }: BodyEdit): void {
  const { traces, suite } = selector.project;
  const name = nameOf(scope);
  const cause = `${old.path}::${name}`;
  selector.addRunners(old.path, lines, { link: 'runs', text: `runs the change in ${cause}` });
  if (!traces.ran(old.path, lines)) return;
  const runners = traces.testsRunning(old.path, lines);
  const own = suite.within(cause).filter((test) => runners.has(test));
  selector.selection.add(own, { link: 'edited', text: 'was edited' });
  if (/^pytest_/.test(definedName(after)!)) selector.addImporters(old.path, cause);
}

function followStores(
  { project, selection }: TestSelector,
  { path }: SourceFile,
  scope: readonly Statement[],
  after: Statement,
): void {
  const before = scope.at(-1)!;
  if (!project.traces.ran(path, bodyLinesOf(before))) return;
  followNewState(project.traces, selection, { path, cause: `${path}::${nameOf(scope)}` }, before, after);
}

/** A file that came, went, or does not parse. */
function followWholeFile(
  selector: TestSelector,
  { path, other }: SourceChange,
  cause: string,
  runsDoctests: boolean,
): void {
  const { project, selection } = selector;
  const { suite, modules, traces } = project;
  const holdsTests =
    suite.isTestModule(path) ||
    (other?.text.includes('>>>') === true && (runsDoctests || suite.doctests().length > 0)) ||
    (suite.hasOwnNames() && suite.within(`${posix.dirname(path)}/`.replace(/^\.\/$/, '')).length > 0);
  if (holdsTests && other) selection.addPlace(path, { link: 'edited', text: `is in ${cause}` });
  if (isConftest(path) || posix.basename(path) === '__init__.py') selector.addFolder(path, cause);
  // A new file matters where recorded code tries to import that name.
  const word = /([^/]*?)(?:\/__init__)?\.pyw?$/.exec(path)![1]!;
  const isAskedFor = (): boolean =>
    modules.isImported(path) &&
    (traces.recording.files.has(path) ||
      traces.filesWith(word).some((file) => modules.dependents(path).has(file.path)));
  if (traces.ran(path, ALL_LINES) || isAskedFor()) selector.addImporters(path, cause);
}

/** Selects the tests that read a file. A file that an import may read goes into `readAtImport`. */
function followData(selector: TestSelector, path: string, readAtImport: Map<string, string>): void {
  const { project, selection } = selector;
  const input = project.recording.inputs.get(path);
  const readers = [...(input?.tests ?? [])];
  const { subject, kind } = parseInput(path);
  const { use, change } = describeInput(path);
  selection.add(readers, { link: 'runs', text: use });
  if (project.suite.hasTestsIn(path) && !path.endsWith('.py')) {
    selection.addPlace(path, { link: 'edited', text: `is in ${path}` });
  } else if (kind === 'pytest') {
    const folder = posix.dirname(subject);
    if (input || folder === '.' || project.suite.within(`${folder}/`).length > 0)
      selection.addEverything(change);
  } else if (input?.outside) {
    const everything = `${change}, and it is read before any test starts`;
    if (kind || isCompiled(path)) selection.addEverything(everything);
    else readAtImport.set(path, everything);
  } else if (isCompiled(path)) {
    if (input) selection.addEverything(`${change}, and once it is loaded any test may use it`);
    else followNewExtension(selector, path);
  } else if (!input && isDotenv(path) && !project.recording.hasLookups) {
    selection.addEverything(`${change}, and the recording is too old to say which tests look for it`);
  }
}
