import { templateFile } from '../attribution/application/template-file.ts';
import type { Attribution, CoveringTest } from '../attribution/attribution.ts';
import { caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { WHOLE_FILE, type FileAttribution, type Reach } from '../attribution/file-attribution.ts';
import { byTestFunction, isUnder, splitTestId } from '../attribution/test-ids.ts';
import { hashOf } from '../hash.ts';
import type { Definition, SourceFile } from '../python/structure-types.ts';
import { plainText } from '../text.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface LineMark {
  readonly line: number;
  /** `unknown` for a statement written since the recording. */
  readonly reach: Reach | 'unknown';
  readonly tests: number;
  /** The function around it has been edited since the recording. */
  readonly stale: boolean;
}

export interface DefinitionMark extends Pick<
  Definition,
  'kind' | 'name' | 'firstLine' | 'line' | 'lastLine'
> {
  readonly reach: Reach | 'unknown';
  readonly tests: number;
  readonly stale: boolean;
}

export interface TestMark {
  /** Of the test function, without parameters. */
  readonly id: string;
  readonly firstLine: number;
  readonly line: number;
  /** How many functions of the code under test it runs. */
  readonly functions: number;
}

export interface Annotations extends CoverageCaveats {
  readonly isTestFile: boolean;
  readonly lines: readonly LineMark[];
  readonly definitions: readonly DefinitionMark[];
  readonly tests: readonly TestMark[];
}

/** All that is known of one file, line by line; of `text` in its place, if that is given. */
export async function annotate(
  workspace: Workspace,
  path: string,
  text?: string,
): Promise<Annotations | undefined> {
  const attribution = await workspace.attribution();
  const source = await sourceOf(workspace, path, text);
  if (!source) return undefined;
  const file = attribution.on(source);
  const isRecorded = attribution.isRecorded(source.path);
  return {
    isTestFile: attribution.isTestFile(source.path),
    lines: isRecorded ? lineMarks(attribution, file) : [],
    definitions: isRecorded ? definitionMarks(attribution, file) : [],
    tests: testMarks(attribution, source),
    ...caveatsAbout(attribution, [{ file, region: WHOLE_FILE }]),
  };
}

/** The tests that run a line, or on a function's header its body; the most specific first. */
export async function testsOnLine(
  workspace: Workspace,
  path: string,
  line: number,
  text?: string,
): Promise<CoveringTest[]> {
  const attribution = await workspace.attribution();
  const source = await sourceOf(workspace, path, text);
  if (!source) return [];
  const file = attribution.on(source);
  const around = source.structure.definitions.findLast(
    (each) => each.firstLine <= line && line <= each.lastLine,
  );
  const isHeader = around && (line < around.bodyLine || line === around.line);
  const region = isHeader ? file.regions.get(around.name)! : file.regionOfLines(line, line);
  return attribution.testsIn([{ file, region }], around?.name.split('::').at(-1));
}

/** A Python file or a recorded template, as saved or with this text. */
export async function sourceOf(
  workspace: Workspace,
  given: string,
  text: string | undefined,
): Promise<SourceFile | undefined> {
  const [sources, path] = [await workspace.sources(), workspace.files.relative(given)];
  if ((await workspace.recording())?.application?.templates.has(path)) {
    const [saved, plain] = [sources.template(path), text === undefined ? undefined : plainText(text)];
    return plain === undefined || plain === saved?.text ? saved : templateFile(path, plain, hashOf(plain));
  }
  return text === undefined ? sources.read(path) : sources.parse(path, text);
}

function lineMarks(attribution: Attribution, file: FileAttribution): LineMark[] {
  const counts = file.testCounts();
  const ran = new Set(file.ran);
  const edited = file.source.structure.definitions.filter(
    ({ kind, name }) => kind !== 'class' && file.edited.has(name),
  );
  const unverified = attribution.isUnverified(file);
  const outside: Reach = attribution.tests.length > 0 ? 'import-only' : 'executed';
  return Array.from(file.statements, (line) => {
    const tests = counts.get(line) ?? 0;
    const reach =
      tests > 0 ? 'executed' : ran.has(line) ? outside : file.unrecorded.has(line) ? 'unknown' : 'untested';
    const stale =
      unverified ||
      reach === 'unknown' ||
      edited.some((each) => each.firstLine <= line && line <= each.lastLine);
    return { line, reach, tests, stale };
  });
}

function definitionMarks(attribution: Attribution, file: FileAttribution): DefinitionMark[] {
  return file.source.structure.definitions.map(({ kind, name, firstLine, line, lastLine }) => {
    const region = file.regions.get(name)!;
    const tests = file.testsIn(region).size;
    const reach = attribution.reach({ file, region }, tests);
    const edited = file.isEdited(name);
    const stale = edited || attribution.isUnverified(file);
    return {
      kind,
      name,
      firstLine,
      line,
      lastLine,
      reach: edited && reach === 'untested' ? 'unknown' : reach,
      tests,
      stale,
    };
  });
}

function testMarks(attribution: Attribution, { path, structure }: SourceFile): TestMark[] {
  const own = attribution.tests.filter((id) => isUnder(id, path)).map((id) => ({ id }));
  return [...byTestFunction(own)].flatMap(([id, cases]) => {
    const definition = structure.definitions.findLast(({ name }) => name === splitTestId(id).name);
    if (!definition) return [];
    let functions = 0;
    for (const [file, footprints] of attribution.footprintsOf(cases.map((each) => each.id))) {
      if (!attribution.isTestFile(file.source.path)) functions += file.functionsIn(footprints).size;
    }
    return { id, firstLine: definition.firstLine, line: definition.line, functions };
  });
}
