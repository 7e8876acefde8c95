import type { CoveringTest, Place } from '../attribution/attribution.ts';
import { caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { runsOf, type LineRange } from '../attribution/lines.ts';
import { sumOf } from '../attribution/percentage.ts';
import type { SourceElement } from '../attribution/source-elements.ts';
import type { Job } from '../job.ts';
import type { FunctionVerdict, Verdict } from '../verdicts/verdict.ts';
import { placesOf, resolveSource } from './elements.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Covering extends CoverageCaveats {
  readonly element: string;
  readonly kind: SourceElement['kind'];
  /** `unknown` where the recording cannot tell: the code was not measured, or has been rewritten since. */
  readonly verdict: Verdict | 'unknown';
  /** What `verify_tests` found of the functions in it. A stale one has no say in `verdict`. */
  readonly verified: readonly FunctionVerdict[];
  readonly statements: number;
  readonly covered: number;
  /** The lines that nothing ran. Empty for a folder. */
  readonly missing: readonly LineRange[];
  /** The most specific first. */
  readonly tests: readonly CoveringTest[];
}

/** The tests that run a line, range, function, class, file or folder. */
export async function testsCovering(workspace: Workspace, input: string, job?: Job): Promise<Covering> {
  const element = await resolveSource(workspace, input);
  const attribution = await workspace.attribution(job);
  const places = placesOf(attribution, element);
  const subject = element.name?.split('::').at(-1) ?? '';
  const tests = attribution.testsIn(places, subject);
  const doubts = caveatsAbout(attribution, places);
  const { statements, covered } = sumOf(places.map(({ file, region }) => file.tally(region, false)));
  const reaches = new Set(places.map((place) => attribution.reach(place, tests.length)));
  const reach = (['executed', 'import-only'] as const).find((each) => reaches.has(each)) ?? 'untested';
  const cannotTell = reach === 'untested' && doubts.unrecorded.length + doubts.edited.length > 0;
  const verified = await verdictsIn(workspace, element, places);
  const own = verified.find(({ name, stale }) => name === element.name && !stale);
  return {
    element: element.id,
    kind: element.kind,
    verdict: own?.verdict ?? (cannotTell ? 'unknown' : reach),
    verified,
    statements,
    covered,
    missing:
      element.kind === 'folder'
        ? []
        : places.flatMap(({ file, region }) => runsOf(file.missingIn(region), file.statements)),
    tests,
    ...doubts,
  };
}

async function verdictsIn(
  workspace: Workspace,
  element: SourceElement,
  places: readonly Place[],
): Promise<FunctionVerdict[]> {
  // Most workspaces have none, and then the answer need not wait for that code to load.
  if (workspace.store.list('verdicts').length === 0) return [];
  const { assessmentsOf, withoutMutants } = await import('../verdicts/stored-verdicts.ts');
  const regions = new Map(places.map((place) => [place.file.source.path, place]));
  const isInside = ({ path, name }: FunctionVerdict): boolean => {
    if (element.name !== undefined) return `${name}::`.startsWith(`${element.name}::`);
    const { file, region } = regions.get(path)!;
    const body = file.regions.get(name)?.ranges ?? [];
    return body.some(([first, last]) => region.ranges.some(([from, to]) => from <= last && first <= to));
  };
  return (await assessmentsOf(workspace, [...regions.keys()])).filter(isInside).map(withoutMutants);
}
