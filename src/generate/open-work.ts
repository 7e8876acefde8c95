import type { Definition, SourceFile } from '../python/structure-types.ts';
import { gapsOf, openMutants, type Gap, type OpenMutant } from './gaps.ts';
import type { SeenCall, SuspectedBug } from './protocol.ts';

/** What the existing tests already do. A generated test is kept only for doing more. */
export interface Baseline {
  readonly lines: ReadonlySet<number>;
  /** Whether a mutant on one of those lines is known to go unnoticed. */
  survives(definition: string, mutant: string): boolean;
  readonly calls: readonly SeenCall[];
}

export const NO_TESTS: Baseline = { lines: new Set(), survives: () => false, calls: [] };

interface Findings {
  readonly survivors: readonly number[];
  readonly reasons: Readonly<Record<string, string>>;
  readonly bugs: readonly SuspectedBug[];
}

/** The statements and the mutants that the existing tests leave to new ones. */
export class OpenWork {
  readonly functions: readonly Definition[];
  readonly statements: readonly number[];
  readonly wantedLines: readonly number[];
  readonly mutants: readonly OpenMutant[];

  /** Of the functions between the lines of `focus` that `isWanted` accepts. */
  constructor(
    private readonly source: SourceFile,
    baseline: Baseline,
    focus: readonly [number, number] | null,
    isWanted: (definition: string) => boolean = () => true,
  ) {
    const inFocus = (first: number, last = first): boolean =>
      !focus || (first <= focus[1] && focus[0] <= last);
    this.functions = source.structure.definitions.filter(
      (each) => each.kind !== 'class' && inFocus(each.firstLine, each.lastLine) && isWanted(each.name),
    );
    this.statements = source.structure.statements.filter(
      (line) =>
        inFocus(line) &&
        this.functions.some(({ bodyLine, lastLine }) => bodyLine <= line && line <= lastLine),
    );
    this.wantedLines = this.statements.filter((line) => !baseline.lines.has(line));
    this.mutants = openMutants(source, this.functions, (definition, id, line) => {
      return inFocus(line) && (!baseline.lines.has(line) || baseline.survives(definition, id));
    });
  }

  /** What these tests do, and what they leave. `mutants` are those that their kills are numbered by. */
  after(
    tests: readonly { lines: readonly number[]; kills: readonly number[] }[],
    found: Findings,
    mutants = this.mutants,
  ): {
    lines: { total: number; before: number; after: number };
    mutants: { open: number; killed: number };
    gaps: Gap[];
  } {
    const run = new Set(tests.flatMap(({ lines }) => lines));
    const killed = new Set(tests.flatMap(({ kills }) => kills));
    const unrun = new Set(this.wantedLines.filter((line) => !run.has(line)));
    const survivors = found.survivors.filter((id) => !killed.has(id)).map((id) => mutants[id]!);
    const suspected = found.bugs.map(({ definition }) => [
      definition,
      'has a suspected bug, which is not pinned',
    ]);
    const reasons = { ...found.reasons, ...(Object.fromEntries(suspected) as Record<string, string>) };
    const total = this.statements.length;
    return {
      lines: { total, before: total - this.wantedLines.length, after: total - unrun.size },
      mutants: { open: this.mutants.length, killed: killed.size },
      gaps: gapsOf(this.source, this.functions, unrun, survivors, reasons),
    };
  }

  newLines(lines: readonly number[]): number {
    return lines.filter((line) => this.wantedLines.includes(line)).length;
  }
}
