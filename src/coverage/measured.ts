import type { ReportedAnalysis, Trace } from '../attribution/recording.ts';

/** A coverage file in its own terms: paths as they were written, contexts as they were spelled. */
export interface Measured {
  readonly contexts: readonly string[];
  readonly files: readonly MeasuredFile[];
  readonly branches: boolean;
  readonly warnings: readonly string[];
  /** For a database, the release of coverage.py that wrote it. */
  readonly release?: string;
}

export interface MeasuredFile {
  readonly path: string;
  readonly footprints: readonly MeasuredFootprint[];
  /** Lines that ran without a named context. */
  readonly outside?: Trace;
  readonly reported?: ReportedAnalysis;
  /** How many of the lines that are reported as executed are not counted. */
  readonly surplus?: number;
}

export interface MeasuredFootprint extends Trace {
  /** Indexes into `Measured.contexts`. */
  readonly contexts: readonly number[];
}

/** Far beyond any source file, and small enough to size a table by. */
export const LAST_LINE = 10_000_000;

/** Branches use negative line numbers for entries and exits, so those are valid too. */
export const isLineNumber = (value: unknown): value is number =>
  Number.isInteger(value) && Math.abs(value as number) <= LAST_LINE;

/** Sorts and removes duplicates. Most lists are already so, and are only copied. */
export function ascending(numbers: readonly number[]): Uint32Array {
  const sorted = new Uint32Array(numbers);
  if (numbers.every((number, i) => i === 0 || number > numbers[i - 1]!)) return sorted;
  sorted.sort();
  let kept = 0;
  for (const number of sorted) if (kept === 0 || number !== sorted[kept - 1]) sorted[kept++] = number;
  return kept === sorted.length ? sorted : sorted.slice(0, kept);
}
