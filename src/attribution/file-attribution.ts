import { branchCoverage, statementStarts } from '../python/statements/branches.ts';
import { definitionsByName } from '../python/definitions.ts';
import { followLines, type Followed } from '../python/follow-lines.ts';
import type { SourceFile, Structure } from '../python/structure-types.ts';
import { followTemplateLines } from './application/template-edits.ts';
import { lowerBound, moveTrace, sortedSet, within, type LineRange } from './lines.ts';
import { testOf, type Footprint, type RecordedFile, type Trace } from './recording.ts';
import type { Tally } from './percentage.ts';

/** What coverage alone can say about some code. Mutation testing refines `executed`. */
export type Reach = 'untested' | 'import-only' | 'executed';

/** The lines that an answer is about. */
export interface Region {
  readonly ranges: readonly LineRange[];
  /**
   * Lines of `def f(): return 1` outside any function. Importing the module runs them too, so they
   * count only for a test that did not import it.
   */
  readonly oneLiners?: readonly number[];
}

export const WHOLE_FILE: Region = { ranges: [[1, Infinity]] };

/** One file's recording, moved to today's text, with every line at the start of its statement. */
export class FileAttribution {
  /** The text is not the one that was recorded. */
  readonly changed: boolean;
  /** Definitions whose code differs from the recorded one; the empty name is the module's own level. */
  readonly edited: ReadonlySet<string>;
  readonly footprints: readonly Footprint[];
  readonly outside: Trace;
  /** Every line that anything ran. */
  readonly ran: Uint32Array;
  readonly statements: ArrayLike<number>;
  /** Statements written since the recording, so it is not known whether they run. */
  readonly unrecorded: ReadonlySet<number>;
  readonly #startOf: (line: number) => number;
  #branches: ReturnType<typeof branchCoverage> | undefined;
  #regions: Map<string, Region> | undefined;

