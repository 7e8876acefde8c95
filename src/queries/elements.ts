import { isRoute, resolveRoute, type RouteElement } from '../attribution/application/routes.ts';
import type { Attribution, Place } from '../attribution/attribution.ts';
import { WHOLE_FILE } from '../attribution/file-attribution.ts';
import {
  resolveSourceElement,
  resolveTemplateElement,
  type SourceElement,
} from '../attribution/source-elements.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { Inheritance } from '../coverage/contexts/inheritance.ts';
import { WhoTestsError } from '../errors.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Some Python code. A route stands for its view. */
export async function resolveSource(workspace: Workspace, element: string): Promise<SourceElement> {
  const route = await routeNamed(workspace, element);
  if (route?.view === '') {
    throw new WhoTestsError(
      'unknown-element',
      `${route.id} has a library's view, and no code of the project's.`,
      'tests_covering or `whotests covering` gives the tests that request it.',
    );
  }
  const confine = (path: string): string => workspace.files.relative(path);
  return resolveSourceElement(route?.view ?? element, await workspace.sources(), confine);
}

/** Undefined if the input does not have the form of a route. */
export async function routeNamed(workspace: Workspace, input: string): Promise<RouteElement | undefined> {
  return isRoute(input) ? resolveRoute(input, (await workspace.recording())?.application) : undefined;
}

/** Python code, or else a template, its lines or a folder of templates. */
export async function resolveSourceOrTemplate(workspace: Workspace, input: string): Promise<SourceElement> {
  try {
    return await resolveSource(workspace, input);
  } catch (error) {
    if (!(error instanceof WhoTestsError) || error.code !== 'unknown-element' || isRoute(input)) throw error;
    const known = [...((await workspace.recording())?.application?.templates.keys() ?? [])];
    const confine = (path: string): string => workspace.files.relative(path);
    const element = resolveTemplateElement(input, known, await workspace.sources(), confine);
    if (!element) throw error;
    return element;
  }
}

/** The recorded lines that an element stands for. Of a folder, test files are left out unless it has no others. */
export function placesOf(attribution: Attribution, element: SourceElement): Place[] {
  if (element.kind === 'folder') {
    const inside = (path: string) => path.startsWith(element.path);
    const recorded = attribution.paths().filter(inside);
    const python = recorded.length > 0 ? recorded : attribution.sources.list().filter(inside);
    const all = python.length > 0 ? python : attribution.templatePaths().filter(inside);
    const subjects = all.filter((path) => !attribution.isTestFile(path));
    return (subjects.length > 0 ? subjects : all).flatMap((path) =>
      placesOf(attribution, { ...element, kind: 'file', path }),
    );
  }
  const source = attribution.sources.read(element.path) ?? attribution.sources.template?.(element.path);
  if (!source) return [];
  const file = attribution.file(element.path) ?? attribution.on(source);
  const [lines] = element.ranges;
  if (element.kind === 'file' || !lines) return [{ file, region: WHOLE_FILE }];
  return [{ file, region: file.regions.get(element.name ?? '') ?? file.regionOfLines(...lines) }];
}

/** Where a test is written: an inherited one in its base class, a doctest at what it documents. */
export async function locateTest(workspace: Workspace, id: string): Promise<{ path: string; line: number }> {
  const sources = await workspace.sources();
  const written = new Inheritance(sources).locate(id);
  if (written) return { path: written.path, line: written.definition.line };
  const { path, name } = splitTestId(id);
  const doctest = name.replaceAll('.', '::');
  const near = sources
    .read(path)
    ?.structure.definitions.findLast(
      (each) => name.startsWith(`${each.name}::`) || doctest.endsWith(`::${each.name}`),
    );
  return { path, line: near?.line ?? 1 };
}
