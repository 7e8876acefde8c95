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
  const ran = new Map(results.map((result) => [result.id, result]));
  const misses = new Map<string, Miss>();
  for (const miss of earlier.filter(({ id }) => existing(id))) {
    const result = ran.get(miss.id);
    const files = result ? withHashesAt(workspace, miss.files, audit.time) : miss.files;
    const isUnchanged = Object.keys(files).every((path) => files[path] === miss.files[path]);
    const isFlaky = miss.unconfirmed && result && !isFailure(result) && isUnchanged;
    if (!isFlaky) misses.set(miss.id, { ...miss, files, unconfirmed: miss.unconfirmed && !result });
  }
  for (const miss of found) {
    const known = misses.get(miss.id);
    misses.set(miss.id, {
      ...miss,
      files: { ...known?.files, ...miss.files },
      unconfirmed: miss.unconfirmed && !known,
    });
  }
  writeMisses(workspace.store, [...misses.values()]);
  const [first, ...rest] = found.filter(({ unconfirmed }) => !unconfirmed);
  if (!first) return [];
  const others = rest.length > 0 ? ` and ${rest.length} more` : '';
  return [`Selection had missed ${first.id}${others}, and has learned from it: see health.`];
}

/** A file saved since the run started keeps its old hash, so that the test stays affected. */
function withHashesAt({ files }: Workspace, hashes: Miss['files'], runStart: number): Miss['files'] {
  const isOlder = (path: string): boolean => (files.stats(path)?.mtimeMs ?? 0) <= runStart;
  return Object.fromEntries(
    Object.entries(hashes).map(([path, hash]) => [path, isOlder(path) ? files.hash(path) : hash]),
  );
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
  if (suspects.length === 0) return [];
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
  const fails = new Map(results.map((result) => [result.id, isFailure(result)]));
  return suspects.flatMap((miss) =>
    fails.get(miss.id) === false ? [] : { ...miss, unconfirmed: !fails.has(miss.id) },
  );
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
