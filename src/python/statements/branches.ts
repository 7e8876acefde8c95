import type { Countable } from '../structure-types.ts';

export interface BranchCoverage {
  readonly total: number;
  readonly covered: number;
  /** For each line that branches: where it can lead, and where it did. Negative numbers leave the function. */
  readonly byLine: Map<number, { exits: number[]; taken: number[] }>;
}

/** Gives the first line of the statement that a line belongs to. */
export function statementStarts({ spans }: Pick<Countable, 'spans'>): (line: number) => number {
  const starts = new Uint32Array((spans.at(-1)?.[1] ?? 0) + 1);
  for (const [first, last] of spans) starts.fill(first, first, last + 1);
  return (line) => starts[line] || line;
}

/**
 * Branch counts as coverage.py reports them. Each array holds pairs of from and to, as a tracer saw them.
 * Every exit of a line marked `no branch` counts as taken.
 */
export function branchCoverage(structure: Countable, arcs: readonly Int32Array[]): BranchCoverage {
  const startOf = statementStarts(structure);
  const seen = new Map(structure.branches.map(({ line }) => [line, new Set<number>()]));
  for (const pairs of arcs) {
    for (let i = 0; i < pairs.length; i += 2) {
      const to = pairs[i + 1]!;
      seen.get(startOf(pairs[i]!))?.add(to < 0 ? -startOf(-to) : startOf(to));
    }
  }
  const byLine: BranchCoverage['byLine'] = new Map();
  let [total, covered] = [0, 0];
  for (const { line, exits, detour, excused } of structure.branches) {
    const reached = seen.get(line)!;
    if (detour && reached.delete(detour[0])) reached.add(detour[1]);
    // Python 3.9 says that a module starts, and so is left, at its first statement.
    if (exits[0] === -1 && [...reached].some((to) => to < 0 && -to < line)) reached.add(-1);
    const taken = exits.filter((to) => excused || reached.has(to));
    byLine.set(line, { exits: [...exits], taken });
    total += exits.length;
    covered += taken.length;
  }
  return { total, covered, byLine };
}
