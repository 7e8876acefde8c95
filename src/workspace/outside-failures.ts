import type { TestResult } from '../runner/types.ts';
import { history } from './results.ts';
import type { Workspace } from './workspace.ts';

/** The last results that failed for a cause outside the code, which no edit shows to be mended. */
export function outsideFailures(workspace: Workspace): TestResult[] {
  const records = [...workspace.service(history).summary().tests.values()];
  return records.flatMap(({ result }) => (result.failure?.outside ? result : []));
}

/** What such tests would have run counts as untested, which the reader must be told. */
export function outsideNote(workspace: Workspace): string[] {
  const blocked = outsideFailures(workspace);
  const who = blocked.length > 1 ? `${blocked.length} tests` : blocked[0]?.id;
  return who ? [`${who} could not run: ${blocked[0]!.failure!.outside!.cause}`] : [];
}
