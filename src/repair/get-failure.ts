import { resolveTestElement } from '../attribution/test-elements.ts';
import { WhoTestsError } from '../errors.ts';
import { groupByCause, type Cause } from '../history/causes.ts';
import { isFailure, type RunProblem } from '../history/run.ts';
import type { Suspect } from './suspects/rank-suspects.ts';
import type { TestResult } from '../runner/types.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import { codeHash, getRun, history } from '../workspace/results.ts';
import { suspectsOf } from './suspects/find-suspects.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Failures {
  /** The last run's come first. */
  readonly causes: readonly Cause[];
  /** What kept tests from running. */
  readonly problems: readonly RunProblem[];
  /** The results that were asked about and are no failures. */
  readonly others: readonly TestResult[];
  /** Python files or pytest's configuration have changed since the first cause's test ran. */
  readonly stale: boolean;
  /** The statements most likely to be behind the first cause. */
  readonly suspects: readonly Suspect[];
}

/** What is failing now, of all tests or of those under `test`, whichever run found it. */
export async function getFailure(
  workspace: Workspace,
  request: { readonly test?: string } = {},
): Promise<Failures> {
  const last = await getRun(workspace);
  const { tests, broken } = workspace.service(history).summary();
  const ofLast = new Set(last.results.map(({ id }) => id));
  const earlier = last.snippet && !request.test ? [] : [...tests.values()].map(({ result }) => result);
  let results = [...last.results, ...earlier.filter(({ id }) => !ofLast.has(id))];
  const told = new Set(last.problems.map(({ test }) => test));
  const unmended = last.snippet ? [] : [...broken.values()].filter(({ test }) => !told.has(test));
  // A hang or a crash is also its test's failure.
  let problems = [...last.problems, ...unmended].filter(
    ({ warning, test }) => !warning && !ofLast.has(test ?? ''),
  );
  if (request.test?.trim()) {
    const ids = [...results.map(({ id }) => id), ...problems.flatMap(({ test }) => test ?? [])];
    if (ids.length === 0)
      throw new WhoTestsError('no-runs', 'No test has a result yet.', 'Run the tests first.');
    const wanted = new Set(
      resolveTestElement(request.test, ids, (path) => workspace.files.relative(path)).tests,
    );
    results = results.filter(({ id }) => wanted.has(id));
    problems = problems.filter(({ test }) => wanted.has(test ?? ''));
  }
  const isOld = ([first]: Cause): number => Number(!ofLast.has(first.id));
  const causes = groupByCause(results).sort((a, b) => isOld(a) - isOld(b));
  const first = causes[0]?.[0] ?? results[0];
  const record = first && !(last.snippet && ofLast.has(first.id)) ? tests.get(first.id) : undefined;
  const stale = record !== undefined && record.code !== codeHash(workspace, await pytestRoots(workspace));
  // Suspects are optional: report the failure even if ranking them fails.
  const isInCode = record && causes[0] && !first?.failure?.outside;
  const suspects = isInCode ? await suspectsOf(workspace, causes[0]!).catch(() => []) : [];
  return { causes, problems, others: results.filter((result) => !isFailure(result)), stale, suspects };
}
