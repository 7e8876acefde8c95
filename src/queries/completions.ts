import { routeId } from '../attribution/application/routes.ts';
import { elementId } from '../attribution/source-elements.ts';
import { withoutParameters } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Files, templates and routes; and once a file is typed out, its definitions. */
export async function completeSource(workspace: Workspace, typed: string): Promise<string[]> {
  const sources = await workspace.sources();
  const path = typed.split(':')[0]!;
  const paths = sources.list();
  const definitions = paths.includes(path) ? (sources.read(path)?.structure.definitions ?? []) : [];
  const { templates, routes = [] } = (await workspace.recording())?.application ?? {};
  const others = [...(templates?.keys() ?? []), ...routes.filter(({ view }) => view).map(routeId)];
  return matching([...paths, ...definitions.map(({ name }) => elementId(path, name)), ...others], typed);
}

/** Test functions, and once a bracket is typed, their cases. */
export async function completeTest(workspace: Workspace, typed: string): Promise<string[]> {
  try {
    const { tests } = await workspace.attribution();
    return matching(typed.includes('[') ? tests : tests.map(withoutParameters), typed);
  } catch (error) {
    if (error instanceof WhoTestsError) return [];
    throw error;
  }
}

function matching(all: readonly string[], typed: string): string[] {
  const started = all.filter((each) => each.startsWith(typed));
  return [...new Set(started.length > 0 ? started : all.filter((each) => each.includes(typed)))];
}
