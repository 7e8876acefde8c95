import type { Trace } from './recording.ts';

export type LineRange = readonly [first: number, last: number];

/** Where a recorded line stands in another version of its file; undefined when its statement changed or went. */
export type LineMap = (line: number) => number | undefined;

/** The index of the first value that is at least `value`. */
export function lowerBound(sorted: ArrayLike<number>, value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The lines that lie in the ranges, which must be sorted and must not overlap. */
export function within(sorted: ArrayLike<number>, ranges: readonly LineRange[]): number[] {
  const found: number[] = [];
  for (const [first, last] of ranges) {
    for (let i = lowerBound(sorted, first); i < sorted.length && sorted[i]! <= last; i++)
      found.push(sorted[i]!);
  }
  return found;
}

/** The same lines as sorted ranges that do not overlap. */
export function merged(ranges: readonly LineRange[]): LineRange[] {
  const all: [number, number][] = [];
  for (const [first, last] of ranges.filter(([from, to]) => from <= to).sort((a, b) => a[0] - b[0])) {
    const previous = all.at(-1);
    if (previous && first <= previous[1]) previous[1] = Math.max(previous[1], last);
    else all.push([first, last]);
  }
  return all;
}

export function sortedSet(values: Iterable<number>): Uint32Array {
  return Uint32Array.from(new Set(values)).sort();
}

export function moveTrace<T extends Trace>(trace: T, map: LineMap): T {
  const lines = sortedSet([...trace.lines].flatMap((line) => map(line) ?? []));
  if (!trace.arcs) return { ...trace, lines };
  const moveEnd = (end: number) => Math.sign(end) * (map(Math.abs(end)) ?? (end === -1 ? 1 : NaN));
  const arcs: number[] = [];
  for (let i = 0; i < trace.arcs.length; i += 2) {
    const [from, to] = [moveEnd(trace.arcs[i]!), moveEnd(trace.arcs[i + 1]!)];
    if (!Number.isNaN(from + to)) arcs.push(from, to);
  }
  return { ...trace, lines, arcs: Int32Array.from(arcs) };
}

/** Groups `lines` into ranges. Statements that are consecutive in `all` share a range, even with blank lines between. */
export function runsOf(lines: readonly number[], all: ArrayLike<number>): LineRange[] {
  const runs: [number, number][] = [];
  for (const line of lines) {
    const last = runs.at(-1);
    if (last && all[lowerBound(all, line) - 1] === last[1]) last[1] = line;
    else runs.push([line, line]);
  }
  return runs;
}
