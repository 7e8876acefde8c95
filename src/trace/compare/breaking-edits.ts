import type { Sources } from '../../workspace/sources.ts';
import type { Tracer, Variant } from '../tracer.ts';
import { FileEdits, type Edit, type Hunk } from './edits.ts';

export interface Breaking {
  /** With these undone, the test passes. */
  readonly hunks: readonly Hunk[];
  /** Today's code with them undone. */
  readonly undone: Variant;
  /** How many edits there were in all. */
  readonly edits: number;
  /** Time ran out, so fewer may be enough. */
  readonly isCutShort: boolean;
}

interface Search {
  readonly tracer: Tracer;
  readonly test: string;
  readonly sources: Sources;
  /** Whether the failing run entered an edit's function. */
  readonly ran: (hunk: Hunk) => boolean;
  readonly isLate: () => boolean;
}

/** Up to this many edits are each undone alone first, which edits that depend on each other cannot mislead. */
const MOST_SINGLES = 12;
const MOST_PAIRED = 6;

/** The fewest edits to undo for a test to pass. Undefined if it fails with all of `texts` put back. */
export async function breakingEdits(
  search: Search,
  texts: ReadonlyMap<string, string>,
): Promise<Breaking | undefined> {
  const { tracer, test, sources, ran, isLate } = search;
  const files = new Map(
    [...texts].map(([path, text]) => [path, new FileEdits(sources.parse(path, text), sources.read(path)!)]),
  );
  const likelihood = ([first]: Edit) => (ran(first!) ? 2 : Number(first!.name === ''));
  const edits = [...files.values()]
    .flatMap((file) => file.edits)
    .filter((edit) => edit.length > 0)
    .sort((a, b) => likelihood(b) - likelihood(a));
  let fresh = false;
  const undoing = (some: readonly Edit[]): Variant => {
    const hunks = new Set(some.flat());
    const paths = new Set([...hunks].map(({ path }) => path));
    return { fresh, texts: new Map([...paths].map((path) => [path, files.get(path)!.undoing(hunks)])) };
  };
  const passes = async (some: readonly Edit[]): Promise<boolean> =>
    (await tracer.outcomes(test, undoing(some)))[0]?.status === 'passed';
  const single = async (some: readonly Edit[]): Promise<Edit[] | undefined> => {
    for (const edit of some.slice(0, MOST_SINGLES)) if (!isLate() && (await passes([edit]))) return [edit];
    return undefined;
  };
  /** With `kept` and `some` undone it passes, and with `kept` alone it does not. */
  const halving = async (some: readonly Edit[], kept: readonly Edit[]): Promise<readonly Edit[]> => {
    if (some.length === 1 || isLate()) return some;
    const [front, back] = [some.slice(0, some.length >> 1), some.slice(some.length >> 1)];
    for (const half of [front, back]) if (await passes([...kept, ...half])) return halving(half, kept);
    const needed = await halving(front, [...kept, ...back]);
    return [...needed, ...(await halving(back, [...kept, ...needed]))];
  };
  /** Halving keeps edits that only need each other, such as a renamed function and its caller. */
  const withoutPairs = async (some: readonly Edit[]): Promise<readonly Edit[]> => {
    const pairs =
      some.length > 2 && some.length <= MOST_PAIRED
        ? some.flatMap((one, i) => some.slice(i + 1).map((other) => [one, other]))
        : [];
    for (const pair of pairs) {
      const rest = some.filter((edit) => !pair.includes(edit));
      if (!isLate() && (await passes(rest))) return withoutPairs(rest);
    }
    return some;
  };
  const fewest = async (some: readonly Edit[]) =>
    some.length === 1 ? some : ((await single(some)) ?? withoutPairs(await halving(some, [])));

  if (edits.length === 0) return undefined;
  // Swapping a function is quick. Only a new import shows what it did when it was called at import.
  let found: readonly Edit[] | undefined = await single(edits.filter((edit) => likelihood(edit) === 2));
  if (!found) {
    fresh = true;
    if (!(await passes(edits))) return undefined;
    found = await fewest(edits);
  }
  const hunks = (await fewest(found.flat().map((hunk) => [hunk]))).flat();
  return { hunks, undone: undoing([hunks]), edits: edits.length, isCutShort: isLate() && hunks.length > 1 };
}
