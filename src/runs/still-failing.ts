import { isUnder, splitTestId } from '../attribution/test-ids.ts';
import { isFailure, type RunProblem } from '../history/run.ts';
import type { TestResult } from '../runner/types.ts';
import type { CombinedRun, PytestRequest } from './pytest-roots.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** What earlier runs found wrong, and this run did not try again: failed tests, and files that did not load. */
export function stillFailing(
  workspace: Workspace,
  order: PytestRequest,
  outcome: CombinedRun,
  exists: (id: string) => boolean,
): { failures: TestResult[]; problems: RunProblem[] } {
  const { tests, broken } = workspace.service(history).summary();
  const isThere = (id: string): boolean =>
    exists(id) && workspace.files.stats(splitTestId(id).path) !== undefined;
  const ran = new Set(outcome.results.map(({ id }) => id));
  // A module that is skipped whole has one result for all its tests.
  const skipped = [...ran].filter((id) => !id.includes('::'));
  // Selected tests that are not in this shard are reported by the shard that runs them.
  const settled = [...skipped, ...(order.shard ? (order.tests ?? ['']) : [])];
  const failures = [...tests.values()]
    .map(({ result }) => result)
    .filter(isFailure)
    .filter(({ id }) => !ran.has(id) && isThere(id) && !settled.some((place) => isUnder(id, place)));
  const tried = new Set([
    ...[...outcome.collected, ...outcome.results].map(({ id }) => splitTestId(id).path),
    ...outcome.problems.map(({ test }) => test),
  ]);
  const problems = [...broken].flatMap(([path, problem]) =>
    isThere(path) && !tried.has(path) ? problem : [],
  );
  return { failures, problems };
}
