import { testOf, type Recording } from '../attribution/recording.ts';
import type { SourceTree } from '../python/structure-types.ts';

/** So many tests hardly ever run without sharing a line. */
const SIZEABLE_SUITE = 10;

/** Whether a recording looks like the work of coverage.py's sys.monitoring core, which sees a line only once. */
export function creditsFirstTestOnly({ tests, files }: Recording, sources: SourceTree): boolean {
  if (tests.length < 2) return false;
  const owners = new Map<string, Map<number, number>>();
  for (const [path, { footprints }] of files) {
    const owner = new Map<number, number>();
    for (const { lines, contexts } of footprints) {
      const test = testOf(contexts[0]!);
      if (contexts.some((context) => testOf(context) !== test)) return false;
      for (const line of lines) {
        if ((owner.get(line) ?? test) !== test) return false;
        owner.set(line, test);
      }
    }
    owners.set(path, owner);
  }
  return tests.length >= SIZEABLE_SUITE || [...owners].some(([path, owner]) => splitsFunction(path, owner));

  /** Two tests that call one function both run its first line, so it cannot be that they share none. */
  function splitsFunction(path: string, owner: ReadonlyMap<number, number>): boolean {
    if (new Set(owner.values()).size < 2) return false;
    const { text, structure } = sources.read(path) ?? {};
    const source = text?.split('\n') ?? [];
    return (structure?.definitions ?? []).some(({ kind, bodyLine, lastLine }) => {
      const resumable = /\b(yield|await|def|lambda)\b/.test(source.slice(bodyLine - 1, lastLine).join());
      const inside = [...owner].filter(([line]) => line >= bodyLine && line <= lastLine);
      return kind !== 'class' && !resumable && new Set(inside.map(([, test]) => test)).size > 1;
    });
  }
}
