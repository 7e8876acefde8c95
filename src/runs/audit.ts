import { isUnder } from '../attribution/test-ids.ts';
import { readMisses, writeMisses, type Miss } from '../history/misses.ts';
import { isFailure } from '../history/run.ts';
import type { Job } from '../job.ts';
import type { Affected } from '../queries/affected.ts';
import { isGenerated } from '../workspace/project-files.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { runInRoots, type CombinedRun, type PytestRequest } from './pytest-roots.ts';

export interface Audit {
  readonly roots: readonly string[];
  readonly order: PytestRequest;
  readonly outcome: CombinedRun;
  /** When the run started. */
  readonly time: number;
  /** What selection chooses for the edits before the run. It is asked only if a test has newly failed. */
  readonly due: () => Promise<Affected>;
}

/**
 * Finds the tests that failed although selection left them out, and makes each depend on the files that had
 * changed. Call it before the run is stored. It returns a note for the run, if there was a miss.
 */
export async function auditSelection(workspace: Workspace, audit: Audit, job: Job): Promise<string[]> {
  const found = await findMisses(workspace, audit, job);
  const earlier = readMisses(workspace.store);
  if (earlier.length + found.length === 0) return [];
  const { results, existing } = audit.outcome;
  const ran = new Set(results.map(({ id }) => id));
  const misses = new Map<string, Miss>();
  for (const { id, time, files } of [...earlier, ...found].filter(({ id }) => existing(id))) {
    const all = { ...misses.get(id)?.files, ...files };
    // A file saved during the run keeps its old hash, so that the test stays affected.
    const isSettled = (path: string): boolean => (workspace.files.stats(path)?.mtimeMs ?? 0) <= audit.time;
    if (ran.has(id))
      for (const path of Object.keys(all).filter(isSettled)) all[path] = workspace.files.hash(path);
    misses.set(id, { id, time, files: all });
  }
  writeMisses(workspace.store, [...misses.values()]);
  const [first] = found;
  if (!first) return [];
  const others = found.length > 1 ? ` and ${found.length - 1} more` : '';
  return [`Selection had missed ${first.id}${others}, and has learned from it: see health.`];
}

async function findMisses(workspace: Workspace, audit: Audit, { signal }: Job): Promise<Miss[]> {
  const { order, outcome } = audit;
  const failures = outcome.results.filter((result) => isFailure(result));
  // Other arguments or another order can fail a test with no change to blame.
  if (failures.length === 0 || order.args?.length || order.shuffleSeed !== undefined) return [];
  const known = workspace.service(history).summary().tests;
  const broken = failures.flatMap(({ id, failure }) => {
    const last = known.get(id);
    const isNew = last && !isFailure(last.result) && !last.flaky && failure?.type !== 'Timeout';
    return isNew ? { id, since: last.time } : [];
  });
  if (broken.length === 0) return [];
  const due = await audit.due();
  const chosen = new Set(due.tests.map(({ id }) => id));
  const places = due.tests.filter(({ prefix }) => prefix).map(({ id }) => id);
  const missed = broken.filter(
    ({ id }) => !due.all && !chosen.has(id) && !places.some((p) => isUnder(id, p)),
  );
  if (missed.length === 0) return [];

  const times = modificationTimes(workspace, audit.time);
  const suspects = missed.flatMap(({ id, since }) => {
    const changed = new Set([...due.changed, ...times.flatMap(([path, time]) => (time > since ? path : []))]);
    const files = Object.fromEntries([...changed].map((path) => [path, workspace.files.hash(path)]));
    return changed.size > 0 ? { id, time: audit.time, files } : [];
  });
  if (suspects.length === 0 || signal?.aborted) return [];
  // A flaky test is no miss. The selected tests run too, since one of them may leave the state that breaks it.
  const tests = [...chosen, ...suspects.map(({ id }) => id)];
  const again: PytestRequest = {
    tests,
    lenient: true,
    sequence: 'suite',
    record: false,
    warm: false,
    timeout: order.timeout,
  };
  const { results } = await runInRoots(workspace, audit.roots, again, { signal });
  const failedAgain = new Set(results.filter(isFailure).map(({ id }) => id));
  return suspects.filter(({ id }) => failedAgain.has(id));
}

/** Of the workspace's files, less those that were written during the run. */
function modificationTimes({ files }: Workspace, runStart: number): [path: string, time: number][] {
  return files.layout().folders.flatMap((folder) =>
    files.names(folder).flatMap((name): [string, number][] => {
      const path = folder ? `${folder}/${name}` : name;
      const stats = isGenerated(name) ? undefined : files.stats(path);
      // A copy or a move can keep a file's modification time, but not the time of its last change of status.
      const time = stats?.isFile() ? Math.max(stats.mtimeMs, stats.ctimeMs) : Infinity;
      return time <= runStart ? [[path, time]] : [];
    }),
  );
}
