import type { Budget } from '../budget.ts';
import { overlaps, type Edit, type Patch } from './edits.ts';
import type { PatchTester } from './patch-tester.ts';
import type { PatchCheck } from './verify-patch.ts';

export interface Search {
  readonly tester: PatchTester;
  /** The tests to make pass, the quickest first. */
  readonly failing: readonly string[];
  /** Repairs for the fault that these tests show, the likeliest first. */
  readonly candidates: (failing: readonly string[]) => Promise<readonly Patch[]>;
  /** Verifies a patch that makes all of `failing` pass, against the rest of the suite. */
  readonly verifyPatch: (patch: Patch) => Promise<PatchCheck>;
  /** Whether to try each candidate on the passing tests near it. */
  readonly guard: boolean;
  /** Whether every failing test hangs. Other tests are left to end, so that their fixtures clean up. */
  readonly hangs: boolean;
  readonly budget: Budget;
  /** The share of the search time that small repairs get. A model may need the rest. */
  readonly share: number;
  readonly onTried: () => void;
}

export interface Found {
  /** None of them breaks a test near it. They may leave some of the failing tests as they are. */
  readonly edits: Patch;
  readonly stillFailing: readonly string[];
  /** Present when none is left failing. */
  readonly check?: PatchCheck;
  /** Rejected edits that did make a failing test pass: a sign of where the fault is. */
  readonly nearMisses: readonly Edit[];
  readonly outOfTime: boolean;
}

interface Best {
  readonly patch: Patch;
  readonly fixed: readonly string[];
  readonly check: PatchCheck | undefined;
  /** Its place among the candidates. */
  readonly index: number;
}

/** Having found an edit that fixes some of the tests, how many more to try for one that fixes all. */
const LOOK_FURTHER = 80;
const MOST_ROUNDS = 6;
/** The longest that a search takes without a budget. */
const SEARCH_SECONDS = 30;
/** The share of a budget that is kept for verifying the last patch found. */
const VERIFYING_SHARE = 0.15;

/**
 * Takes one failing test at a time, and finds the edit that makes it pass along with the most others. One
 * fault usually explains them all; when it does not, the next round goes on from the edits so far.
 */
export async function searchRepairs(search: Search): Promise<Found> {
  const { seconds, secondsLeft } = search.budget;
  const own = Number.isFinite(seconds) ? secondsLeft - VERIFYING_SHARE * seconds : SEARCH_SECONDS;
  const deadline = Date.now() + 1000 * own * search.share;
  const kept: Best[] = [];
  const nearMisses: Edit[] = [];
  const hopeless = new Set<string>();
  const edits = (): Patch => kept.flatMap(({ patch }) => patch);
  let left = search.failing;
  while (left.length > 0 && kept.length < MOST_ROUNDS && Date.now() < deadline) {
    const open = left.filter((id) => !hopeless.has(id));
    if (open.length === 0 || hopeless.size > 2) break;
    const ordered = [...open, ...left.filter((id) => hopeless.has(id))];
    const best = await bestPatch({ ...search, deadline }, edits(), ordered, nearMisses);
    if (best) kept.push(best);
    else hopeless.add(open[0]!);
    left = left.filter((id) => !best?.fixed.includes(id));
  }
  return {
    edits: edits(),
    stillFailing: left,
    check: kept.at(-1)?.check,
    nearMisses,
    outOfTime: left.length > 0 && Date.now() >= deadline,
  };
}

async function bestPatch(
  search: Search & { readonly deadline: number },
  kept: Patch,
  left: readonly string[],
  nearMisses: Edit[],
): Promise<Best | undefined> {
  const { tester } = search;
  const fixedEarlier = search.failing.filter((id) => !left.includes(id));
  const candidates = (await search.candidates(left))
    .map((patch) => patch.filter((edit) => !kept.some((other) => overlaps(edit, other))))
    .filter((patch) => patch.length > 0);
  let best: Best | undefined;
  let [next, end] = [0, candidates.length];
  const underWay = new Map<number, AbortController>();

  async function holds(patch: Patch, fixed: readonly string[]): Promise<boolean> {
    const [edits, wanted] = [
      [...kept, ...patch],
      [...fixed, ...fixedEarlier],
    ];
    if ((await tester.passing(edits, wanted, true)).length < wanted.length) return false;
    return (await tester.broken(edits, search.guard ? tester.near(patch) : [])) === undefined;
  }

  async function attempt(index: number): Promise<void> {
    let patch = candidates[index]!;
    search.onTried();
    const needless = new AbortController();
    underWay.set(index, needless);
    const signal = AbortSignal.any([search.budget.signal, needless.signal]);
    const passed = await tester
      .with({ signal })
      .passing([...kept, ...patch], left, true)
      .catch((error: unknown) => {
        if (search.budget.signal.aborted || !needless.signal.aborted) throw error;
        return [];
      })
      .finally(() => underWay.delete(index));
    if (passed.length === 0) return;
    if (patch.length === 1) nearMisses.push(...patch);
    if (index >= end || !(await holds(patch, []))) return;
    const fixed = passed.length === left.length ? passed : await tester.passing([...kept, ...patch], left);
    if (fixed.length === 0) return;
    // Of several edits, those that the tests do not need would only undo the user's work.
    for (const edit of patch) {
      const fewer = patch.filter((other) => other !== edit);
      if (fewer.length > 0 && (await holds(fewer, fixed))) patch = fewer;
    }
    if (index >= end) return;
    const check = fixed.length === left.length ? await search.verifyPatch([...kept, ...patch]) : undefined;
    if (check?.rejection !== undefined) return;
    const found = { patch, fixed, check, index };
    if (!best || compare(found, best) > 0) best = found;
    end = Math.min(end, check?.stillFailing.length === 0 ? index : index + LOOK_FURTHER);
    // A later candidate cannot win now, and one that hangs would hold up the answer.
    for (const [other, trial] of underWay) if (search.hangs && other >= end) trial.abort();
  }

  const lane = async () => {
    while (next < end && Date.now() < search.deadline) await search.budget.within(attempt(next++));
  };
  await Promise.all(Array.from({ length: tester.lanes }, lane));
  return best;
}

/** Lanes finish in any order; of two patches that do as well, the likelier wins. */
function compare(a: Best, b: Best): number {
  const doubt = ({ check }: Best): number => Number(check?.doubt !== undefined);
  const failing = ({ check }: Best): number => check?.stillFailing.length ?? 0;
  return (
    a.fixed.length - b.fixed.length || doubt(b) - doubt(a) || failing(b) - failing(a) || b.index - a.index
  );
}
