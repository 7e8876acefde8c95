import type { Attribution } from '../../attribution/attribution.ts';
import { testOf } from '../../attribution/recording.ts';
import { withoutParameters } from '../../attribution/test-ids.ts';

export interface Overlap {
  /** Tests that run no line of the code under test, themselves or through a fixture. */
  readonly idle: readonly string[];
  /**
   * Different test functions that run exactly the same lines of it, the largest group first. They may well
   * check different things: a hint, never a reason to delete.
   */
  readonly identical: readonly { readonly tests: readonly string[]; readonly lines: number }[];
}

/** `ignored` tests did not run, as when they were skipped. */
export function overlapOf(attribution: Attribution, ignored: (id: string) => boolean = () => false): Overlap {
  const { tests, recording } = attribution;
  const paths = [...recording.files.keys()].filter((path) => !attribution.isTestFile(path));
  // Each test's lines in a file become one small number, equal for equal lines.
  const signatures = tests.map(() => ({ key: '', lines: 0 }));
  paths.forEach((path, fileNumber) => {
    const { footprints } = recording.files.get(path)!;
    const taken = new Map<number, number[]>();
    footprints.forEach(({ lines, contexts }, index) => {
      for (const context of lines.length > 0 ? contexts : []) {
        if (!taken.get(testOf(context))?.push(index)) taken.set(testOf(context), [index]);
      }
    });
    const byFootprints = new Map<string, { number: number; size: number }>();
    const byLines = new Map<string, number>();
    for (const [test, indexes] of taken) {
      let known = byFootprints.get(indexes.join());
      if (!known) {
        const lines = Uint32Array.from(
          new Set(indexes.flatMap((index) => [...footprints[index]!.lines])),
        ).sort();
        const text = lines.join();
        if (!byLines.has(text)) byLines.set(text, byLines.size);
        byFootprints.set(indexes.join(), (known = { number: byLines.get(text)!, size: lines.length }));
      }
      signatures[test]!.key += `${fileNumber}:${known.number} `;
      signatures[test]!.lines += known.size;
    }
  });

  const idle: string[] = [];
  const groups = new Map<string, { tests: string[]; lines: number }>();
  tests.forEach((id, test) => {
    // What another program ran for a test was not seen.
    if (ignored(id) || recording.opaque.has(id)) return;
    const { key, lines } = signatures[test]!;
    if (lines === 0) idle.push(id);
    else if (!groups.get(key)?.tests.push(id)) groups.set(key, { tests: [id], lines });
  });
  const identical = [...groups.values()]
    .map((group) => ({ group, functions: new Set(group.tests.map(withoutParameters)).size }))
    .filter(({ functions }) => functions > 1)
    .sort((a, b) => b.functions - a.functions || b.group.lines - a.group.lines)
    .map(({ group }) => group);
  return { idle, identical };
}
