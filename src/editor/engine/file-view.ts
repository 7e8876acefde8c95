import type { CoveringTest } from '../../attribution/attribution.ts';
import type { FileAttribution } from '../../attribution/file-attribution.ts';
import { testOf } from '../../attribution/recording.ts';
import { elementId } from '../../attribution/source-elements.ts';
import { definitionsAround } from '../../python/definitions.ts';
import { followLines } from '../../python/follow-lines.ts';
import type { FunctionVerdict, Verdict } from '../../verdicts/verdict.ts';
import type { DefinitionMark, LineMark, TestMark } from '../../queries/annotations.ts';
import { annotate, sourceOf, testsOnLine } from '../../queries/annotations.ts';
import { verdictsOf } from '../../verdicts/stored-verdicts.ts';
import { hintsIn } from '../../verify/hints.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { attributionIfAny, type Basis, basisOf, failingTests } from './summary.ts';

export type Mark = Verdict | 'partial' | 'stale' | 'failing';

export interface FunctionView extends Pick<
  DefinitionMark,
  'name' | 'firstLine' | 'line' | 'reach' | 'tests'
> {
  readonly element: string;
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
  const { tests } = annotations;
  if (annotations.isTestFile && !source.isTemplate) {
    return { basis, marks: new Map(), functions: [], tests, hints: hintsIn(source.path, source.text) };
  }
  const failed = await failingTests(workspace);
  const fails = (test: number): boolean => failed.has(attribution.tests[test]!);
  // Mapping the recording onto a buffer is the slowest step, so do it only when failures or branches need it.
  const file = failed.size > 0 || attribution.recording.branches ? attribution.on(source) : undefined;
  const marks = lineMarks(annotations.lines, file, fails, attribution.recording.branches);
  const verdicts = source.isTemplate ? undefined : await verdictsOf(workspace, source.path);
  const functions = annotations.definitions
    .filter(({ kind }) => kind !== 'class')
    .map(({ name, firstLine, line, reach, tests, stale: edited }): FunctionView => {
      const found = reach === 'untested' ? undefined : verdicts?.get(name);
      const stale = edited || !!found?.stale;
      const verified = found && { ...found, stale, survivors: stale ? [] : moved(found.survivors) };
      const failing = [...(file?.testsIn(file.regions.get(name)!) ?? [])].filter(fails).length;
      const state = verified && !stale ? verified.verdict : reach;
      const mark = edited || state === 'unknown' ? 'stale' : failing > 0 ? 'failing' : state;
      // Import runs every `def` line, so that line shows the function's state instead of its own.
      marks.set(line, mark);
      const element = elementId(source.path, name);
      const known = basis !== 'part' || mark !== 'untested';
      return {
        element,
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
  return { basis, marks, functions, tests, hints: [] };
}

function lineMarks(
  lines: readonly LineMark[],
  file: FileAttribution | undefined,
  fails: (test: number) => boolean,
  branches: boolean,
): Map<number, Mark> {
  const failed = file?.testCounts((context) => fails(testOf(context)));
  const markOf = ({ line, reach, stale }: LineMark): Mark => {
    if (stale || reach === 'unknown') return 'stale';
    if (reach !== 'executed') return reach;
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
  const tests = await withResults(workspace, await testsOnLine(workspace, path, line, text));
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
