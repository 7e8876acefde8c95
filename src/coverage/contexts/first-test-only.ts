import { testOf, type RecordedFile, type Recording } from '../../attribution/recording.ts';
import type { SourceFile, SourceTree } from '../../python/structure-types.ts';
import { fits } from '../fits-source.ts';

/** In a suite of this many tests, some line is almost always run by more than one. */
const SIZEABLE_SUITE = 20;
/** Each xdist worker has a first test of its own, so a line may have as many tests as there are workers. */
const MOST_WORKERS = 64;
const FILES_EXAMINED = 8;

type TestsByLine = Map<number, Set<number>>;

/** Whether a recording seems to come from coverage.py's sys.monitoring core, which credits a line to its first test only. */
export function creditsFirstTestOnly({ tests, files }: Recording, sources: SourceTree): boolean {
  const all = [...files];
  if (all.some(([, file]) => hasCrowdedLine(file))) return false;
  const busiest = all
    .sort(([, a], [, b]) => b.footprints.length - a.footprints.length)
    .slice(0, FILES_EXAMINED);
  const functions = busiest.flatMap(([path, file]) => entriesMissed(sources.read(path), file));
  if (functions.length > 0) return functions.filter(Boolean).length * 2 > functions.length;
  return (
    tests.length >= SIZEABLE_SUITE &&
    all.some(([, file]) => file.footprints.length > 0) &&
    all.every(([, file]) => [...testsByLine(file).values()].every(({ size }) => size === 1))
  );
}

/**
 * For each function whose lines have different tests: whether some test has a later line and not the first.
 * No real call does that, unless it resumes a generator or reaches a nested function.
 */
function entriesMissed(source: SourceFile | undefined, file: RecordedFile): boolean[] {
  // In a file that has changed, functions are no longer where their lines were recorded.
  if (!source || file.footprints.length < 2 || !fits(file, source)) return [];
  const byLine = testsByLine(file);
  const text = source.text.split('\n');
  const outside = new Set(file.outside.lines);
  return source.structure.definitions.flatMap(({ kind, line, bodyLine, lastLine }) => {
    const body = text.slice(bodyLine - 1, lastLine);
    if (kind === 'class' || line === bodyLine || /\b(yield|await|async|def|lambda)\b/.test(body.join()))
      return [];
    const [first, ...later] = body
      .map((_, i) => bodyLine + i)
      .filter((at) => byLine.has(at) || outside.has(at))
      .map((at) => byLine.get(at) ?? new Set<number>());
    if (later.some((tests) => [...tests].some((test) => !first!.has(test)))) return true;
    return later.some(({ size }) => size < first!.size) ? false : [];
  });
}

function hasCrowdedLine({ footprints }: RecordedFile): boolean {
  const counts = new Map<number, number>();
  return footprints.some(({ lines, contexts }) =>
    lines.some(
      (line) => counts.set(line, (counts.get(line) ?? 0) + contexts.length).get(line)! > MOST_WORKERS,
    ),
  );
}

function testsByLine({ footprints }: RecordedFile): TestsByLine {
  const byLine: TestsByLine = new Map();
  for (const { lines, contexts } of footprints) {
    for (const line of lines) {
      if (!byLine.has(line)) byLine.set(line, new Set());
      for (const context of contexts) byLine.get(line)!.add(testOf(context));
    }
  }
  return byLine;
}
