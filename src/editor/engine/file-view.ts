import type { CoveringTest } from '../../attribution/attribution.ts';
import type { FileAttribution } from '../../attribution/file-attribution.ts';
import { testOf } from '../../attribution/recording.ts';
import { elementId } from '../../attribution/source-elements.ts';
import { splitTestId } from '../../attribution/test-ids.ts';
import { grouped } from '../../grouped.ts';
import { definitionsAround } from '../../python/definitions.ts';
import { followLines } from '../../python/follow-lines.ts';
import type { FunctionVerdict, Verdict } from '../../verdicts/verdict.ts';
import type { DefinitionMark, LineMark, TestMark } from '../../queries/annotations.ts';
import { annotate, sourceOf, testsOnLine } from '../../queries/annotations.ts';
import { assessmentsOf } from '../../verdicts/stored-verdicts.ts';
import { hintsIn } from '../../verify/hints.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type InheritedTest, inheritedTests } from './inherited-tests.ts';
import { byDefinition, namesakes, ownRegion } from './same-name.ts';
import { failingTests, standingTests, unloadedBy } from './standing-tests.ts';
import { attributionIfAny, type Basis, basisOf } from './summary.ts';

export type Mark = Verdict | 'partial' | 'stale' | 'failing';

export interface FunctionView extends Pick<
  DefinitionMark,
  'name' | 'firstLine' | 'line' | 'reach' | 'tests'
> {
  readonly element: string;
  /** The element whose tests are its own: its lines, where another function has its name. */
  readonly body: string;
  readonly mark: Mark | undefined;
  readonly failing: number;
  /** Its code has changed since its tests ran. */
  readonly edited: boolean;
  /** What verifying found, on this text's lines. A stale verdict comes without its survivors. */
  readonly verified?: Pick<FunctionVerdict, 'verdict' | 'depth' | 'stale' | 'reason' | 'survivors'>;
}

/** One file as the editor shows it: coverage, results and verdicts joined. */
export interface FileView {
  readonly basis: Basis;
  /** By line. Test files have none: their gutter belongs to the Test Explorer's buttons. */
  readonly marks: ReadonlyMap<number, Mark>;
  readonly functions: readonly FunctionView[];
  readonly tests: readonly TestMark[];
  readonly inherited: readonly InheritedTest[];
  readonly hints: readonly { readonly line: number; readonly message: string }[];
}

export interface OpenFile {
  readonly path: string;
  /** The editor's text, which may differ from the saved file. Absent: use the saved file. */
  readonly text?: string;
}

export async function fileView(
  workspace: Workspace,
  { path, text }: OpenFile,
): Promise<FileView | undefined> {
  const attribution = await attributionIfAny(workspace);
  const annotations = attribution && (await annotate(workspace, path, text));
  if (!attribution || !annotations) return undefined;
  const sources = await workspace.sources();
  const saved = sources.read(workspace.files.relative(path));
  const source = await sourceOf(workspace, path, text);
  if (!source) return undefined;
  const followed = saved && source !== saved ? followLines(saved, source) : undefined;
  const moved = <T extends { line: number }>(items: readonly T[]): T[] =>
    items.flatMap((item) => {
      const line = followed ? followed.map(item.line) : item.line;
      return line === undefined ? [] : { ...item, line };
    });

  const basis = basisOf(attribution);
  const inherited = await inheritedTests(workspace, attribution, source);
  const tests = annotations.tests.filter(
    ({ firstLine }) => !inherited.some((each) => each.firstLine === firstLine),
  );
  if (annotations.isTestFile && !source.isTemplate) {
    return {
      basis,
      marks: new Map(),
      functions: [],
      tests,
      inherited,
      hints: hintsIn(source.path, source.text),
    };
  }
  const failed = await failingTests(workspace);
  const fails = (test: number): boolean => failed.has(attribution.tests[test]!);
  const standing = workspace.service(standingTests);
  const { problems } = await standing.listed();
  const isUnloaded = unloadedBy(problems);
  // While a file does not load, the recording keeps the tests that it had under an earlier name.
  const paths = new Set(problems.length > 0 ? attribution.tests.map((id) => splitTestId(id).path) : []);
  const gone = new Set([...paths].filter((each) => !workspace.files.stats(each)));
  const loads = (test: number): boolean => {
    const id = attribution.tests[test]!;
    return !isUnloaded(id) && !gone.has(splitTestId(id).path);
  };
  // Mapping the recording onto a buffer is the slowest step, so do it only when something needs it.
  let mapped: FileAttribution | undefined;
  const map = (): FileAttribution => (mapped ??= attribution.on(source));
  const file = failed.size + problems.length > 0 || attribution.recording.branches ? map() : undefined;
  const marks = lineMarks(annotations.lines, file, { fails, loads }, attribution.recording.branches);
  const verdicts = grouped(
    (await assessmentsOf(workspace, source.isTemplate ? [] : [source.path])).flatMap((each) =>
      byDefinition(each, saved),
    ),
    ({ name }) => [name],
  );
  const functions = annotations.definitions
    .filter(({ kind }) => kind !== 'class')
    .map((definition): DefinitionMark => {
      const { name, line, lastLine, reach } = definition;
      if (reach !== 'unknown' || followed?.edited.has(name) || !standing.isSettled()) return definition;
      for (const marked of marks.keys())
        if (line < marked && marked <= lastLine) marks.set(marked, 'untested');
      return { ...definition, reach: 'untested', stale: false };
    })
    .map((definition): FunctionView => {
      const { name, firstLine, line, lastLine, stale: edited } = definition;
      const sharing = namesakes(source, name);
      const own = sharing.find((each) => each.line === line);
      const region = own ? ownRegion(map().regions.get(name)!, own) : file?.regions.get(name);
      const running = region ? [...map().testsIn(region)] : [];
      const tests = own ? running.length : definition.tests;
      const alone = own && attribution.reach({ file: map(), region: region! }, tests);
      const reach = !alone ? definition.reach : edited && alone === 'untested' ? 'unknown' : alone;
      const found = reach === 'untested' ? undefined : verdicts.get(name)?.[own ? sharing.indexOf(own) : 0];
      const stale = edited || !!found?.stale;
      const verified = found && {
        ...{ verdict: found.verdict, depth: found.depth, reason: found.reason, stale },
        survivors: stale ? [] : moved(found.survivors),
      };
      const failing = running.filter(fails).length;
      const isUnrun = running.length > 0 && !running.some(loads);
      const state = verified && !stale ? verified.verdict : reach;
      const mark = edited || isUnrun || state === 'unknown' ? 'stale' : failing > 0 ? 'failing' : state;
      // Import runs every `def` line, so that line shows the function's state instead of its own.
      marks.set(line, mark);
      const element = elementId(source.path, name);
      const known = basis !== 'part' || mark !== 'untested';
      return {
        element,
        body: own ? `${source.path}:${region!.ranges[0]![0]}-${lastLine}` : element,
        name,
        firstLine,
        line,
        reach,
        tests,
        failing,
        edited,
        verified,
        mark: known ? mark : undefined,
      };
    });
  // After part of the suite, a line that has not run may well be tested.
  if (basis === 'part') for (const [line, mark] of marks) if (mark === 'untested') marks.delete(line);
  return { basis, marks, functions, tests, inherited, hints: [] };
}

