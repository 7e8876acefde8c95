import type { Attribution, Place } from '../attribution/attribution.ts';
import { caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { WHOLE_FILE, type Tally } from '../attribution/file-attribution.ts';
import { runsOf, type LineRange } from '../attribution/lines.ts';
import { displayPercent, percentOf, sumOf } from '../attribution/percentage.ts';
import { elementId } from '../attribution/source-elements.ts';
import type { Job } from '../job.ts';
import { placesOf, resolveSource } from './elements.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Measured extends Tally {
  readonly percent: number;
  /** Rounded as `coverage report` rounds it. */
  readonly display: string;
}

/** A function, or the rest of a module, with statements that nothing ran. */
export interface Gap {
  readonly id: string;
  readonly path: string;
  /** Absent for the module's own level. */
  readonly name?: string;
  readonly line: number;
  readonly missed: number;
  readonly missing: readonly LineRange[];
  /** None of the function's body ran. */
  readonly untested: boolean;
}

export interface Coverage extends Measured, CoverageCaveats {
  readonly element: string;
  /** Coverage files, and `.whotests` for our own runs. */
  readonly origins: readonly string[];
  readonly files: readonly (Measured & { readonly path: string })[];
  /** Code under test before test code, and then the most missed statements first. */
  readonly gaps: readonly Gap[];
  /** The tests never entered the workspace's code. The first warning says more. */
  readonly unentered: boolean;
}

/** The coverage of the workspace, or of one element. */
export async function coverageOf(workspace: Workspace, input?: string, job?: Job): Promise<Coverage> {
  const element = input ? await resolveSource(workspace, input) : undefined;
  const attribution = await workspace.attribution(job);
  const counted = !element || element.kind === 'folder' ? countedIn(attribution, element?.path ?? '') : [];
  const places = element && counted.length === 0 ? placesOf(attribution, element) : counted;
  const files = places.map(({ file, region }) => ({
    path: file.source.path,
    ...measure(attribution, file.tally(region, attribution.recording.branches)),
  }));
  const isTest = ({ path }: Gap) => Number(attribution.isTestFile(path));
  return {
    element: element?.id ?? './',
    origins: attribution.provenance.origins,
    ...measure(attribution, sumOf(files)),
    files,
    gaps: places.flatMap(gapsIn).sort((a, b) => isTest(a) - isTest(b) || b.missed - a.missed),
    unentered: attribution.provenance.unentered !== undefined,
    ...caveatsAbout(attribution, places),
  };
}

/** The workspace's figure alone, without the cost of finding the gaps. */
export function totalCoverage(attribution: Attribution): Measured {
  const { branches } = attribution.recording;
  const tallies = countedIn(attribution, '').map(({ file, region }) => file.tally(region, branches));
  return measure(attribution, sumOf(tallies));
}

function measure({ provenance }: Attribution, tally: Tally): Measured {
  const percent = percentOf(tally);
  return { ...tally, percent, display: displayPercent(percent, provenance.precision) };
}

function countedIn(attribution: Attribution, folder: string): Place[] {
  return attribution
    .paths()
    .filter((path) => path.startsWith(folder) && attribution.counts(path))
    .flatMap((path) => attribution.file(path) ?? [])
    .map((file) => ({ file, region: WHOLE_FILE }));
}

function gapsIn({ file, region }: Place): Gap[] {
  const missing = new Set(file.missingIn(region));
  if (missing.size === 0) return [];
  const { path, structure } = file.source;
  const gaps: Gap[] = [];
  const add = (lines: number[], gap: Pick<Gap, 'id' | 'name' | 'line' | 'untested'>) => {
    if (lines.length > 0)
      gaps.push({ ...gap, path, missed: lines.length, missing: runsOf(lines, file.statements) });
  };
  const functions = structure.definitions.filter(({ kind }) => kind !== 'class');
  // Inner functions first, so that each statement goes to the nearest one around it.
  const seen = new Set<string>();
  for (const { name, line } of functions.toReversed()) {
    if (seen.has(name)) continue;
    seen.add(name);
    const body = file.regions.get(name)!;
    const own = file.missingIn(body).filter((each) => missing.delete(each));
    add(own, { id: elementId(path, name), name, line, untested: file.tally(body, false).covered === 0 });
  }
  gaps.reverse();
  add([...missing], { id: path, line: [...missing][0] ?? 1, untested: false });
  return gaps;
}
