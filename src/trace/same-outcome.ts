import { pytestRoots } from '../runs/pytest-roots.ts';
import type { TestResult } from '../runner/types.ts';
import { codeHash, history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Trace } from './trace.ts';
import type { Tracer } from './tracer.ts';

/** Says so when the test ends otherwise under trace than without it, or alone than in the last run. */
export async function outcomeNotes(workspace: Workspace, tracer: Tracer, trace: Trace): Promise<string[]> {
  const record = workspace.service(history).summary().tests.get(trace.test);
  const isCurrent = record?.code === codeHash(workspace, await pytestRoots(workspace));
  const last =
    record && isCurrent ? endingOf(STATUSES[record.result.outcome], record.result.failure?.type) : undefined;
  const traced = endingOf(trace.status, trace.failure?.type);
  if (last === traced) return [];
  if (trace.status === 'stopped')
    return last ? [`Without tracing it ${last}: tracing may be what makes it slow.`] : [];
  const [plain] = await tracer.outcomes(trace.test);
  const alone = plain && endingOf(plain.status, plain.failure?.type);
  // The worker names the first member of a group, and the trace the group.
  if (alone && alone !== traced && !(plain.status === trace.status && /Group$|Failures?$/.test(traced)))
    return [
      `The outcome differs under trace: without it the test ${alone}. It is flaky, or tracing changes it.`,
    ];
  const wasOtherwise = record && last && STATUSES[record.result.outcome] !== trace.status;
  return wasOtherwise
    ? [`In its last run it ${last}: it is flaky, or depends on other tests or on data.`]
    : [];
}

const STATUSES: Record<TestResult['outcome'], string> = {
  ...{ passed: 'passed', xpassed: 'passed', failed: 'failed', error: 'failed' },
  ...{ skipped: 'skipped', xfailed: 'skipped' },
};

function endingOf(status: string, type: string | undefined): string {
  if (status === 'stopped' || type === 'Timeout' || type === 'Stall') return 'hung';
  if (status === 'failed') return `failed with ${type ?? 'Failed'}`;
  return status === 'passed' ? 'passed' : 'was skipped';
}