function lineMarks(
  lines: readonly LineMark[],
  file: FileAttribution | undefined,
  { fails, loads }: Record<'fails' | 'loads', (test: number) => boolean>,
  branches: boolean,
): Map<number, Mark> {
  const failed = file?.testCounts((context) => fails(testOf(context)));
  const loaded = file?.testCounts((context) => loads(testOf(context)));
  const markOf = ({ line, reach, tests, stale }: LineMark): Mark => {
    if (stale || reach === 'unknown') return 'stale';
    if (reach !== 'executed') return reach;
    // Its tests are all in files that no longer load.
    if (tests > 0 && loaded?.has(line) === false) return 'stale';
    if (failed?.has(line)) return 'failing';
    const ways = branches ? file?.branches.byLine.get(line) : undefined;
    return ways && ways.taken.length < ways.exits.length ? 'partial' : 'executed';
  };
  return new Map(lines.map((line) => [line.line, markOf(line)]));
}

export interface ShownTest extends CoveringTest {
  readonly failing: boolean;
}

/** Failing tests first, and otherwise in their order. */
export async function withResults(
  workspace: Workspace,
  tests: readonly CoveringTest[],
): Promise<ShownTest[]> {
  const failing = await failingTests(workspace);
  return tests
    .map((test) => ({ ...test, failing: failing.has(test.id) }))
    .sort((a, b) => Number(b.failing) - Number(a.failing));
}

export async function lineTests(
  workspace: Workspace,
  { path, text, line, limit }: OpenFile & { readonly line: number; readonly limit: number },
): Promise<{ tests: ShownTest[]; total: number }> {
  const source = await sourceOf(workspace, path, text);
  const header = source?.structure.definitions.find((each) => each.line === line);
  let covering: CoveringTest[];
  if (header && namesakes(source!, header.name).includes(header)) {
    const attribution = await workspace.attribution();
    const file = attribution.on(source!);
    covering = attribution.testsIn([{ file, region: ownRegion(file.regions.get(header.name)!, header) }]);
  } else covering = await testsOnLine(workspace, path, line, text);
  const tests = await withResults(workspace, covering);
  return { tests: tests.slice(0, limit), total: tests.length };
}

/** The innermost definition around a line, or else the file. */
export async function elementAt(
  workspace: Workspace,
  { path, text, line }: OpenFile & { readonly line: number },
): Promise<string> {
  const sources = await workspace.sources();
  const source = text === undefined ? sources.read(path) : sources.parse(path, text);
  const around = source && definitionsAround(source.structure, line);
  const isTest = (await attributionIfAny(workspace))?.isTestFile(path) ?? false;
  // A function inside a test is part of that test.
  const found = (isTest && around?.find(({ kind }) => kind !== 'class')) || around?.at(-1);
  return found ? elementId(path, found.name) : path;
}
