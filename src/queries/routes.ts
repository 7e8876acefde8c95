import type { Attribution, CoveringTest } from '../attribution/attribution.ts';
import { ANY_METHOD } from '../attribution/application/recorded.ts';
import { ownRoutes, routeId, type RouteElement } from '../attribution/application/routes.ts';
import { roleOf, ROLES, testOf } from '../attribution/recording.ts';
import { grouped } from '../grouped.ts';

export interface RequestingTest extends CoveringTest {
  /** Those that the route answered it with. */
  readonly statuses?: readonly number[];
}

export interface RouteGap {
  /** As `POST /orders/{id}`. */
  readonly id: string;
  readonly view: string;
}

export interface RouteCoverage {
  /** How many routes have a view of the project's. */
  readonly total: number;
  /** Those that change data first. */
  readonly unrequested: readonly RouteGap[];
}

/** The tests that request a route, in the order of `runners`, which are those that run its view. */
export function testsRequesting(
  attribution: Attribution,
  { requests }: RouteElement,
  runners: readonly CoveringTest[],
): RequestingTest[] {
  const answers = requests.flatMap(([, status, contexts]) =>
    contexts.map((context) => ({ status, context })),
  );
  const ranks = new Map(runners.map(({ id }, rank) => [id, rank]));
  const tests = [...grouped(answers, ({ context }) => [attribution.tests[testOf(context)]!])].map(
    ([id, own]) => ({
      id,
      lines: runners[ranks.get(id) ?? -1]?.lines ?? 0,
      roles: ROLES.filter((role) => own.some(({ context }) => roleOf(context) === role)),
      statuses: [...new Set(own.map(({ status }) => status))].sort(),
    }),
  );
  const isDirect = ({ roles }: CoveringTest): number => Number(roles.includes('run'));
  const rankOf = ({ id }: CoveringTest): number => ranks.get(id) ?? runners.length;
  return tests.sort((a, b) => isDirect(b) - isDirect(a) || rankOf(a) - rankOf(b) || (a.id < b.id ? -1 : 1));
}

/** Of the project's own routes that `isWanted` accepts. Undefined if there are none. */
export function routeCoverage(
  attribution: Attribution,
  isWanted: (route: { pattern: string; view: string }) => boolean,
): RouteCoverage | undefined {
  const isOwn = (view: string): boolean => {
    const path = view.split('::')[0]!;
    return !attribution.isTestFile(path) && attribution.sources.read(path) !== undefined;
  };
  const routes = ownRoutes(attribution.recording.application?.routes ?? [], isOwn).filter(isWanted);
  const rankOf = ({ method }: { method: string }): number => [ANY_METHOD, 'GET'].indexOf(method);
  const unrequested = routes
    .filter(({ requests }) => requests.length === 0)
    .sort((a, b) => rankOf(a) - rankOf(b))
    .map((route) => ({ id: routeId(route), view: route.view }));
  return routes.length > 0 ? { total: routes.length, unrequested } : undefined;
}
