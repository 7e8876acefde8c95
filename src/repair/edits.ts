import type { SourceFile } from '../python/structure-types.ts';

/** A correction of one place. Offsets are those of the file as it is saved. */
export interface Edit {
  readonly source: SourceFile;
  readonly start: number;
  readonly end: number;
  readonly text: string;
  /** The line of the statement or function that it corrects. */
  readonly line: number;
  /** The kind of bug. */
  readonly bug: string;
}

/** Edits that do not overlap. */
export type Patch = readonly Edit[];

export function overlaps(a: Edit, b: Edit): boolean {
  return a.source === b.source && (a.line === b.line || (a.start < b.end && b.start < a.end));
}

/** The text of each file with the edits made. They must not overlap. */
export function applied(edits: readonly Edit[]): Map<SourceFile, string> {
  const texts = new Map<SourceFile, string>();
  for (const { source, start, end, text } of edits.toSorted((a, b) => b.start - a.start || b.end - a.end)) {
    const whole = texts.get(source) ?? source.text;
    texts.set(source, whole.slice(0, start) + text + whole.slice(end));
  }
  return texts;
}
