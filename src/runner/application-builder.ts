import {
  routeKey,
  type RecordedApplication,
  type RecordedRequest,
  type RecordedRoute,
  type RecordedTemplate,
  type TemplateSyntax,
} from '../attribution/application/recorded.ts';
import { sortedSet } from '../attribution/lines.ts';
import { NO_LINES } from '../attribution/recording.ts';
import { grouped } from '../grouped.ts';

/** The notes of the plugin's application.py. */
type Note =
  | ['template', path: string, syntax: TemplateSyntax, hash: string, statements: number[]]
  | ['lines', path: string, lines: number[]]
  | [
      'route',
      application: string,
      method: string,
      pattern: string,
      regex: string,
      name: string,
      view: string,
      place: number,
    ]
  | ['request', application: string, routeMethod: string, pattern: string, method: string, status: number]
  | ['engine', variable: string]
  | ['partial'];

interface Credits {
  readonly contexts: readonly number[];
  readonly outside: boolean;
}

/** `marks` are the notes as JSON, each with who left it. */
export function applicationOf(marks: ReadonlyMap<string, Credits>): RecordedApplication {
  const all = [...marks].map(([text, credits]) => ({ note: JSON.parse(text) as Note, ...credits }));
  const of = <Kind extends Note[0]>(kind: Kind) =>
    all.filter(({ note }) => note[0] === kind) as (Credits & { note: Extract<Note, [Kind, ...unknown[]]> })[];

  const rendered = grouped(of('lines'), ({ note }) => [note[1]]);
  const templates = new Map<string, RecordedTemplate>();
  for (const [path, versions] of grouped(of('template'), ({ note }) => [note[1]])) {
    const [, , syntax, hash] = versions[0]!.note;
    const traces = rendered.get(path) ?? [];
    templates.set(path, {
      // A test may have changed the file, or two engines may read it.
      source: versions.every(({ note }) => note[3] === hash) ? hash : undefined,
      syntax: versions.every(({ note }) => note[2] === syntax) ? syntax : 'other',
      reported: {
        executed: NO_LINES,
        missing: sortedSet(versions.flatMap(({ note }) => note[4])),
        branches: 0,
        coveredBranches: 0,
      },
      outside: { lines: sortedSet(traces.flatMap(({ note, outside }) => (outside ? note[2] : []))) },
      footprints: traces.flatMap(({ note, contexts }) =>
        contexts.length > 0 ? { lines: Uint32Array.from(note[2]), contexts: sortedSet(contexts) } : [],
      ),
    });
  }

  const requests = grouped(
    of('request').filter(({ contexts }) => contexts.length > 0),
    ({ note: [, application, method, pattern] }) => [routeKey({ application, method, pattern })],
  );
  const routes = new Map<string, RecordedRoute>();
  for (const { note } of of('route').sort((a, b) => a.note[7] - b.note[7])) {
    const [, application, method, pattern, regex, name, view] = note;
    const key = routeKey({ application, method, pattern });
    const own = (requests.get(key) ?? []).map(({ note, contexts }): RecordedRequest => [
      note[4],
      note[5],
      [...sortedSet(contexts)],
    ]);
    if (!routes.has(key)) routes.set(key, { application, method, pattern, regex, name, view, requests: own });
  }
  const engines = of('engine').map(({ note }) => note[1]);
  return { templates, routes: [...routes.values()], engines, isPartial: of('partial').length > 0 };
}
