import type { RecordedRoute } from '../attribution/application/recorded.ts';
import { parseInput } from '../attribution/inputs.ts';
import { testOf, type Footprint } from '../attribution/recording.ts';
import type { Traces } from './recorded/traces.ts';
import type { TestSelector } from './test-selector.ts';

export interface TemplateChanges {
  /** By input key, the recorded lines that a test renders if it gets to an edit. Absent where any use may be affected. */
  readonly editedLines: ReadonlyMap<string, readonly number[]>;
  /** By template, the recorded lines with a tag such as `{% cache %}`. */
  readonly cachingLines: ReadonlyMap<string, readonly number[]>;
}

/** Selects the tests that a changed template can affect, also through a cached fragment or page. */
export function followTemplate(
  { project, selection }: TestSelector,
  key: string,
  { editedLines, cachingLines }: TemplateChanges,
): void {
  const lines = editedLines.get(key);
  const { inputs, application } = project.recording;
  const path = parseInput(key).subject;
  const footprintsIn = (template: string) => application?.templates.get(template)?.footprints ?? [];
  const users = new Set(inputs.get(key)?.tests);
  const affected = lines ? testsRendering(footprintsIn(path), lines) : users;
  selection.add(affected, { link: 'runs', text: lines ? `renders the change in ${path}` : `uses ${path}` });

  for (const [template, tags] of cachingLines) {
    for (const line of tags) {
      const tests = testsRendering(footprintsIn(template), [line]);
      if (![...tests].some((test) => affected.has(test))) continue;
      const text = `renders ${template}:${line}, which may keep what ${path} gave an earlier test`;
      selection.add(tests, { link: 'cached', text });
    }
  }
  for (const route of application?.routes ?? []) {
    for (const [method, status, contexts] of route.requests) {
      const tests = contexts.map(testOf);
      if (status >= 300 || !tests.some((test) => affected.has(test))) continue;
      const ranView = testsRunningView(project.traces, route);
      const text = `may get a cached page from ${method} ${route.pattern}, made with ${path}`;
      selection.add(
        tests.filter((test) => !users.has(test) && !ranView.has(test)),
        { link: 'cached', text },
      );
    }
  }
}

function testsRendering(footprints: readonly Footprint[], lines: readonly number[]): Set<number> {
  const wanted = new Set(lines);
  const taken = footprints.filter((footprint) => footprint.lines.some((line) => wanted.has(line)));
  return new Set(taken.flatMap(({ contexts }) => [...contexts].map(testOf)));
}

function testsRunningView(traces: Traces, { view }: RecordedRoute): Set<number> {
  const [path = '', ...names] = view.split('::');
  const found = traces.source(path)?.structure.definitions.findLast(({ name }) => name === names.join('::'));
  return found && found.kind !== 'class'
    ? traces.testsRunning(path, [found.bodyLine, found.lastLine])
    : new Set();
}
