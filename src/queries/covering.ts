import { resolveRoute, type RouteElement } from '../attribution/application/routes.ts';
import type { Place } from '../attribution/attribution.ts';
import { applicationWarnings, caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { runsOf, type LineRange } from '../attribution/lines.ts';
import { sumOf } from '../attribution/percentage.ts';
import type { SourceElement } from '../attribution/source-elements.ts';
import type { Job } from '../job.ts';
import { coversElement, type FunctionVerdict, type Verdict } from '../verdicts/verdict.ts';
import { WhoTestsError } from '../errors.ts';
import { placesOf, resolveSourceOrTemplate, routeNamed } from './elements.ts';
import { testsRequesting, type RequestingTest } from './routes.ts';
import { outsideNote } from '../workspace/outside-failures.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Covering extends CoverageCaveats {
  readonly element: string;
  readonly kind: SourceElement['kind'] | 'route';
  /** For a route with a view of the project's. The lines are then the view's. `tests` counts all that run it. */
  readonly view?: { readonly element: string; readonly tests: number };
  /** `unknown` where the recording cannot tell: the code was not measured, or has been rewritten since. */
  readonly verdict: Verdict | 'unknown';
  /** What `verify_tests` found of the functions in it. A stale one has no say in `verdict`. */
  readonly verified: readonly FunctionVerdict[];
  readonly statements: number;
  readonly covered: number;
  /** The lines that nothing ran. Empty for a folder. */
  readonly missing: readonly LineRange[];
  /** The most specific first. */
  readonly tests: readonly RequestingTest[];
}

/** The tests that run a line, range, function, class, file or folder, or that request a route. */
export async function testsCovering(workspace: Workspace, input: string, job?: Job): Promise<Covering> {
  const route = await routeNamed(workspace, input);
  if (route) return coveringRoute(workspace, route, job);
  const element = await resolveSourceOrTemplate(workspace, input);
  const attribution = await workspace.attribution(job);
  const places = placesOf(attribution, element);
  const subject = element.name?.split('::').at(-1) ?? '';
  const tests = attribution.testsIn(places, subject);
  const doubts = caveatsAbout(attribution, places);
  const { statements, covered } = sumOf(places.map(({ file, region }) => file.tally(region, false)));
  const reaches = new Set(places.map((place) => attribution.reach(place, tests.length)));
  const reach = (['executed', 'import-only'] as const).find((each) => reaches.has(each)) ?? 'untested';
  const mayLackTests =
    places.some(({ file }) => file.source.isTemplate) && applicationWarnings(attribution).length > 0;
  const cannotTell =
    reach === 'untested' && (mayLackTests || doubts.unrecorded.length + doubts.edited.length > 0);
  const verified = await verdictsIn(workspace, element, places);
  const own = verified.filter(coversElement).find(({ name, stale }) => name === element.name && !stale);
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
    warnings: [...(reach === 'executed' ? [] : outsideNote(workspace)), ...doubts.warnings],
  };
}

async function coveringRoute(workspace: Workspace, { id }: RouteElement, job?: Job): Promise<Covering> {
  const attribution = await workspace.attribution(job);
  // Beside coverage files, the attribution numbers the tests in another way than our own recording.
  const route = resolveRoute(id, attribution.recording.application);
  const view = route.view
    ? await testsCovering(workspace, route.view, job).catch((error: unknown) => {
        // It is a lambda, or has been renamed since.
        if (!(error instanceof WhoTestsError)) throw error;
      })
    : undefined;
  const tests = testsRequesting(attribution, route, view?.tests ?? []);
  const caveats = view ?? caveatsAbout(attribution, []);
  const partial = applicationWarnings(attribution);
  const isVerified = view?.verified.some(({ verdict }) => verdict === view.verdict);
  return {
    ...{ verified: [], statements: 0, covered: 0, missing: [], ...caveats },
    element: route.id,
    kind: 'route',
    ...(view && { view: { element: view.element, tests: view.tests.length } }),
    verdict:
      tests.length === 0
        ? partial.length > 0
          ? 'unknown'
          : 'untested'
        : view && isVerified
          ? view.verdict
          : 'executed',
    tests,
    outdatedTests: Math.max(
      caveats.outdatedTests,
      tests.filter(({ id }) => attribution.recording.outdated.has(id)).length,
    ),
    warnings: [...caveats.warnings, ...partial],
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
  const python = places.filter(({ file }) => !file.source.isTemplate);
  const regions = new Map(python.map((place) => [place.file.source.path, place]));
  const isInside = ({ path, name }: FunctionVerdict): boolean => {
    if (element.name !== undefined) return `${name}::`.startsWith(`${element.name}::`);
    const { file, region } = regions.get(path)!;
    const body = file.regions.get(name)?.ranges ?? [];
    return body.some(([first, last]) => region.ranges.some(([from, to]) => from <= last && first <= to));
  };
  return (await assessmentsOf(workspace, [...regions.keys()])).filter(isInside).map(withoutMutants);
}
