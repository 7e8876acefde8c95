import type { Attribution } from '../attribution/attribution.ts';
import type { Recording } from '../attribution/recording.ts';
import { withoutParameters } from '../attribution/test-ids.ts';
import type { Remarks } from '../history/run.ts';
import { changeCoverage } from '../queries/change-coverage.ts';
import { scopeOf, writtenSince } from '../queries/scope.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** More new or edited test functions than this are taken to come from a merge or a branch switch. */
const MOST_WRITTEN = 30;
const MOST_KEPT = 20;

export interface Written {
  readonly tests: readonly string[];
  readonly before: Attribution;
}

/** The tests of a run that are new or edited. To be asked before the run is recorded. */
export async function writtenIn(
  workspace: Workspace,
  before: Recording,
  ran: readonly string[],
): Promise<Written | undefined> {
  // Until the whole suite has run, a test that is not recorded need not be new.
  if (!before.complete) return undefined;
  const tests = writtenSince(before, await workspace.sources(), ran);
  const { size } = new Set(tests.map(withoutParameters));
  return size > 0 && size <= MOST_WRITTEN ? { tests, before: await workspace.attribution() } : undefined;
}

export async function scopeRemark(
  workspace: Workspace,
  { tests, before }: Written,
): Promise<Remarks['scope']> {
  return scopeOf(workspace, tests, { before });
}

/** The lines changed since a git ref that no test runs. Without git there is nothing to say. */
export async function changeRemark(workspace: Workspace, since: string): Promise<Remarks['change']> {
  const coverage = await changeCoverage(workspace, { since }).catch(() => undefined);
  if (!coverage || coverage.gaps.length === 0) return undefined;
  const gaps = coverage.gaps.slice(0, MOST_KEPT).map(({ path, missing }) => ({ path, missing }));
  return { since, missed: coverage.statements - coverage.covered, statements: coverage.statements, gaps };
}
