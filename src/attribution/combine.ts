import { getOrMake } from '../grouped.ts';
import { combineRoutes, type RecordedApplication, type RecordedTemplate } from './application/recorded.ts';
import { moveTrace, sortedSet, type LineMap } from './lines.ts';
import { EMPTY_RECORDING, hasRun, testOf } from './recording.ts';
import type { Footprint, RecordedFile, RecordedInput, Recording, Trace } from './recording.ts';
import { combineSharing } from './sharing.ts';

/** How a file's lines move between two of its versions, by hash. */
export type Follow = (path: string, from: string, to: string) => LineMap;

export interface CombineOptions {
  /** Needed when the parts may name different versions of a file. The last part's version is kept. */
  readonly follow?: Follow;
  /** A test in a later part loses what earlier parts hold for it. Otherwise its lines add up. */
  readonly replace?: boolean;
  readonly removed?: readonly string[];
}

const DROPPED = -1;

/** Combines recordings, given oldest first. Files that no later one touches are shared, not copied. */
export function combine(parts: readonly Recording[], options: CombineOptions = {}): Recording {
  if (parts.length === 1 && !options.removed?.length) return parts[0]!;
  const { tests, renumberings } = numberTests(parts, options);
  const versions = new Map(
    parts.flatMap((part) => [...part.files].map(([path, file]) => [path, file.source] as const)),
  );
  const templateVersions = new Map(
    parts.flatMap((part) =>
      [...(part.application?.templates ?? [])].map(([path, file]) => [path, file.source] as const),
    ),
  );
  const pieces = new Map<string, RecordedFile[]>();
  const templatePieces = new Map<string, RecordedTemplate[]>();
  const inputs = new Map<string, RecordedInput>();
  const opaque = new Map<string, string>();
  const outdated = new Map<string, string>();

  parts.forEach((part, index) => {
    const numbers = renumberings[index]!;
    const kept = new Set(
      part.opaque.size + part.outdated.size ? part.tests.filter((_, i) => numbers[i] !== DROPPED) : [],
    );
    const own = new Set(part.outdated.size ? part.tests : []);
    for (const [id, cause] of part.opaque) if (kept.has(id)) opaque.set(id, cause);
    for (const id of options.replace && outdated.size ? part.tests : []) outdated.delete(id);
    for (const [id, reason] of part.outdated) if (kept.has(id) || !own.has(id)) outdated.set(id, reason);

    const carried = (path: string, recorded: RecordedFile, version: string | undefined): RecordedFile => {
      const file = renumberFile(recorded, numbers);
      if (!file.source || !version || file.source === version || !options.follow) return file;
      return moveFile(file, options.follow(path, file.source, version), version, (test) => {
        if (!outdated.has(tests[test]!)) outdated.set(tests[test]!, `${path} changed`);
      });
    };
    for (const [path, file] of part.files)
      getOrMake(pieces, path, () => []).push(carried(path, file, versions.get(path)));
    for (const [path, file] of part.application?.templates ?? []) {
      const piece = { ...carried(path, file, templateVersions.get(path)), syntax: file.syntax };
      getOrMake(templatePieces, path, () => []).push(piece);
    }
    for (const [path, input] of part.inputs) {
      const earlier = inputs.get(path);
      const readers = [...input.tests].map((test) => numbers[test]!).filter((test) => test !== DROPPED);
      inputs.set(path, {
        hash: input.hash,
        outside: input.outside || (earlier?.outside ?? false),
        tests: sortedSet([...(earlier?.tests ?? []), ...readers]),
      });
    }
  });
  for (const id of options.removed ?? []) outdated.delete(id);
  const sharing = combineSharing(
    parts.map((recording, index) => ({
      recording,
      isKept: (test) => renumberings[index]![test] !== DROPPED,
      moves(path) {
        const [from, to] = [recording.files.get(path)?.source, versions.get(path)];
        return from && to && from !== to && options.follow ? options.follow(path, from, to) : (line) => line;
      },
    })),
  );
  // A cache may have passed an input on from a reader that is gone.
  const read = new Set(sharing?.reads.map(([path]) => path));

  return {
    sharing,
    application: combineApplications(parts, renumberings, templatePieces),
    time: Math.max(EMPTY_RECORDING.time, ...parts.map((part) => part.time)),
    tests,
    files: new Map([...pieces].map(([path, files]) => [path, joinFiles(files)])),
    inputs: new Map(
      [...inputs].filter(([path, input]) => read.has(path) || input.outside || input.tests.length > 0),
    ),
    hasLookups: parts.every((part) => part.hasLookups),
    opaque,
    outdated,
    environments: new Map(parts.flatMap((part) => [...part.environments])),
    branches: parts.length > 0 && parts.every((part) => part.branches),
    complete: parts.some((part) => part.complete),
  };
}

