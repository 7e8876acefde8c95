import { routeId } from '../attribution/application/routes.ts';
import type { Attribution, Place } from '../attribution/attribution.ts';
import { caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { WHOLE_FILE, type FileAttribution } from '../attribution/file-attribution.ts';
import { runsOf, type LineRange } from '../attribution/lines.ts';
import { roleOf, testOf, type Footprint } from '../attribution/recording.ts';
import { elementId } from '../attribution/source-elements.ts';
import { resolveTestElement, type TestElement } from '../attribution/test-elements.ts';
import { splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { grouped } from '../grouped.ts';
import type { Job } from '../job.ts';
import { RECORD_FIX } from '../workspace/combine-coverage.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface CoveredFunction {
  readonly id: string;
  readonly path: string;
  readonly name: string;
  readonly line: number;
  /** How many of its lines the tests run. */
  readonly lines: number;
  /** Only a shared fixture of theirs runs it. */
  readonly indirect: boolean;
}

export interface RenderedTemplate {
  readonly path: string;
  readonly lines: number;
  readonly ranges: readonly LineRange[];
}

export interface RequestedRoute {
  /** As `POST /orders/{id}`. */
  readonly id: string;
  readonly statuses: readonly number[];
}

export interface CoveredBy extends CoverageCaveats {
  readonly test: string;
  /** How many tests that names. */
  readonly testCount: number;
  /** Code under test alone, the file of which most lines run first. */
  readonly files: readonly { readonly path: string; readonly lines: number }[];
  readonly classes: readonly string[];
  /** In the order of `files`, and within a file the one of which most lines run first. */
  readonly functions: readonly CoveredFunction[];
  /** The one of which most lines are rendered first. Absent if there are none, like `routes`. */
  readonly templates?: readonly RenderedTemplate[];
  readonly routes?: readonly RequestedRoute[];
}

/** The code that a test, parameter case, class, file or folder runs. */
export async function codeCoveredBy(workspace: Workspace, input: string, job?: Job): Promise<CoveredBy> {
  const attribution = await workspace.attribution(job);
  if (attribution.tests.length === 0) {
    throw new WhoTestsError(
      'no-contexts',
      'The coverage has lines, but tests were not recorded.',
      RECORD_FIX,
    );
  }
  const { id, tests } = testsNamed(workspace, attribution, input);
  const chosen = new Set(tests);
  const isDirect = (context: number) =>
    roleOf(context) !== 'indirect' && chosen.has(attribution.tests[testOf(context)]!);
  const entered = [...attribution.footprintsOf(tests)]
    .filter(([file]) => !attribution.isTestFile(file.source.path))
    .map(([file, footprints]) => ({
      file,
      lines: new Set(footprints.flatMap(({ lines }) => [...lines])).size,
      functions: functionsOf(file, footprints, isDirect),
    }))
    .sort((a, b) => b.lines - a.lines);
  const functions = entered.flatMap((each) => each.functions);
  const places = entered.flatMap(({ file, functions }): Place[] => [
    { file, region: { ranges: [] } },
    ...functions.map(({ name }) => ({ file, region: file.regions.get(name)! })),
  ]);
  const rendered = [...attribution.templateLinesOf(tests)].sort(([, a], [, b]) => b.length - a.length);
  for (const [file] of rendered) places.push({ file, region: WHOLE_FILE });
  const templates = rendered.map(([{ source, statements }, lines]) => ({
    path: source.path,
    lines: lines.length,
    ranges: runsOf(lines, statements),
  }));
  const routes = routesRequestedBy(attribution, chosen);
  const doubts = caveatsAbout(attribution, [...places, ...ownPlaces(attribution, tests)]);
  return {
    test: id,
    testCount: tests.length,
    files: entered.map(({ file, lines }) => ({ path: file.source.path, lines })),
    classes: entered.flatMap(({ file, functions }) => classesOf(file, functions)),
    functions,
    ...(templates.length > 0 && { templates }),
    ...(routes.length > 0 && { routes }),
    ...doubts,
    // A function that was rewritten has lost its recorded lines, and with them its place in the list.
    edited: [...new Set([...doubts.edited, ...entered.flatMap(({ file }) => rewrittenIn(file))])],
    outdatedTests: tests.filter((test) => attribution.recording.outdated.has(test)).length,
  };
}

function routesRequestedBy({ recording, tests }: Attribution, chosen: ReadonlySet<string>): RequestedRoute[] {
  const answers = (recording.application?.routes ?? []).flatMap(({ pattern, requests }) =>
    requests
      .filter(([, , contexts]) => contexts.some((context) => chosen.has(tests[testOf(context)]!)))
      .map(([method, status]) => ({ id: routeId({ method, pattern }), status })),
  );
  return [...grouped(answers, ({ id }) => [id])].map(([id, own]) => ({
    id,
    statuses: [...new Set(own.map(({ status }) => status))].sort(),
  }));
}

function testsNamed({ files }: Workspace, attribution: Attribution, input: string): TestElement {
  try {
    return resolveTestElement(input, attribution.tests, (path) => files.relative(path));
  } catch (error) {
    if (!(error instanceof WhoTestsError) || error.code !== 'unknown-element') throw error;
    const path = files.relative(input.trim().replace(/::.*|:[\d-]+$/s, ''));
    if (!attribution.isRecorded(path) || attribution.isTestFile(path)) throw error;
    const fix = 'That file is source: tests_covering or `whotests covering` gives the tests that run it.';
    throw new WhoTestsError(error.code, error.message, fix);
  }
}

function functionsOf(
  file: FileAttribution,
  footprints: readonly Footprint[],
  isDirect: (context: number) => boolean,
): CoveredFunction[] {
  const { path, structure } = file.source;
  const direct = file.functionsIn(footprints.filter(({ contexts }) => contexts.some(isDirect)));
  const lineOf = new Map(structure.definitions.map(({ name, line }) => [name, line]));
  return [...file.functionsIn(footprints)]
    .map(([name, lines]) => ({
      id: elementId(path, name),
      path,
      name,
      line: lineOf.get(name)!,
      lines,
      indirect: !direct.has(name),
    }))
    .sort((a, b) => Number(a.indirect) - Number(b.indirect) || b.lines - a.lines);
}

function classesOf({ source }: FileAttribution, functions: readonly CoveredFunction[]): string[] {
  return source.structure.definitions
    .filter(
      (each) => each.kind === 'class' && functions.some(({ name }) => name.startsWith(`${each.name}::`)),
    )
    .map(({ name }) => elementId(source.path, name));
}

/** The tests' own bodies: once they are edited, they may run other code. */
function ownPlaces(attribution: Attribution, tests: readonly string[]): Place[] {
  return [...new Set(tests.map(withoutParameters))].flatMap((id) => {
    const { path, name } = splitTestId(id);
    const file = attribution.file(path);
    const region = file?.regions.get(name);
    return file && region ? { file, region } : [];
  });
}

function rewrittenIn(file: FileAttribution): string[] {
  return [...file.edited].flatMap((name) => {
    const region = file.regions.get(name);
    return region && file.testsIn(region).size === 0 ? elementId(file.source.path, name) : [];
  });
}
