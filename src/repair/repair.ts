import { modelFailure } from '../model/choose.ts';
import type { Model } from '../model/model.ts';
import type { SourceTree } from '../python/structure-types.ts';
import type { TestResult } from '../runner/types.ts';
import { untilAborted } from '../mutants/worker.ts';
import type { Edit, Patch } from './edits.ts';
import { NO_FIX, patchOf, type Fix } from './fix.ts';
import { modelRepair } from './model-repair.ts';
import { searchRepairs, type Found, type Search } from './search.ts';
import type { Suspect } from './suspects/rank-suspects.ts';
import { firstFailing, passingUnpatched, verifyPatch, type PatchCheck, type Suite } from './verify-patch.ts';

export interface Case {
  readonly suite: Suite;
  /** Files of tests that do not load. */
  readonly unloaded: readonly string[];
  readonly failing: readonly TestResult[];
  /** How long to wait for a hanging test without a patch, when the first run may have stopped it too soon. */
  readonly patienceSeconds: number | undefined;
  /** Whether we chose the limit at which a test counts as hanging, rather than the settings. */
  readonly isLimitChosen: boolean;
  readonly suspects: readonly Suspect[];
  readonly candidates: Search['candidates'];
  readonly sources: SourceTree;
  readonly verify: boolean;
  readonly model: () => { model?: Model; missing?: string };
  readonly onTried: (tried: number) => void;
}

const SUSPECTS_KEPT = 10;
const NOT_ASKED: PatchCheck = { stillFailing: [], stillPassing: 0 };

/**
 * Finds a patch for the failing tests, by small repairs and then by a model, and says what can be claimed for
 * it.
 */
export async function repair(given: Case): Promise<Fix> {
  const { suite, verify, suspects } = given;
  const { tester, budget } = suite;
  const notes: string[] = [];
  const all = [...given.unloaded, ...given.failing.map(({ id }) => id)];
  // Each run of a hanging test takes its whole limit, so those come last, and their control only when it matters.
  const hanging = given.failing.flatMap(({ id, failure }) => (failure?.type === 'Timeout' ? id : []));
  const ending = all.filter((id) => !hanging.includes(id));
  const controlled = ending.filter((id) => !given.unloaded.includes(id));
  const unsteady = (await budget.within(passingUnpatched(tester, controlled))) ?? [];
  if (unsteady.length > 0)
    notes.push(`${unsteady[0]} passes when run apart: it is flaky or depends on order. See test_health.`);
  const goals = [...ending.filter((id) => !unsteady.includes(id)), ...hanging];

  const checkPatch = async (patch: Patch, wanted: readonly string[] = goals): Promise<PatchCheck> => {
    if (verify) return verifyPatch(suite, patch, wanted, all);
    const still = await firstFailing(tester, patch, wanted);
    return still === undefined ? NOT_ASKED : { ...NOT_ASKED, rejection: `${still} still fails.` };
  };
  let tried = 0;
  let found = await searchRepairs({
    ...{ tester, budget, failing: goals, guard: verify, verifyPatch: checkPatch },
    share: Number.isFinite(budget.seconds) && given.model().model ? 0.5 : 1,
    hangs: hanging.length === goals.length,
    candidates: given.candidates,
    onTried: () => given.onTried(++tried),
  });
  if (found.outOfTime) notes.push('The time for small repairs ran out.');
  if (found.stillFailing.length > 0) found = await withModel(given, found, goals, checkPatch, notes);

  let fixed = goals.filter((id) => !found.stillFailing.includes(id));
  const check =
    found.check ?? (fixed.length > 0 ? await budget.within(checkPatch(found.edits, fixed)) : undefined);
  if (!check || check.rejection !== undefined) fixed = [];
  const [hung] = hanging;
  const restsOnHang = fixed.length > 0 && fixed.every((id) => hanging.includes(id));
  let { doubt } = check ?? {};
  if (hung !== undefined && (restsOnHang || given.patienceSeconds !== undefined)) {
    const ends = await endsUnpatched(given, hung);
    if (ends) {
      notes.push(`${hung} passes when run apart with more time: it is slow, flaky or depends on order.`);
      if (fixed.includes(hung)) fixed = [];
    } else if (ends === undefined && restsOnHang) doubt ??= 'the time ran out before it was verified';
  }

  if (restsOnHang && given.isLimitChosen && found.edits.every(setsDuration))
    doubt ??= 'it only shortens a wait or a count, and the test may be slow rather than endless';

  const nothing = {
    ...NO_FIX,
    stillFailing: all,
    tried,
    suspects: byEvidence(suspects, fixed.length > 0 ? found.edits : [], found.nearMisses),
    notes,
  };
  if (fixed.length === 0) return nothing;
  if (tester.failingUnpatched.size > 0) {
    const some = [...tester.failingUnpatched].slice(0, 3).join(', ');
    notes.push(`Not judged, as they fail without the patch when run again: ${some}.`);
  }
  const stillFailing = [...all.filter((id) => !fixed.includes(id)), ...check!.stillFailing];
  return {
    ...nothing,
    status: stillFailing.length > 0 ? 'partial' : verify && doubt === undefined ? 'verified' : 'unverified',
    ...patchOf(found.edits),
    fixedTests: fixed,
    stillFailing,
    stillPassing: check!.stillPassing,
    ...(doubt !== undefined && { doubt }),
  };
}

async function withModel(
  given: Case,
  found: Found,
  goals: readonly string[],
  checkPatch: (patch: Patch) => Promise<PatchCheck>,
  notes: string[],
): Promise<Found> {
  const { model, missing } = given.model();
  if (missing) notes.push(missing);
  if (!model) return found;
  const { budget } = given.suite;
  let check: PatchCheck | undefined;
  const rejection = async (patch: Patch): Promise<string | undefined> =>
    (check = await checkPatch(patch)).rejection;
  const failing = given.failing.filter(({ id }) => goals.includes(id));
  try {
    const request = { ...given, model, failing, rejection, signal: budget.signal };
    const edits = await budget.within(untilAborted(modelRepair(request), budget.signal));
    if (edits) return { ...found, edits, stillFailing: [], check };
    notes.push(`${model.name} gave no patch that passes${budget.signal.aborted ? ' in the time' : ''}.`);
  } catch (error) {
    budget.signal.throwIfAborted();
    notes.push(modelFailure(error));
  }
  return found;
}

/** Whether a test that was stopped passes without a patch. Undefined when there was no time to see. */
async function endsUnpatched({ suite, patienceSeconds }: Case, test: string): Promise<boolean | undefined> {
  const { tester, budget } = suite;
  const patient = patienceSeconds === undefined ? tester : tester.with({ limit: () => patienceSeconds });
  const left = budget.secondsLeft;
  const passed = await budget.within(patient.passing([], [test]));
  if (passed) return passed.length > 0;
  // It went on for all the rest of the budget.
  return left >= 1 ? false : undefined;
}

function setsDuration({ source, line }: Edit): boolean {
  const text = source.text.split('\n', line).at(-1)!;
  return /\b(sleep|range)\(|(timeout|delay|seconds|retries)\w*\s*=/i.test(text);
}

function byEvidence(suspects: readonly Suspect[], fixes: Patch, nearMisses: readonly Edit[]): Suspect[] {
  const isAt = (edits: readonly Edit[], { path, line }: Suspect) =>
    Number(edits.some((edit) => edit.source.path === path && edit.line === line));
  const weight = (suspect: Suspect) => 2 * isAt(fixes, suspect) + isAt(nearMisses, suspect);
  return suspects.toSorted((a, b) => weight(b) - weight(a)).slice(0, SUSPECTS_KEPT);
}
