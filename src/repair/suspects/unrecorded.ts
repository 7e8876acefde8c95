import { definitionsAround } from '../../python/definitions.ts';
import type { Definition, SourceFile, SourceTree } from '../../python/structure-types.ts';
import type { TestResult } from '../../runner/types.ts';

export interface Place {
  readonly source: SourceFile;
  readonly definition: Definition;
}

/** How many calls away from the stack a function is still suspected. */
const CALL_DEPTH = 3;
const MOST_FUNCTIONS = 30;

export const isCutShort = ({ failure }: TestResult): boolean => /^(Timeout|Crash)$/.test(failure?.type ?? '');

/**
 * A test that hangs or ends its process leaves no recording. The statements of the functions on its stack stand
 * in for one, with those of the functions that they name: a task that waits is on no stack at all.
 */
export function likelyLines(sources: SourceTree, test: TestResult): Map<SourceFile, number[]> {
  const spots = [...(test.failure?.frames.filter(({ user }) => user) ?? []), test.location];
  const found = new Map<Definition, Place>();
  let level = spots.flatMap(({ path, line }): Place[] => {
    const source = sources.read(path);
    const definition = source && definitionsAround(source.structure, line).at(-1);
    return source && definition ? [{ source, definition }] : [];
  });
  for (let depth = 0; depth <= CALL_DEPTH; depth++) {
    level = level.filter(({ definition }) => !found.has(definition)).slice(0, MOST_FUNCTIONS - found.size);
    for (const place of level) found.set(place.definition, place);
    level = level.flatMap((place) => namedBy(place, sources));
  }
  const lines = new Map<SourceFile, number[]>();
  for (const { source, definition } of found.values()) {
    const { bodyLine, lastLine } = definition;
    const body = source.structure.statements.filter((line) => bodyLine <= line && line <= lastLine);
    lines.set(source, [...new Set([...(lines.get(source) ?? []), ...body])]);
  }
  return lines;
}

/** The functions, in its own file or one that the file imports, whose names are in a function's body. */
function namedBy({ source, definition }: Place, sources: SourceTree): Place[] {
  const body = source.text.split('\n').slice(definition.bodyLine - 1, definition.lastLine);
  const words = new Set(body.join('\n').match(/[\p{L}\p{N}_]+/gu));
  const modules = new Set(
    source.structure.imports.flatMap(({ module, name }) => [module.split('.').at(-1), name]),
  );
  const imported = sources.list().filter((path) => modules.has(/([^/]+?)(\/__init__)?\.py$/.exec(path)?.[1]));
  return [source, ...imported.flatMap((path) => sources.read(path) ?? [])].flatMap((file) =>
    file.structure.definitions
      .filter(
        ({ kind, name }) =>
          kind !== 'class' &&
          words.has(
            name
              .replace(/::__init__$/, '')
              .split('::')
              .at(-1)!,
          ),
      )
      .map((each) => ({ source: file, definition: each })),
  );
}
