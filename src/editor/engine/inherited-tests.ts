import type { Attribution } from '../../attribution/attribution.ts';
import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import { Inheritance } from '../../coverage/contexts/inheritance.ts';
import { grouped } from '../../grouped.ts';
import type { SourceFile } from '../../python/structure-types.ts';
import { locateTest } from '../../queries/elements.ts';
import type { Location } from '../../runner/types.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { standingTests } from './standing-tests.ts';

/** A test method that other classes inherit. */
export interface InheritedTest {
  readonly firstLine: number;
  /** The tests that run it, without parameters: one for each class. */
  readonly tests: readonly string[];
  /** How many functions of the code under test they run. */
  readonly functions: number;
}

/** Where a test is written. pytest also knows base classes that cannot be found by reading the imports. */
export async function placeOfTest(workspace: Workspace, { id }: { readonly id: string }): Promise<Location> {
  const sources = await workspace.sources();
  const { tests } = await workspace.service(standingTests).listed();
  const listed = tests.find((test) => withoutParameters(test.id) === withoutParameters(id))?.location;
  const definition = listed && definitionAt(sources.read(listed.path), listed.line, id);
  return definition ? { path: listed.path, line: definition.line } : locateTest(workspace, id);
}

/** The methods in `source` that are run as the tests of other classes. */
export async function inheritedTests(
  workspace: Workspace,
  attribution: Attribution,
  source: SourceFile,
): Promise<InheritedTest[]> {
  const { definitions } = source.structure;
  const methods = new Set(definitions.flatMap(({ name }) => (name.includes('::') ? lastName(name) : [])));
  const candidates = attribution.tests.filter((id) => methods.has(lastName(splitTestId(id).name)));
  if (candidates.length === 0) return [];
  const sources = await workspace.sources();
  const { tests } = await workspace.service(standingTests).listed();
  const listed = new Map(tests.map(({ id, location }) => [id, location]));
  const inheritance = new Inheritance(sources);
  const byMethod = grouped(candidates, (id) => {
    const place = listed.get(id);
    const definition = place && definitionAt(sources.read(place.path), place.line, id);
    const found = definition ? { path: place.path, definition } : inheritance.locate(id);
    return found?.path === source.path ? [found.definition.name] : [];
  });
  return [...byMethod].flatMap(([name, ids]) => {
    const definition = definitions.findLast((each) => each.name === name);
    const heirs = [...new Set(ids.map(withoutParameters))];
    if (!definition || heirs.every((id) => id === `${source.path}::${name}`)) return [];
    let functions = 0;
    for (const [file, footprints] of attribution.footprintsOf(ids)) {
      if (!attribution.isTestFile(file.source.path)) functions += file.functionsIn(footprints).size;
    }
    return { firstLine: definition.firstLine, tests: heirs, functions };
  });
}

const lastName = (name: string): string => name.split('::').at(-1)!;

/** The name is checked too, since the file may have been edited after it was listed. */
function definitionAt(source: SourceFile | undefined, line: number, id: string) {
  const name = lastName(splitTestId(id).name);
  return source?.structure.definitions.find(
    (each) => each.firstLine <= line && line <= each.line && lastName(each.name) === name,
  );
}
