import type { Attribution } from '../attribution/attribution.ts';
import { WHOLE_FILE, type FileAttribution } from '../attribution/file-attribution.ts';
import { testOf } from '../attribution/recording.ts';
import { getOrMake } from '../grouped.ts';
import type { Definition } from '../python/structure-types.ts';

/** The tests that may notice a change to a declaration, by their indexes. */
export interface DeclarationTests {
  readonly tests: readonly number[];
  /** Those of them that request its route and never run its code, as when a guard refuses them. */
  readonly refused: readonly number[];
  /** Whether the recording shows that other tests do not use it. That is known only of views and routers. */
  readonly areAll: boolean;
}

/** A test can reach every view through these, with no request to its route. */
const ROUTE_TABLES =
  /openapi|url_?patterns|url_map|view_functions|\.routes\b|get_resolver|import.*\bresolve\b/;

/** A declaration runs at import, so this goes by the function, class or router that it belongs to. */
export function testsUsing(attribution: Attribution, file: FileAttribution, name: string): DeclarationTests {
  const { path, structure } = file.source;
  const functions = structure.definitions.filter(({ kind }) => kind !== 'class');
  const routed = functions.filter((each) => isRoutedBy(each, name));
  const isDefinition = file.regions.has(name);
  // Any other variable, such as an alias of a type, is most likely used by the functions of its file.
  const names = isDefinition ? [name] : (routed.length > 0 ? routed : functions).map((each) => each.name);
  const runners = file.testsIn({ ranges: names.flatMap((each) => file.regions.get(each)!.ranges) });

  const { application } = attribution.recording;
  const ids = names.map((each) => `${path}::${each}::`);
  const routes = (application?.routes ?? []).filter(({ view }) =>
    ids.some((id) => `${view}::`.startsWith(id) || (view !== '' && isMethodOf(id, view, file))),
  );
  const requesters = routes.flatMap(({ requests }) =>
    requests.flatMap(([, , contexts]) => contexts.map(testOf)),
  );
  const refused = [...new Set(requesters)].filter((test) => !runners.has(test));
  const isKnown = routes.length > 0 && !application!.isPartial;
  const direct = isKnown && isDefinition ? testsNaming(attribution, file, name) : [];
  const areAll =
    isKnown &&
    direct !== undefined &&
    (isDefinition || (routed.length > 0 && !isExtended(attribution, path, name)));
  const others = areAll ? [...direct, ...testsReadingRoutes(attribution)] : [];
  return { tests: [...new Set([...refused, ...runners, ...others])], refused, areAll };
}

const textOf = ({ sources }: Attribution, path: string): string => sources.read(path)?.text ?? '';
const tableReaders = new WeakMap<Attribution, number[]>();

function testsReadingRoutes(attribution: Attribution): number[] {
  return getOrMake(tableReaders, attribution, () =>
    attribution
      .paths()
      .filter((path) => attribution.isTestFile(path) && ROUTE_TABLES.test(textOf(attribution, path)))
      .flatMap((path) => [...(attribution.file(path)?.testsIn(WHOLE_FILE) ?? [])]),
  );
}

/** Whether a router may have more routes than the functions that it decorates in its own file. */
function isExtended(attribution: Attribution, ownPath: string, name: string): boolean {
  const adds = new RegExp(`(\\.|\\b)${name}\\.(include_router|add_api_route|mount)\\(`, 'g');
  const decorates = new RegExp(`@([\\w.]+\\.)?${name}\\.`, 'g');
  return attribution.paths().some((path) => {
    const text = textOf(attribution, path);
    const uses = [...text.matchAll(adds), ...(path === ownPath ? [] : text.matchAll(decorates))];
    // Many files have a `router` of their own.
    const hasOwn = path !== ownPath && new RegExp(`^\\s*${name} *[:=]`, 'm').test(text);
    return uses.some(([, qualifier]) => qualifier || !hasOwn);
  });
}

/** Whether a definition is decorated by a method of this variable, as in `@router.get(…)`. */
export const isRoutedBy = ({ decorators }: Definition, variable: string): boolean =>
  decorators.some((decorator) => decorator.startsWith(`${variable}.`));

/** A route names a class where the method that answers is inherited. That may call any of the class's own. */
function isMethodOf(id: string, view: string, { source }: FileAttribution): boolean {
  const isView = ({ kind, name }: Definition): boolean =>
    kind === 'class' && view === `${source.path}::${name}`;
  return id.startsWith(`${view}::`) && source.structure.definitions.some(isView);
}

/** The tests that may call a view directly. Undefined if other routes may lead to it, through a subclass. */
function testsNaming(attribution: Attribution, own: FileAttribution, name: string): number[] | undefined {
  const parts = name.split('::');
  const { kind } = own.source.structure.definitions.find((each) => each.name === name)!;
  const title = parts.at(kind === 'method' ? -2 : -1)!;
  const word = new RegExp(`(?<!\\p{ID_Continue})${title}(?!\\p{ID_Continue})`, 'u');
  const member = new RegExp(`(?<!\\bself)\\.${word.source}`, 'u');
  const tests: number[] = [];
  for (const path of attribution.paths()) {
    const file = word.test(textOf(attribution, path)) ? attribution.file(path) : undefined;
    if (!file) continue;
    const { definitions, imports } = file.source.structure;
    if (definitions.some(({ bases }) => bases.some((base) => word.test(base)))) return;
    const isInScope =
      path === own.source.path || imports.some((each) => each.name === title || each.name === '*');
    const isUse = (line: string): boolean =>
      (isInScope ? word : member).test(line.replace(/(["']).*?\1|#.*|\bdef \w+/g, ''));
    const lines = file.source.text.split('\n').flatMap((line, index) => (isUse(line) ? index + 1 : []));
    if (lines.length === 0) continue;
    const ranges = lines.flatMap((line) => file.regionOfLines(line, line).ranges);
    // A test file may name it outside its tests, and any file may import it under another name.
    const isWhole = attribution.isTestFile(path) || imports.some((each) => each.name === title && each.alias);
    for (const test of file.testsIn(isWhole ? WHOLE_FILE : { ranges })) tests.push(test);
  }
  return tests;
}
