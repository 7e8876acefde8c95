import type { Attribution, Place } from '../attribution/attribution.ts';
import { applicationWarnings, caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { WHOLE_FILE } from '../attribution/file-attribution.ts';
import { runsOf, type LineRange } from '../attribution/lines.ts';
import { displayPercent, percentOf, sumOf, type Tally } from '../attribution/percentage.ts';
import { elementId, type SourceElement } from '../attribution/source-elements.ts';
import type { Job } from '../job.ts';
import { placesOf, resolveSourceOrTemplate } from './elements.ts';
import { routeCoverage, type RouteCoverage } from './routes.ts';
import { outsideNote } from '../workspace/outside-failures.ts';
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
  /** Absent for the module's own level, and for a template. */
  readonly name?: string;
  readonly line: number;
  readonly missed: number;
  readonly missing: readonly LineRange[];
  /** None of the function's body ran, or none of the template. */
  readonly untested: boolean;
  /** It is in a migration or in test code, where a gap matters less. */
  readonly minor?: 'migration' | 'test';
}

export interface Coverage extends Measured, CoverageCaveats {
  readonly element: string;
  /** Coverage files, and `.whotests` for our own runs. */
  readonly origins: readonly string[];
  readonly files: readonly (Measured & { readonly path: string })[];
  /** Code under test, then migrations, then test code; and in each the most missed statements first. */
  readonly gaps: readonly Gap[];
  /** The templates beside the Python code, which do not count in its figures. Absent if there are none. */
  readonly templates?: Measured & Pick<Coverage, 'files' | 'gaps'>;
  /** The routes whose views are in the element. Absent if there are none. */
  readonly routes?: RouteCoverage;
  /** The tests never entered the workspace's code. The first warning says more. */
  readonly unentered: boolean;
}

/** In place of a path, it asks for the routes alone. The start of their patterns may follow. */
export const ROUTES = 'routes:';

/** Django's and Alembic's. */
const MIGRATION = /^class Migration\b.*Migration\)|^down_revision\b|^from alembic import context\b/m;

/** The coverage of the workspace, or of one element. */
export async function coverageOf(workspace: Workspace, input?: string, job?: Job): Promise<Coverage> {
  const prefix = /^routes:(\/.*)?$/s.exec(input?.trim() ?? '');
  const element = input && !prefix ? await resolveSourceOrTemplate(workspace, input) : undefined;
  const attribution = await workspace.attribution(job);
  const folder = prefix ? undefined : !element ? '' : element.kind === 'folder' ? element.path : undefined;
  const counted = folder === undefined ? [] : countedIn(attribution, folder);
  const places = element && counted.length === 0 ? placesOf(attribution, element) : counted;
  const beside =
    folder === undefined || places[0]?.file.source.isTemplate ? [] : templatesIn(attribution, folder);
  const routes = routeCoverage(attribution, ({ pattern, view }) =>
    prefix ? pattern.startsWith(prefix[1] ?? '') : holdsView(element, view),
  );
  const caveats = caveatsAbout(attribution, [...places, ...beside]);
  const warnings = [
    ...outsideNote(workspace),
    ...caveats.warnings,
    ...(routes || prefix ? applicationWarnings(attribution) : []),
  ];
  return {
    element: prefix?.[0] ?? element?.id ?? './',
    origins: attribution.provenance.origins,
    ...figuresOf(attribution, places),
    ...(beside.length > 0 && { templates: figuresOf(attribution, beside) }),
    ...(routes && { routes }),
    unentered: attribution.provenance.unentered !== undefined,
    ...caveats,
    warnings: [...new Set(warnings)],
  };
}

function figuresOf(
  attribution: Attribution,
  places: readonly Place[],
): Measured & Pick<Coverage, 'files' | 'gaps'> {
  const files = places.map(({ file, region }) => ({
    path: file.source.path,
    ...measure(attribution, file.tally(region, attribution.recording.branches)),
  }));
  const gaps = places.flatMap((place): Gap[] => {
    const [own, { path, text }] = [gapsIn(place), place.file.source];
    const minor = attribution.isTestFile(path)
      ? 'test'
      : own.length > 0 && MIGRATION.test(text) && 'migration';
    return minor ? own.map((gap) => ({ ...gap, minor })) : own;
  });
  return { ...measure(attribution, sumOf(files)), files, gaps: gaps.sort(byImportance) };
}

function byImportance(a: Gap, b: Gap): number {
  const rankOf = ({ minor }: Gap): number => [undefined, 'migration', 'test'].indexOf(minor);
  return rankOf(a) - rankOf(b) || b.missed - a.missed;
}

function holdsView(element: SourceElement | undefined, view: string): boolean {
  if (!element || element.kind === 'folder') return view.startsWith(element?.path ?? '');
  return `${view}::`.startsWith(`${element.id}::`);
}

function templatesIn(attribution: Attribution, folder: string): Place[] {
  return attribution
    .templatePaths()
    .filter((path) => path.startsWith(folder) && !attribution.isTestFile(path))
    .flatMap((path) => attribution.file(path) ?? [])
    .map((file) => ({ file, region: WHOLE_FILE }));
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
  const untested = file.source.isTemplate === true && file.ran.length === 0;
  add([...missing], { id: path, line: [...missing][0] ?? 1, untested });
  return gaps;
}
