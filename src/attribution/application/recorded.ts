import { getOrMake } from '../../grouped.ts';
import type { RecordedFile } from '../recording.ts';

/** What the frameworks' adapters saw. */
export interface RecordedApplication {
  /** Those that were loaded, and the files beside them that look like templates too. */
  readonly templates: ReadonlyMap<string, RecordedTemplate>;
  /** For each application, in the order in which its framework tries them. */
  readonly routes: readonly RecordedRoute[];
  /** The variables that hold a template engine, as `path::name`. */
  readonly engines?: readonly string[];
  /** Some tests were recorded without an adapter, so they may render and request more. */
  readonly isPartial: boolean;
}

/** `other` is Jinja with delimiters or rules of the project's own, or a text that is not the file's. */
export type TemplateSyntax = 'django' | 'jinja' | 'other';

/** `reported` holds the lines that the engine can render, if it has compiled this version. */
export interface RecordedTemplate extends RecordedFile {
  /** Absent if no engine has loaded it. */
  readonly syntax?: TemplateSyntax | undefined;
}

/** The method of a route whose view takes them all. */
export const ANY_METHOD = 'ANY';

export interface RecordedRoute {
  /** Django's URL configuration, or the place that makes the application. */
  readonly application: string;
  readonly method: string;
  /** In the framework's spelling. */
  readonly pattern: string;
  /** In Python's syntax. */
  readonly regex: string;
  /** For `reverse` or `url_for`. It may be empty. */
  readonly name: string;
  /** As `path::name`. Empty for a library's view. */
  readonly view: string;
  readonly requests: readonly RecordedRequest[];
}

export type RecordedRequest = readonly [method: string, status: number, contexts: readonly number[]];

export const routeKey = ({
  application,
  method,
  pattern,
}: Pick<RecordedRoute, 'application' | 'method' | 'pattern'>): string =>
  `${application} ${method} ${pattern}`;

/**
 * Joins tables, given oldest first. An application's newest table replaces its older ones, but a route stays while
 * a test requests it: a factory may give different tests different routes.
 */
export function combineRoutes(tables: readonly (readonly RecordedRoute[])[]): RecordedRoute[] {
  const routes = new Map<string, RecordedRoute>();
  const newest = new Map<string, readonly RecordedRoute[]>();
  for (const table of tables.toReversed()) {
    for (const route of table) {
      const later = routes.get(routeKey(route));
      const isCurrent = getOrMake(newest, route.application, () => table) === table;
      if (later)
        routes.set(routeKey(route), { ...later, requests: joined([...route.requests, ...later.requests]) });
      else if (isCurrent || route.requests.length > 0) routes.set(routeKey(route), route);
    }
  }
  return [...routes.values()];
}

function joined(requests: readonly RecordedRequest[]): RecordedRequest[] {
  const byAnswer = new Map<string, RecordedRequest>();
  for (const [method, status, contexts] of requests) {
    const earlier = byAnswer.get(`${method} ${status}`)?.[2] ?? [];
    byAnswer.set(`${method} ${status}`, [method, status, [...new Set([...earlier, ...contexts])]]);
  }
  return [...byAnswer.values()];
}
