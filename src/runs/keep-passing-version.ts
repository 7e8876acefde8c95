import { isFailure, type Run } from '../history/run.ts';
import { keepVersion, sweepVersions } from '../store/versions.ts';
import { history } from '../workspace/results.ts';
import type { Snapshot } from '../workspace/snapshot.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Besides those in which a failing test last passed. */
const VERSIONS_KEPT = 50;

/** Keeps the code with which a run's tests passed, so that a later failure can be compared with it. */
export function keepPassingVersion(
  workspace: Workspace,
  { conditions, results }: Run,
  snapshot: Snapshot,
): void {
  const { store } = workspace;
  if (!conditions || !results.some(({ outcome }) => outcome === 'passed')) return;
  keepVersion(store, conditions.code, snapshot.hashes);
  if (store.list('versions').length <= VERSIONS_KEPT) return;
  const records = [...workspace.service(history).summary().tests.values()].sort((a, b) => b.time - a.time);
  const newest = [...new Set(records.map(({ passedIn }) => passedIn))].slice(0, VERSIONS_KEPT);
  const failing = records.filter(({ result }) => isFailure(result)).map(({ passedIn }) => passedIn);
  sweepVersions(store, new Set([...newest, ...failing]));
}
