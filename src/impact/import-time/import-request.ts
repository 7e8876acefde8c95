import type { SourceFile } from '../../python/structure-types.ts';
import type { ImportDifference } from './import-snapshot.ts';
import type { RecordedProject } from '../recorded/project.ts';
import { isConftest } from '../recorded/suite.ts';
import { ALL_LINES } from '../recorded/traces.ts';

/** Asks for the recorded version of the project and another to be imported and compared. */
export interface ImportRequest {
  /** The files in which the other version differs from the recording. Undefined is no file. */
  readonly other: ReadonlyMap<string, SourceFile | undefined>;
  /** The files whose import-time code was edited. */
  readonly edited: readonly string[];
  /** Files to import after collection, if it did not. */
  readonly lazy: readonly string[];
  /** The test files to collect. Without it, all are. */
  readonly only?: readonly string[] | undefined;
}

/** `failure` completes "the two versions cannot be compared: …". */
export type Comparison = { readonly difference: ImportDifference } | { readonly failure: string };
export type CompareImports = (request: ImportRequest) => Promise<Comparison>;

/** Collects the edited files alone where they are test files that nothing imports, which is quicker. */
export async function compareVersions(
  project: RecordedProject,
  compare: CompareImports,
  { other, edited }: Pick<ImportRequest, 'other' | 'edited'>,
): Promise<Comparison & { readonly isPartial?: true }> {
  const { suite, modules } = project;
  const isLeaf = (path: string): boolean =>
    suite.hasTestsIn(path) && suite.isTestModule(path) && !modules.isImported(path);
  if (edited.length > 0 && edited.every(isLeaf)) {
    const comparison = await compare({ other, edited, lazy: [], only: edited });
    const staysInside =
      'failure' in comparison ||
      comparison.difference.changed.every(
        ({ subject }) =>
          subject.endsWith('::__subclasses__') ||
          edited.some((path) => `${subject}::`.startsWith(`${path}::`)),
      );
    if (staysInside) return { ...comparison, isPartial: true };
  }
  return compare({ other, edited, lazy: entryModules(project) });
}

/**
 * The modules that the recorded run imported, less those that another one imports at its top level. Importing
 * those too would hide that an edit removed such an import.
 */
function entryModules({ recording, traces, suite, modules }: RecordedProject): string[] {
  const loaded = [...recording.files.keys()].filter((path) => traces.ranOutside(path, ALL_LINES));
  const [atTopLevel, inFunctions] = [new Set<string>(), new Set<string>()];
  for (const path of loaded) {
    const { imports = [], definitions = [] } = traces.source(path)?.structure ?? {};
    const functions = definitions.filter(({ kind }) => kind !== 'class');
    for (const entry of imports.filter(({ line }) => traces.ran(path, [line, line]))) {
      const isInFunction = functions.some(
        ({ line, lastLine }) => line <= entry.line && entry.line <= lastLine,
      );
      const files = [entry, { module: entry.module }].flatMap((each) => modules.filesNamed(path, each));
      for (const file of files) if (file !== path) (isInFunction ? inFunctions : atTopLevel).add(file);
    }
  }
  return loaded.filter(
    (path) =>
      (inFunctions.has(path) || !atTopLevel.has(path)) && !suite.isTestModule(path) && !isConftest(path),
  );
}