/** For each part, its tests' indexes in the combined recording. The first part keeps its own unless a test is removed. */
function numberTests(parts: readonly Recording[], { replace, removed }: CombineOptions) {
  const gone = new Set(removed);
  const numbers = new Map<string, number>();
  const lastPart: number[] = [];
  const renumberings = parts.map((part, index) =>
    Int32Array.from(part.tests, (id) => {
      if (gone.has(id)) return DROPPED;
      const number = getOrMake(numbers, id, () => numbers.size);
      lastPart[number] = index;
      return number;
    }),
  );
  return {
    tests: [...numbers.keys()],
    renumberings: renumberings.map((part, index) =>
      part.map((n) => (replace && lastPart[n] !== index ? DROPPED : n)),
    ),
  };
}

function combineApplications(
  parts: readonly Recording[],
  renumberings: readonly Int32Array[],
  templates: ReadonlyMap<string, readonly RecordedTemplate[]>,
): RecordedApplication | undefined {
  if (!parts.some((part) => part.application)) return undefined;
  const tables = parts.map(({ application }, index) =>
    (application?.routes ?? []).map((route) => ({
      ...route,
      requests: route.requests.flatMap(([method, status, contexts]) => {
        const kept = [...renumbered(Uint32Array.from(contexts), renumberings[index]!)];
        return kept.length > 0 ? [[method, status, kept] as const] : [];
      }),
    })),
  );
  return {
    templates: new Map([...templates].map(([path, pieces]) => [path, joinTemplates(pieces)])),
    routes: combineRoutes(tables),
    engines: [...new Set(parts.flatMap(({ application }) => application?.engines ?? []))],
    isPartial: parts.some(
      ({ application }, index) =>
        (application?.isPartial ?? true) && renumberings[index]!.some((test) => test !== DROPPED),
    ),
  };
}

function joinTemplates(pieces: readonly RecordedTemplate[]): RecordedTemplate {
  const joined = joinFiles(pieces);
  const [syntax, another] = new Set(pieces.flatMap((piece) => piece.syntax ?? []));
  const { reported } = pieces.findLast((piece) => piece.reported && piece.source === joined.source) ?? {};
  return { ...joined, syntax: another ? 'other' : syntax, reported };
}

function renumbered(contexts: Uint32Array, numbers: Int32Array): Uint32Array {
  return contexts
    .filter((context) => numbers[testOf(context)] !== DROPPED)
    .map((context) => context + (numbers[testOf(context)]! - testOf(context)) * 4);
}

function renumberFile(file: RecordedFile, numbers: Int32Array): RecordedFile {
  const same = ({ contexts }: Footprint) =>
    contexts.every((context) => numbers[testOf(context)] === testOf(context));
  if (file.footprints.every(same)) return file;
  const footprints = file.footprints.flatMap((footprint) => {
    if (same(footprint)) return footprint;
    const contexts = renumbered(footprint.contexts, numbers);
    return contexts.length > 0 ? { ...footprint, contexts } : [];
  });
  return { ...file, footprints };
}

function moveFile(
  file: RecordedFile,
  map: LineMap,
  source: string,
  lostLine: (test: number) => void,
): RecordedFile {
  for (const { lines, contexts } of file.footprints) {
    if (lines.some((line) => map(line) === undefined))
      contexts.forEach((context) => lostLine(testOf(context)));
  }
  const footprints = file.footprints.map((footprint) => moveTrace(footprint, map));
  return { source, outside: moveTrace(file.outside, map), footprints };
}

function joinFiles(files: readonly RecordedFile[]): RecordedFile {
  const last = files.at(-1)!;
  const ran = files.filter(hasRun);
  if (files.length === 1 || ran.length === 0) return last;
  if (ran.length === 1 && ran[0]!.source === last.source) return ran[0]!;
  return {
    source: last.source,
    outside: joinTraces(ran.map((file) => file.outside)),
    footprints: ran.flatMap((file) => file.footprints),
  };
}

function joinTraces(traces: readonly Trace[]): Trace {
  const lines = sortedSet(traces.flatMap((trace) => [...trace.lines]));
  const pairs = new Map<string, number[]>();
  for (const { arcs = [] } of traces) {
    for (let i = 0; i < arcs.length; i += 2) pairs.set(`${arcs[i]} ${arcs[i + 1]}`, [arcs[i]!, arcs[i + 1]!]);
  }
  return pairs.size > 0 ? { lines, arcs: Int32Array.from([...pairs.values()].flat()) } : { lines };
}
