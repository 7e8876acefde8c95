import type { Attribution } from '../attribution/attribution.ts';
import { WHOLE_FILE, type FileAttribution } from '../attribution/file-attribution.ts';
import { sumOf, type Tally } from '../attribution/percentage.ts';
import type { TimeSlicer } from '../time-slicer.ts';

/** The files that count in the percentage, as every format of coverage needs them. */
export interface Covered {
  readonly attribution: Attribution;
  readonly files: readonly CoveredFile[];
  readonly total: Tally;
  /** Whether it is known which branches were taken. */
  readonly branches: boolean;
}

export interface CoveredFile {
  readonly path: string;
  readonly file: FileAttribution;
  readonly tally: Tally;
  readonly lines: readonly CoveredLine[];
}

/** A statement. `exits` is empty unless it branches; a negative one leaves the function. */
export interface CoveredLine {
  readonly line: number;
  readonly ran: boolean;
  readonly exits: readonly { readonly to: number; readonly taken: boolean }[];
}

export async function coveredIn(attribution: Attribution, slicer: TimeSlicer): Promise<Covered> {
  const { recording } = attribution;
  // The first format of coverage.json counts branches, and does not say which they are.
  const branches =
    recording.branches &&
    [...recording.files.values()].some(({ outside, footprints }) =>
      [outside, ...footprints].some(({ arcs }) => arcs?.length),
    );
  const paths = attribution.paths().filter((path) => attribution.counts(path));
  const files: CoveredFile[] = [];
  for (const path of paths) {
    const file = attribution.file(path);
    if (!file) continue;
    const missing = new Set(file.missingIn(WHOLE_FILE));
    const lines = Array.from(file.statements, (line) => {
      const { exits = [], taken = [] } = (branches && file.branches.byLine.get(line)) || {};
      return { line, ran: !missing.has(line), exits: exits.map((to) => ({ to, taken: taken.includes(to) })) };
    });
    files.push({ path, file, tally: file.tally(WHOLE_FILE, branches), lines });
    if (slicer.due) await slicer.pause(files.length, paths.length);
  }
  return { attribution, files, total: sumOf(files.map(({ tally }) => tally)), branches };
}

/** A file's functions and methods that have statements, one for each name. */
export function functionsOf({ file }: CoveredFile): { name: string; line: number; tally: Tally }[] {
  const last = new Map(file.source.structure.definitions.map((definition) => [definition.name, definition]));
  return [...last.values()]
    .filter(({ kind }) => kind !== 'class')
    .map(({ name, line }) => ({ name, line, tally: file.tally(file.regions.get(name)!, false) }))
    .filter(({ tally }) => tally.statements > 0);
}
