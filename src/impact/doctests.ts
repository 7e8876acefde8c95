import type { SourceFile } from '../python/structure-types.ts';
import { nameOf, type DocstringEdit } from './syntax/edits.ts';
import type { TestSelector } from './test-selector.ts';

/** Selects the doctest in an edited docstring. */
export function followDoctest(
  { project, selection }: TestSelector,
  file: SourceFile,
  edit: DocstringEdit,
  runsDoctests: boolean,
): void {
  const { suite, recording } = project;
  const name = nameOf(edit.scope);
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
}
