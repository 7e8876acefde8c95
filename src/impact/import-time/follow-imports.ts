import { flatten } from '../../python/align.ts';
import { codeOf, ownSyntax } from '../../python/fingerprint.ts';
import { definedName, firstLineOf, type Statement } from '../../python/outline.ts';
import type { SourceFile } from '../../python/structure-types.ts';
import { outlineOf } from '../../python/outline-cache.ts';
import { ChangedFacts } from './changed-facts.ts';
import { bodyLinesOf, nameOf, type Edit, type ImportTimeEdit } from '../syntax/edits.ts';
import { compareVersions, type CompareImports, type ImportRequest } from './import-request.ts';
import { pathOf } from './import-snapshot.ts';
import { definitionsOf, ImportedProject } from './imported-project.ts';
import { sitesIn } from '../syntax/mentions.ts';
import type { TestSelector } from '../test-selector.ts';
import { ALL_LINES } from '../recorded/traces.ts';

/** A file with edits of code that ran outside the tests. */
export interface EditedFile {
  readonly old: SourceFile;
  readonly now: SourceFile;
  readonly edits: readonly Edit[];
}

/** Imports the recorded version and the other, and selects the tests that use what differs. */
export async function followImports(
  selector: TestSelector,
  compare: CompareImports,
  other: ImportRequest['other'],
  files: readonly EditedFile[],
): Promise<void> {
  const { project, selection } = selector;
  for (const file of files) followEdits(selector, file);
  // A script that ran only in subprocesses leaves nothing behind in pytest's process.
  const loaded = files.filter(({ old }) => project.traces.ranOutside(old.path, ALL_LINES));
  const edited = loaded.map(({ old }) => old.path);
  if (edited.length === 0) return;
  const comparison = await compareVersions(project, compare, { other, edited });
  if ('failure' in comparison) {
    return selection.addEverything(
      `import-time code in ${edited[0]} changed, and its two versions cannot be compared: ${comparison.failure}`,
    );
  }
  const imported = new ImportedProject(project, comparison.difference);
  const facts = new ChangedFacts(imported, selector);
  const failed = followFailures(selector, imported, edited, comparison.isPartial);
  for (const file of loaded)
    if (!failed.has(file.old.path) && file.old.path in comparison.difference.before.modules)
      followHiddenEffects(selector, imported, facts, file);

  const isEdited = new Set(edited);
  const changed = comparison.difference.changed.filter(
    // A failed import leaves much undone that has nothing to do with the edit.
    ({ subject, change }) =>
      !failed.has(pathOf(subject)) &&
      (change !== 'removed' || failed.size === 0 || isEdited.has(pathOf(subject))),
  );
  // A test's reason is the first difference that reaches it, and one in an edited file is the easiest to check.
  for (const isOwn of [true, false]) {
    for (const fact of changed)
      if (isEdited.has(pathOf(fact.subject)) === isOwn && !selection.everything) facts.follow(fact);
  }
  if (failed.size === 0) followDroppedLibraries(selector, imported, facts, edited[0]!);
  if (!selection.everything) facts.finish();
}

/** What needs no comparison: tests that run the module's top level themselves, and replaced functions. */
function followEdits(selector: TestSelector, { old, edits }: EditedFile): void {
  const { traces } = selector.project;
  const [first] = codeOf(outlineOf(old).body);
  const reason = { link: 'runs', text: `runs the edited import-time code of ${old.path}` } as const;
  if (!traces.ranOutside(old.path, ALL_LINES))
    selector.selection.add(traces.testsRunning(old.path, ALL_LINES), reason);
  else if (first && edits.some(mayDependOnSurroundings))
    selector.selection.add(traces.testsRunning(old.path, [firstLineOf(first), first.on.last]), reason);

  // The comparison knows a function by its name, so it cannot see that another body has taken the name.
  const replaced = edits.flatMap((edit) =>
    edit.kind === 'import-time' && !(edit.before && edit.after)
      ? functionsIn((edit.before ?? edit.after)!, edit.scope)
      : [],
  );
  for (const name of new Set(replaced)) {
    const subject = `${old.path}::${name}`;
    for (const definition of definitionsOf(old).get(subject) ?? [])
      selector.addRunners(old.path, bodyLinesOf(definition), {
        link: 'runs',
        text: `runs ${subject}, which was replaced or removed`,
      });
  }
}

/** Whether the edit can act otherwise in a test's own import, under other variables or mocks, than in ours. */
function mayDependOnSurroundings(edit: Edit): boolean {
  if (edit.kind !== 'import-time') return false;
  return [edit.before, edit.after].some(
    (each) => each && (each.keyword !== 'def' || each.tokens.filter((token) => token === '(').length > 1),
  );
}

/** The names of the functions that a statement defines. An overload's body never runs. */
function functionsIn(statement: Statement, scope: readonly Statement[]): string[] {
  return flatten([statement]).flatMap((each) => {
    if (definedName(each) === undefined || each.decorators.some(({ tokens }) => tokens.includes('overload')))
      return [];
    if (each.keyword === 'def') return nameOf([...scope, each]);
    return each.body.flatMap((member) => functionsIn(member, [...scope, each]));
  });
}

