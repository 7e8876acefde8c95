import { definedName } from '../python/outline.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { linesOf, nameOf, type DocstringEdit } from './edits.ts';
import { isPlainClass, isQuietDecorator } from './effects.ts';
import { isInFunction, mentionsOf } from './mentions.ts';
import type { Spread } from './spread.ts';
import { ALL_LINES } from './traces.ts';

const READERS = ['__doc__', 'getdoc', 'doctest', 'testmod', 'DocTestSuite', 'DocTestFinder', 'pydoc'];

/** A docstring matters to its doctest, to a decorator that may read it, and to tests that look at docstrings. */
export function followDocstring(
  spread: Spread,
  file: SourceFile,
  edit: DocstringEdit,
  runsDoctests: boolean,
): void {
  const { project, selection } = spread;
  const { traces, suite, recording } = project;
  const name = nameOf(edit.scope);
  const cause = `the docstring of ${file.path}${name && '::'}${name}`;

  if (edit.hasDoctest && (runsDoctests || suite.doctests().length > 0)) {
    const reason = { link: 'edited', text: 'is an edited doctest' } as const;
    const dotted = `.${(name || /(\w+)(?:\/__init__)?\.py$/.exec(file.path)?.[1]) ?? ''}`.replaceAll(
      '::',
      '.',
    );
    const own = suite
      .within(file.path)
      .filter((test) => recording.tests[test]!.replace('::', '.').endsWith(dotted));
    if (own.length > 0) selection.add(own, reason);
    else selection.addPlace(file.path, reason);
  }

  const owner = edit.scope.at(-1);
  const isTest = suite.isTestModule(file.path) && /(?:^|::)test[^:]*$/i.test(name);
  if (isTest || !traces.ran(file.path, ALL_LINES)) return;
  const isHandedOn =
    owner?.keyword === 'class'
      ? !isPlainClass(owner, project)
      : owner?.decorators.some((each) => !isQuietDecorator(each) && !each.tokens.includes('fixture'));
  if (isHandedOn) return spread.toImporters(file.path, cause);

  for (const reader of READERS.flatMap((word) => mentionsOf(traces, { name: word }))) {
    const { path } = reader.file;
    const lines = linesOf(reader.statement);
    if (/^(?:import|from)$/.test(reader.statement.keyword) || !traces.ran(path, lines)) continue;
    const { tokens } = reader.statement;
    if (isInFunction(reader)) {
      selection.add(traces.testsRunning(path, lines), { link: 'uses', text: `may read ${cause}` });
    }
    // At import, only a read that names the definition, or a search for doctests, is taken to find it.
    const isNamed = owner
      ? edit.scope.some((each) => tokens.includes(definedName(each)!))
      : path === file.path || tokens.includes(/(\w+)(?:\/__init__)?\.py$/.exec(file.path)?.[1] ?? '');
    const isSearch = edit.hasDoctest && !tokens.includes('__doc__');
    if ((isNamed || isSearch) && traces.ranOutside(path, lines)) spread.toImporters(path, cause);
  }
}
