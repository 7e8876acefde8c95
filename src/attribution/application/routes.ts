import { attempt, WhoTestsError } from '../../errors.ts';
import { grouped } from '../../grouped.ts';
import { ambiguous, unknown } from '../element-errors.ts';
import { nearest } from '../similar-names.ts';
import {
  ANY_METHOD,
  type RecordedApplication,
  type RecordedRequest,
  type RecordedRoute,
} from './recorded.ts';

/** A method, and a path or a whole URL. Django writes its paths without the first slash. */
const ROUTE =
  /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|TRACE|WEBSOCKET|ANY)\s+(?:https?:\/\/[^/]*)?(\^?\/.*|[^.]*)$/is;
/** A variable as Starlette, Flask, Django's two forms and other frameworks write it. */
const VARIABLE = /\{[^}]*\}|\(\?P<\w+>(?:\\.|\[[^\]]*\]|\((?:\\.|[^()])*\)|[^()])*\)|<[^>]*>|(?<=\/):\w+/g;

export interface RouteElement {
  /** The spelling that replies use. */
  readonly id: string;
  /** As `path::name`. Empty for a library's view. */
  readonly view: string;
  readonly requests: readonly RecordedRequest[];
}

export function isRoute(input: string): boolean {
  const [, method, path] = ROUTE.exec(input.trim()) ?? [];
  // `post office/` is a folder.
  return method !== undefined && (path!.startsWith('/') || method === method.toUpperCase());
}

export const routeId = ({ method, pattern }: Pick<RecordedRoute, 'method' | 'pattern'>): string =>
  `${method} ${pattern}`;

/** Finds the route that a user means: by its pattern in any framework's spelling, or by a path that it takes. */
export function resolveRoute(input: string, application: RecordedApplication | undefined): RouteElement {
  const [, word = '', given = ''] = ROUTE.exec(input.trim()) ?? [];
  const [method, path] = [word.toUpperCase(), given.replace(/^\^?\/?/, '/')];
  const all = application?.routes ?? [];
  if (all.length === 0) {
    throw new WhoTestsError(
      'unknown-element',
      `No routes are recorded, so "${input.slice(0, 200)}" is not known.`,
      'Run all tests with run_tests or `whotests run`, which read the routes of Django, Flask, FastAPI and Starlette.',
    );
  }
  const takes = (route: RecordedRoute): boolean =>
    [method, ANY_METHOD, method === 'HEAD' ? 'GET' : method].includes(route.method) || method === ANY_METHOD;
  const candidates = candidatesFor(path, all);
  const found = candidates.map((routes) => routes.filter(takes)).find((routes) => routes.length > 0);
  if (!found) {
    const others = candidates.find((routes) => routes.length > 0);
    const near = others?.filter(({ pattern }) => pattern === others[0]!.pattern).map(routeId);
    const suggestions = near ?? nearest(`${method} ${shapeOf(path)}`, new Set(all.map(routeId)), shapeOf);
    throw unknown(
      input,
      'route',
      [...new Set(suggestions)],
      'get_coverage with the path `routes:` lists the routes that no test requests.',
    );
  }
  // Several applications may have the route. The one that tests use is meant.
  const same = found.filter(({ pattern }) => pattern === found[0]!.pattern);
  const ids = [...new Set(same.map(routeId))];
  if (method === ANY_METHOD && ids.length > 1)
    throw ambiguous(
      input,
      ids.map((id) => ({ id })),
    );
  const { pattern, view } = same.find(({ requests }) => requests.length > 0) ?? same[0]!;
  const isAsked = ([used]: RecordedRequest): boolean =>
    method === ANY_METHOD || used === method || (method === 'GET' && used === 'HEAD');
  return {
    id: method === ANY_METHOD ? ids[0]! : routeId({ method, pattern }),
    view,
    requests: same.flatMap(({ requests }) => requests.filter(isAsked)),
  };
}

/** The routes that a path may mean, by each way of reading it, the most literal first. */
function candidatesFor(path: string, routes: readonly RecordedRoute[]): RecordedRoute[][] {
  const bare = path.replace(/[?#].*/s, '');
  const concrete = attempt(() => decodeURI(bare)) ?? bare;
  const toggled = concrete.endsWith('/') ? concrete.slice(0, -1) : `${concrete}/`;
  const taking = (each: string) =>
    routes.filter(({ regex }) => attempt(() => inJavaScript(regex).test(each)));
  const hasVariable = shapeOf(path).includes('{}');
  const alike = routes.filter(({ pattern }) => shapeOf(pattern) === shapeOf(path));
  const exact = routes.filter(({ pattern }) => pattern === path);
  return hasVariable ? [exact, alike] : [exact, taking(concrete), taking(toggled), alike];
}

const shapeOf = (pattern: string): string => pattern.replace(VARIABLE, '{}').replace(/\/?\??\$?$/, '');

function inJavaScript(regex: string): RegExp {
  const plain = regex.replace(/\\./gs, (escape) => (/\\[Zz]/.test(escape) ? '$' : escape));
  // Python's \w takes letters of every script.
  const widened = plain.replace(/\[(?:\\.|[^\]])*\]|\\./gs, (part) =>
    part === '\\w'
      ? '[\\w\\u00c0-\\uffff]'
      : part.startsWith('[')
        ? part.replace('\\w', '\\w\\u00c0-\\uffff')
        : part,
  );
  return new RegExp(`^(?:${widened})`);
}

/**
 * The routes with a view that `isOwn` accepts, each with its requests. Patterns that lead to the same view under the
 * same name count as one, as do Django REST framework's `.json` forms and a mounted application's own.
 */
export function ownRoutes(
  routes: readonly RecordedRoute[],
  isOwn: (view: string) => boolean,
): RecordedRoute[] {
  const own = routes.filter(({ view }) => view !== '' && isOwn(view));
  const applications = [...grouped(own, ({ application }) => [application]).values()];
  const largestFirst = applications.sort((a, b) => b.length - a.length).flat();
  const groups = grouped(largestFirst, ({ method, view, name, pattern }) => [
    `${method} ${view} ${name || pattern}`,
  ]);
  return [...groups.values()].map((same) => ({
    ...same[0]!,
    requests: same.flatMap(({ requests }) => requests),
  }));
}
