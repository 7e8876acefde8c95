import type { Attribution } from '../attribution/attribution.ts';
import { isUnder, splitTestId } from '../attribution/test-ids.ts';
import { isFailure, secondsOf } from '../history/run.ts';
import type { Budget } from '../budget.ts';
import { applied, type Patch } from './edits.ts';
import { PatchTester } from './patch-tester.ts';
import { isCutShort } from './suspects/unrecorded.ts';
import type { Suite } from './verify-patch.ts';
import type { Worker } from '../mutants/worker.ts';
import { affectedByTexts } from '../queries/affected.ts';
import type { Results } from './current-results.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A suite that takes less than this verifies a patch whole; a slower one, by the tests that it can affect. */
const WHOLE_SUITE_SECONDS = 8;
/**
 * A patched test may take this many times its usual time, and this many seconds more, before it counts as
 * hanging.
 */
const SLOWER = 5;
const SLACK_SECONDS = 0.4;
/** A failing test may have stopped early, so its time says little. */
const FAILING_SECONDS = 1.5;
/** Most wrong patches leave a hanging test hanging, and each then takes this long. */
const HANGING_SECONDS = 0.5;
const UNKNOWN_SECONDS = 3;

export interface SuiteOptions {
  readonly results: Results;
  readonly attribution: Attribution;
  readonly budget: Budget;
  /** Whether a test is under the pytest root that the workers serve. */
  readonly inRoot: (id: string) => boolean;
  readonly worker: Worker;
  readonly spawningWorker: () => Worker;
  /** The project does not import without a patch. */
  readonly fresh: boolean;
}

/** The tests, limits and workers that verifying a patch needs. */
export function suiteOf(workspace: Workspace, options: SuiteOptions): Suite {
  const { results, attribution, budget, inRoot, worker, fresh } = options;
  const own = results.all.filter(({ id }) => inRoot(id));
  const notFailing = new Map(
    own.flatMap((result) => (isFailure(result) ? [] : [[result.id, secondsOf(result)]])),
  );
  const isQuick = [...notFailing.values()].reduce((sum, each) => sum + each, 0) < WHOLE_SUITE_SECONDS;
  const records = workspace.service(history).summary().tests;
  const usualSeconds = (id: string): number => {
    const { result, durations = [] } = records.get(id) ?? {};
    return Math.max(
      durations.at(-1) ?? 0,
      result && result.failure?.type !== 'Timeout' ? secondsOf(result) : 0,
    );
  };
  const limit = (id: string): number => {
    const result = records.get(id)?.result;
    const failing = result?.failure?.type === 'Timeout' ? HANGING_SECONDS : FAILING_SECONDS;
    const least = notFailing.has(id) ? SLACK_SECONDS : result ? failing : UNKNOWN_SECONDS;
    return least + SLOWER * usualSeconds(id);
  };
  const passing = new Set(own.flatMap(({ id, outcome }) => (outcome === 'passed' ? id : [])));
  const tester = new PatchTester({ worker, attribution, limit, passing, fresh, signal: budget.signal });
  return {
    tester,
    budget,
    newInterpreters: () => tester.with({ worker: options.spawningWorker() }),
    notFailing: async (patch) =>
      isQuick ? [...notFailing.keys()] : affectedBy(workspace, patch, [...notFailing.keys()]),
    async unsound(patch, except) {
      const failing = own.filter((result) => isFailure(result) && !except.has(result.id));
      const recorded = failing.flatMap((result) => (isCutShort(result) ? [] : result.id));
      const unrecorded = [...failing.filter(isCutShort).map(({ id }) => id), ...results.unrun.filter(inRoot)];
      return [...(await affectedBy(workspace, patch, recorded, tester.covering(patch))), ...unrecorded];
    },
    required: new Set(results.unrunWanted),
    outOfReach: (patch) => tester.covering(patch).filter((id) => !inRoot(id)),
    secondsOf: usualSeconds,
    textOf: (id) => workspace.files.text(splitTestId(id).path)?.text ?? '',
  };
}

/** Those of `all` that the patch can affect, or that are `covering`. */
async function affectedBy(
  workspace: Workspace,
  patch: Patch,
  all: string[],
  covering: readonly string[] = [],
): Promise<string[]> {
  if (all.length === 0) return all;
  const sources = await workspace.sources();
  const affected = await affectedByTexts(
    workspace,
    [...applied(patch)].map(([{ path }, text]) => sources.parse(path, text)),
  );
  const exact = new Set([...covering, ...affected.tests.map(({ id }) => id)]);
  const prefixes = affected.tests.flatMap(({ id, prefix }) => (prefix ? id : []));
  return affected.all
    ? all
    : all.filter((id) => exact.has(id) || prefixes.some((prefix) => isUnder(id, prefix)));
}