/** Selects widely for the modules that were not imported in both versions, and gives those that failed. */
function followFailures(
  selector: TestSelector,
  { project, difference }: ImportedProject,
  edited: readonly string[],
  isPartial = false,
): ReadonlySet<string> {
  const { before, after } = difference;
  const { traces, modules, suite } = project;
  const failed = new Set<string>();
  const widen = (path: string, cause: string): void => {
    const library = before.loaders[path];
    if (library)
      selector.selection.addEverything(`${cause} changed, and ${library} loads and reads ${path} by itself`);
    else selector.addImporters(path, cause);
  };
  const errors = Object.entries(after.errors).filter(([place]) => !(place in before.errors));
  for (const [place, error] of errors) {
    if (suite.within(place).length > 0 || suite.isTestModule(pathOf(place)))
      selector.selection.addPlace(place, { link: 'imports', text: `can no longer be collected: ${error}` });
  }
  const error = errors[0]?.[1];
  if (error !== undefined) {
    for (const path of Object.keys(before.modules).filter((each) => !(each in after.modules))) {
      failed.add(path);
      widen(path, `${path} (its import now fails: ${error})`);
    }
  }
  const unseen = (path: string): boolean => !(path in before.modules) && traces.ranOutside(path, ALL_LINES);
  for (const path of new Set(isPartial ? edited : edited.flatMap((each) => [...modules.dependents(each)]))) {
    if (!unseen(path)) continue;
    const why = before.errors[path] ?? 'it is not loaded by an ordinary import';
    const cause = `${edited.includes(path) ? path : edited[0]} (${path} cannot be compared: ${why})`;
    widen(path, cause);
  }
  return failed;
}

/** Edits whose effect need not show in any value that can be read. */
function followHiddenEffects(
  { selection }: TestSelector,
  { effects, difference, hooked }: ImportedProject,
  facts: ChangedFacts,
  { old, now, edits }: EditedFile,
): void {
  const { path } = old;
  const was = effects.among(old, difference.before.lines[path]);
  const is = effects.among(now, difference.after.lines[path]);
  for (const [syntax, { on }] of [...is, ...was]) {
    if (was.has(syntax) === is.has(syntax)) continue;
    const place = `${path}:${on.first}${is.has(syntax) ? '' : ' (as recorded)'}`;
    selection.addEverything(`${place} changed, and what it does to a library at import cannot be compared`);
  }
  for (const edit of edits) {
    const subject = `${path}::${nameOf(edit.scope)}`;
    const isForHook =
      edit.kind === 'body' && [...hooked].some((name) => `${name}::`.startsWith(`${subject}::`));
    if (isForHook) selection.addEverything(`${subject} changed, and a pytest hook calls it`);
    if (edit.kind !== 'import-time' || !edit.before || !edit.after) continue;
    // A library's decorator may register the definition and return it as it is.
    const [from, to] = (
      [
        [old, edit.before],
        [now, edit.after],
      ] as const
    ).map(([file, { decorators }]) =>
      decorators
        .filter(({ tokens }) => effects.isLibraryName(file, tokens[1]))
        .map(ownSyntax)
        .join(),
    );
    if (from !== to) facts.follow({ kind: 'name', subject: definitionOf(path, edit), change: 'changed' });
  }
}

const definitionOf = (path: string, { scope, before }: ImportTimeEdit): string =>
  `${path}::${nameOf([...scope, before!])}`;

/** A library may have been imported for what its import does, or for other modules to find it loaded. */
function followDroppedLibraries(
  { selection, project }: TestSelector,
  { effects, difference }: ImportedProject,
  facts: ChangedFacts,
  edited: string,
): void {
  const named = new Set(
    project.traces
      .files()
      .flatMap(({ structure }) =>
        structure.imports.flatMap(({ module, name }) => [module, `${module}.${name}`]),
      ),
  );
  for (const module of difference.dropped.filter((each) => named.has(each))) {
    const text = `uses ${module}, which is no longer imported`;
    if (effects.isThirdParty(module))
      selection.addEverything(`after the edit of ${edited}, nothing imports ${module}`);
    else if (module.includes('.'))
      facts.followAttribute(module.split('.').at(-1)!, { subject: module, text });
  }
}

/** Selects for data files that were read outside the tests, by the modules whose import reads them. */
export async function followImportedData(
  selector: TestSelector,
  compare: CompareImports,
  changed: ReadonlyMap<string, string>,
): Promise<void> {
  const { project, selection } = selector;
  const comparison = await compareVersions(project, compare, { other: new Map(), edited: [] });
  const imported = 'failure' in comparison ? undefined : new ImportedProject(project, comparison.difference);
  for (const [path, everything] of changed) {
    const readers = imported?.difference.before.readers[path] ?? [''];
    for (const reader of readers) {
      // The file's old content is not kept, so what the reader did with it is unknown.
      const source = project.traces.source(reader);
      const staysInside =
        source &&
        imported &&
        !imported.outsideReaderOf(reader) &&
        sitesIn(source, (each) => imported.effects.isEffect(source, each)).length === 0;
      if (staysInside) selector.addImporters(reader, `${path}, which ${reader} reads`);
      else selection.addEverything(everything);
    }
  }
}
