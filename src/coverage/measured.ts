import type { Footprint, ReportedAnalysis, Trace } from '../attribution/recording.ts';

/** A coverage file in its own terms: paths as they were written, contexts as they were spelled. */
export interface Measured {
  readonly contexts: readonly string[];
  readonly files: readonly MeasuredFile[];
  readonly branches: boolean;
  readonly warnings: readonly string[];
}

export interface MeasuredFile {
  readonly path: string;
  /** Here, `contexts` are indexes into `Measured.contexts`. */
  readonly footprints: readonly Footprint[];
  /** What ran, by whom the file does not say. */
  readonly anonymous?: Trace;
  readonly reported?: ReportedAnalysis;
}

/** Every line that ran, whoever ran it. */
export function linesOf(file: MeasuredFile): Set<number> {
  const lines = new Set(file.anonymous?.lines);
  for (const footprint of file.footprints) for (const line of footprint.lines) lines.add(line);
  return lines;
}

/** Sorted, each once. */
export function ascending(numbers: Iterable<number>): Uint32Array {
  const sorted = new Uint32Array(Array.isArray(numbers) ? numbers : [...numbers]).sort();
  let kept = 0;
  for (const number of sorted) if (kept === 0 || number !== sorted[kept - 1]) sorted[kept++] = number;
  return kept === sorted.length ? sorted : sorted.slice(0, kept);
}
