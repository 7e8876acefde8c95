import type { LineMap } from './lines.ts';
import { testOf, type Recording } from './recording.ts';

/** The observed ways in which one test's work can reach another test. It is stored as JSON. */
export interface Sharing {
  /** The objects that outlive a test and that tests changed. */
  readonly state: readonly StateRoute[];
  readonly reads: readonly InputRead[];
  /** For each test that was tried alone: `EXACT`, or why its recording is not. That completes "this test…". */
  readonly isolation: readonly (readonly [id: string, status: string])[];
  /** By file, what deleted or changed tests used to run. Other tests may have used their cached results. */
  readonly formerLines: readonly (readonly [path: string, lines: readonly number[]])[];
}

/** The names through which code reaches an object, outermost first. `path` is the file that binds one, or empty. */
export type StateRoute = readonly StateName[];
export type StateName = readonly [
  kind: 'variable' | 'attribute' | 'function' | 'instance' | 'library',
  path: string,
  name: string,
];

/** `reader` is the project's function, as `path::name`. It and `library` may be empty. */
export type InputRead = readonly [input: string, reader: string, library: string, byFixture: boolean];

/** The status of a test whose recording holds all that it runs and reads alone. */
export const EXACT = 'exact';

export function exactTests({ sharing }: Recording): Set<string> {
  return new Set(sharing?.isolation.flatMap(([id, status]) => (status === EXACT ? id : [])));
}

export interface Part {
  readonly recording: Recording;
  /** Whether the sum holds this part's version of a test, by its index. */
  readonly isKept: (test: number) => boolean;
  /** Moves this part's lines to the file's version in the sum. */
  readonly moves: (path: string) => LineMap;
}

/** Undefined if any test in the sum was recorded by a release that did not observe sharing. */
export function combineSharing(parts: readonly Part[]): Sharing | undefined {
  const isUnobserved = ({ recording, isKept }: Part): boolean =>
    !recording.sharing && recording.tests.some((_, test) => isKept(test));
  if (parts.some(isUnobserved)) return undefined;
  const all = parts.flatMap(({ recording }) => recording.sharing ?? []);
  const isolation = parts.flatMap(({ recording: { sharing, tests }, isKept }) => {
    const kept = new Set(sharing?.isolation.length ? tests.filter((_, test) => isKept(test)) : []);
    return sharing?.isolation.filter(([id]) => kept.has(id)) ?? [];
  });
  return {
    state: distinct(all.flatMap(({ state }) => state)),
    reads: distinct(all.flatMap(({ reads }) => reads)),
    isolation: [...new Map(isolation)],
    formerLines: formerLinesOf(parts),
  };
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}

function formerLinesOf(parts: readonly Part[]): Sharing['formerLines'] {
  const former = new Map<string, Set<number>>();
  parts.forEach((part, index) => {
    const earlier = part.recording.sharing?.formerLines ?? [];
    for (const [path, lines] of [...earlier, ...linesOfLostTests(part, parts.slice(index + 1))]) {
      const [known, move] = [former.get(path) ?? new Set<number>(), part.moves(path)];
      for (const line of lines) known.add(move(line) ?? 0);
      known.delete(0);
      former.set(path, known);
    }
  });
  return [...former].map(([path, lines]) => [path, [...lines].sort((a, b) => a - b)]);
}

/** All the lines of each dropped test that ran a line which no test of the later parts runs. */
function linesOfLostTests(
  { recording, isKept, moves }: Part,
  later: readonly Part[],
): (readonly [string, Iterable<number>])[] {
  if (recording.tests.every((_, test) => isKept(test))) return [];
  const lost = new Set<number>();
  const dropped = [...recording.files].flatMap(([path, file]) => {
    const footprints = file.footprints.filter(({ contexts }) => contexts.some((c) => !isKept(testOf(c))));
    if (footprints.length === 0) return [];
    const [stillRun, move] = [new Set<number>(), moves(path)];
    for (const part of later)
      for (const { lines } of part.recording.files.get(path)?.footprints ?? [])
        for (const line of lines) stillRun.add(line);
    // A line that is gone was edited or deleted, and the tests that depend on it were selected then.
    const isLost = (line: number): boolean => move(line) !== undefined && !stillRun.has(move(line)!);
    for (const { lines, contexts } of footprints)
      if (lines.some(isLost)) for (const c of contexts) if (!isKept(testOf(c))) lost.add(testOf(c));
    return footprints.map((footprint) => ({ path, ...footprint }));
  });
  return dropped
    .filter(({ contexts }) => contexts.some((context) => lost.has(testOf(context))))
    .map(({ path, lines }) => [path, lines]);
}
