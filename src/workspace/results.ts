import { WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { History } from '../history/history.ts';
import type { Run } from '../history/run.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import type { TestResult } from '../runner/types.ts';
import { activeRuns } from './active-runs.ts';
import type { Workspace } from './workspace.ts';

export interface LatestResult extends TestResult {
  /** The run that it comes from, and when that started. */
  readonly run: string;
  readonly time: number;
}

export const history = (workspace: Workspace): History => new History(workspace.store);

/** Each known test's last result, whichever process ran it. */
export function latestResults(workspace: Workspace): Promise<LatestResult[]> {
  return Promise.resolve().then(() => {
    const records = [...workspace.service(history).summary().tests.values()];
    return records.map(({ result, run, time }) => ({ ...result, run, time }));
  });
}

/** A run by its id, as far as it has come; without an id, the last that ended. */
export function getRun(workspace: Workspace, id?: string): Promise<Run> {
  return Promise.resolve().then(() => {
    const wanted = id?.trim().toLowerCase();
    const stored = () => workspace.service(history).runs(wanted).next().value;
    // A run is stored before it stops being active, so in this order it cannot be missed.
    const active = wanted === undefined ? undefined : workspace.service(activeRuns).progress(wanted);
    const run = stored() ?? active;
    if (run) return run;
    if (wanted === undefined) {
      throw new WhoTestsError(
        'no-runs',
        'No tests have been run here yet.',
        'Run them: run_tests, or `whotests run`.',
      );
    }
    throw new WhoTestsError(
      'unknown-run',
      `There is no run "${id}": it is too old, or its process was killed before it ended.`,
      'Run the tests again.',
    );
  });
}

/** One hash of the Python files, and of pytest's configuration in `roots`. It is the same in any checkout. */
export function codeHash(
  { files }: Workspace,
  roots: readonly string[],
  hashes: Iterable<readonly [string, string]> = files.pythonFiles().map((path) => [path, files.hash(path)]),
): string {
  // Stored hashes were made with pyproject.toml first.
  const names = [...new Set(['pyproject.toml', ...PYTEST_FILES])];
  const configurations = roots.flatMap((root) => {
    return names.map((name) => files.hash(root === '.' ? name : `${root}/${name}`));
  });
  return hashOf([...[...hashes].filter(([, hash]) => hash), ...configurations].join('\n'));
}
