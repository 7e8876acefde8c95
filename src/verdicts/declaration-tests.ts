import type { Attribution } from '../attribution/attribution.ts';
import { WHOLE_FILE, type FileAttribution } from '../attribution/file-attribution.ts';
import { testOf } from '../attribution/recording.ts';
import type { Definition } from '../python/structure-types.ts';

/** The tests that may notice a change to a declaration, by their indexes. */
export interface DeclarationTests {
  readonly tests: readonly number[];
  /** Those of them that request its route and never run its code, as when a guard refuses them. */
  readonly refused: readonly number[];
  /** Whether the recording shows that other tests do not use it. That is known only of a view. */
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
  const others =
    isDefinition && routes.length > 0 && !application!.isPartial && testsNaming(attribution, file, name);
  return { tests: [...new Set([...refused, ...runners, ...(others || [])])], refused, areAll: !!others };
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
  const tests: number[] = [];
  for (const path of attribution.paths()) {
    const text = attribution.sources.read(path)?.text ?? '';
    const readsTables = attribution.isTestFile(path) && ROUTE_TABLES.test(text);
    const file = readsTables || word.test(text) ? attribution.file(path) : undefined;
    if (!file) continue;
    if (file.source.structure.definitions.some(({ bases }) => bases.some((base) => word.test(base)))) return;
    const isUse = (line: string): boolean => word.test(line.replace(/(["']).*?\1|#.*|\bdef \w+/g, ''));
    const lines = text.split('\n').flatMap((line, index) => (isUse(line) ? index + 1 : []));
    const ranges = lines.flatMap((line) => file.regionOfLines(line, line).ranges);
    // A test file may name it outside its tests, as in an import or a list of parameters.
    const isWhole = readsTables || (attribution.isTestFile(path) && lines.length > 0);
    for (const test of file.testsIn(isWhole ? WHOLE_FILE : { ranges })) tests.push(test);
  }
  return tests;
}