  constructor(
    readonly source: SourceFile,
    readonly recorded: RecordedFile,
    before: SourceFile,
  ) {
    const startOf = (this.#startOf = statementStarts(source.countable));
    const followed = before.hash === source.hash ? undefined : followSource(before, source);
    const move = <T extends Trace>(trace: T): T =>
      atStatementStarts(followed ? moveTrace(trace, (line) => followed.map(line)) : trace, startOf);
    this.changed = followed !== undefined;
    this.edited = followed?.edited ?? new Set();
    this.footprints = recorded.footprints.map(move);
    this.outside = move(recorded.outside);
    const reported = followed ? undefined : recorded.reported;
    this.statements = reported
      ? sortedSet([...reported.executed, ...reported.missing])
      : source.countable.statements;
    const ran = new Set(reported?.executed);
    for (const trace of [this.outside, ...this.footprints]) for (const line of trace.lines) ran.add(line);
    this.ran = sortedSet(ran);
    const known = followed && new Set(before.countable.statements.map((line) => followed.map(line)));
    this.unrecorded = new Set(known ? source.countable.statements.filter((line) => !known.has(line)) : []);
  }

  /** The body of every definition, by name. */
  get regions(): ReadonlyMap<string, Region> {
    return (this.#regions ??= regionsOf(this.source.structure, this.#startOf));
  }

  /** The region for a user's line range. A line in the middle of a statement selects the whole statement. */
  regionOfLines(first: number, last: number): Region {
    return { ranges: [[this.#startOf(first), last]] };
  }

  /** The lines of the region that a footprint ran. */
  linesIn({ lines }: Trace, region: Region): number[] {
    const found = within(lines, region.ranges);
    const first = this.source.countable.statements[0];
    if (!region.oneLiners || first === undefined || !has(lines, first)) return found;
    return found.filter((line) => line === first || !region.oneLiners?.includes(line));
  }

  /** The tests that ran the region, by index. */
  testsIn(region: Region): Set<number> {
    const tests = new Set<number>();
    for (const footprint of this.footprints) {
      if (this.linesIn(footprint, region).length === 0) continue;
      for (const context of footprint.contexts) tests.add(testOf(context));
    }
    return tests;
  }

  /** For each line that tests ran, how many did; in the `wanted` contexts alone, if that is given. */
  testCounts(wanted?: (context: number) => boolean): Map<number, number> {
    const byTest = new Map<number, Uint32Array[]>();
    for (const { lines, contexts } of this.footprints) {
      for (const context of wanted ? contexts.filter(wanted) : contexts)
        byTest.set(testOf(context), [...(byTest.get(testOf(context)) ?? []), lines]);
    }
    const size = (this.ran.at(-1) ?? 0) + 1;
    const [counts, lastTest] = [new Uint32Array(size), new Int32Array(size).fill(-1)];
    for (const [test, traces] of byTest) {
      for (const lines of traces) {
        for (const line of lines) {
          if (lastTest[line] !== test) counts[line]!++;
          lastTest[line] = test;
        }
      }
    }
    return new Map([...this.ran].filter((line) => counts[line]).map((line) => [line, counts[line]!]));
  }

  ranOutside(region: Region): boolean {
    return within(this.outside.lines, region.ranges).some((line) => !region.oneLiners?.includes(line));
  }

  hasRun(line: number): boolean {
    return has(this.ran, line);
  }

  missingIn(region: Region): number[] {
    return within(this.statements, region.ranges).filter((line) => !this.hasRun(line));
  }

  tally(region: Region, withBranches: boolean): Tally {
    const statements = within(this.statements, region.ranges).length;
    const lines = { statements, covered: statements - this.missingIn(region).length };
    if (!withBranches) return { ...lines, branches: 0, coveredBranches: 0 };
    const reported = this.changed ? undefined : this.recorded.reported;
    if (reported && region === WHOLE_FILE) {
      return { ...lines, branches: reported.branches, coveredBranches: reported.coveredBranches };
    }
    let [branches, coveredBranches] = [0, 0];
    for (const line of within(this.statements, region.ranges)) {
      branches += this.branches.byLine.get(line)?.exits.length ?? 0;
      coveredBranches += this.branches.byLine.get(line)?.taken.length ?? 0;
    }
    return { ...lines, branches, coveredBranches };
  }

  /** Meaningful only when the recording measured branches. */
  get branches(): ReturnType<typeof branchCoverage> {
    if (this.#branches) return this.#branches;
    const { reported, outside, footprints } = this.recorded;
    // An old JSON report says how many branches were taken, and not which.
    const hasCountsOnly =
      !!reported?.coveredBranches && ![outside, ...footprints].some(({ arcs }) => arcs?.length);
    return (this.#branches = branchCoverage(
      hasCountsOnly ? { ...this.source.countable, branches: [] } : this.source.countable,
      [this.outside, ...this.footprints].flatMap((trace) => (trace.arcs ? [trace.arcs] : [])),
    ));
  }

  /** The functions and methods whose bodies the footprints enter, with how many lines of each they run. */
  functionsIn(footprints: readonly Footprint[]): Map<string, number> {
    const distinct = [...new Set(footprints.flatMap(({ lines }) => [...lines]))];
    const all = { lines: Uint32Array.from(distinct).sort() };
    const found = new Map<string, number>();
    for (const { kind, name } of this.source.structure.definitions) {
      const region = this.regions.get(name)!;
      if (kind === 'class') continue;
      const lines = region.oneLiners
        ? new Set(footprints.flatMap((footprint) => this.linesIn(footprint, region))).size
        : this.linesIn(all, region).length;
      if (lines > 0) found.set(name, lines);
    }
    return found;
  }

  /** Whether the definition, or one inside it, has been edited since the recording. */
  isEdited(name: string): boolean {
    return [...this.edited].some((edited) => edited === name || edited.startsWith(`${name}::`));
  }
}

/** Follows the lines of a Python file or a template through an edit. */
export function followSource(before: SourceFile, after: SourceFile): Followed {
  return after.isTemplate ? followTemplateLines(before.text, after.text) : followLines(before, after);
}

function has(sorted: ArrayLike<number>, line: number): boolean {
  return sorted[lowerBound(sorted, line)] === line;
}

function atStatementStarts<T extends Trace>(trace: T, startOf: (line: number) => number): T {
  const lines = new Uint32Array(trace.lines.length);
  let length = 0;
  for (const line of trace.lines) {
    const start = startOf(line);
    if (length === 0 || start > lines[length - 1]!) lines[length++] = start;
  }
  return { ...trace, lines: lines.subarray(0, length) };
}

function regionsOf(structure: Structure, startOf: (line: number) => number): Map<string, Region> {
  const byName = definitionsByName(structure);
  const insideFunction = (name: string): boolean => {
    const parent = name.slice(0, Math.max(0, name.lastIndexOf('::')));
    return parent !== '' && (byName.get(parent)?.[0]?.kind !== 'class' || insideFunction(parent));
  };
  return new Map(
    [...byName].map(([name, all]) => {
      const real = all.filter(({ decorators }) => !decorators.some((each) => /(^|\.)overload$/.test(each)));
      const bodies = real.length > 0 ? real : all;
      const ranges = bodies.map(({ bodyLine, lastLine }): LineRange => [startOf(bodyLine), lastLine]);
      const oneLiners = bodies
        .filter(({ kind, line, bodyLine }) => kind !== 'class' && startOf(bodyLine) <= line)
        .map(({ bodyLine }) => startOf(bodyLine));
      return [name, oneLiners.length > 0 && !insideFunction(name) ? { ranges, oneLiners } : { ranges }];
    }),
  );
}
