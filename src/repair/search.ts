import { overlaps, type Edit } from './edits.ts';
import type { Judge } from './judge.ts';

export interface Search {
  readonly judge: Judge;
  /** The tests to make pass, the quickest first. */
  readonly failing: readonly string[];
  /** Repairs for the fault that these tests show, the likeliest first. */
  readonly candidates: (failing: readonly string[]) => Promise<readonly Edit[]>;
  /** Whether a patch that makes all of `failing` pass holds up against the rest of the suite. */
  readonly accept: (edits: readonly Edit[]) => Promise<boolean>;
  /** Whether to try each candidate on the passing tests near it. */
  readonly guard: boolean;
  readonly deadline: number;
  readonly onTried: () => void;
}

export interface Found {
  /** None of them breaks a test near it. They may leave some of the failing tests as they are. */
  readonly edits: readonly Edit[];
  readonly stillFailing: readonly string[];
  /** Rejected edits that did make a failing test pass: a sign of where the fault is. */
  readonly nearMisses: readonly Edit[];
  readonly outOfTime: boolean;
}

/** Having found an edit that fixes some of the tests, how many more to try for one that fixes all. */
const LOOK_FURTHER = 80;
const MOST_EDITS = 6;

/**
 * Takes one failing test at a time, and finds the edit that makes it pass along with the most others. One
 * fault usually explains them all; when it does not, the next round goes on from the edits so far.
 */
export async function searchRepairs(search: Search): Promise<Found> {
  const edits: Edit[] = [];
  const nearMisses: Edit[] = [];
  const hopeless = new Set<string>();
  let left = search.failing;
  while (left.length > 0 && edits.length < MOST_EDITS && Date.now() < search.deadline) {
    const open = left.filter((id) => !hopeless.has(id));
    if (open.length === 0 || hopeless.size > 2) break;
    const best = await bestEdit(
      search,
      edits,
      [...open, ...left.filter((id) => hopeless.has(id))],
      nearMisses,
    );
    if (best) edits.push(best.edit);
    else hopeless.add(open[0]!);
    left = left.filter((id) => !best?.fixed.includes(id));
  }
  return {
    edits,
    stillFailing: left,
    nearMisses,
    outOfTime: left.length > 0 && Date.now() >= search.deadline,
  };
}

async function bestEdit(search: Search, kept: readonly Edit[], left: readonly string[], nearMisses: Edit[]) {
  const { judge } = search;
  const fixedEarlier = search.failing.filter((id) => !left.includes(id));
  const candidates = (await search.candidates(left)).filter(
    (edit) => !kept.some((other) => overlaps(edit, other)),
  );
  let best: { edit: Edit; fixed: string[]; index: number } | undefined;
  let [next, end] = [0, candidates.length];

  async function attempt(index: number): Promise<void> {
    const edit = candidates[index]!;
    const edits = [...kept, edit];
    search.onTried();
    const passed = await judge.passing(edits, left, true);
    if (passed.length === 0) return;
    nearMisses.push(edit);
    const guarded = [...fixedEarlier, ...(search.guard ? judge.near([edit]) : [])];
    if (index >= end || (await judge.broken(edits, guarded)) !== undefined) return;
    const fixed = passed.length === left.length ? passed : await judge.passing(edits, left);
    const fixesAll = fixed.length === left.length;
    if (fixesAll && (index >= end || !(await search.accept(edits)))) return;
    // Lanes finish in any order; of two edits that fix as much, the likelier wins.
    if (
      !best ||
      fixed.length > best.fixed.length ||
      (fixed.length === best.fixed.length && index < best.index)
    )
      best = { edit, fixed, index };
    end = Math.min(end, fixesAll ? index : index + LOOK_FURTHER);
  }

  const lane = async () => {
    while (next < end && Date.now() < search.deadline) await attempt(next++);
  };
  await Promise.all(Array.from({ length: judge.lanes }, lane));
  return best;
}
