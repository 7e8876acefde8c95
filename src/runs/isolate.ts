import { combine } from '../attribution/combine.ts';
import { EXACT } from '../attribution/sharing.ts';
import { isFailure, secondsOf } from '../history/run.ts';
import type { Job } from '../job.ts';
import type { TestResult } from '../runner/types.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { runInRoots, type CombinedRun, type PytestRequest } from './pytest-roots.ts';

/** A test may take this long alone, plus ten times the slowest test's ordinary time. */
const LEAST_SECONDS = 10;
const OUTCOMES = ['passed', 'failed', 'skipped', 'xfailed', 'xpassed'];

export interface Isolated {
  readonly outcome: CombinedRun;
  readonly notes: readonly string[];
}

/**
 * Runs the tests of an ordinary run again, each in a fork of its own, and adds what they ran there to its
 * recording. The results stay those of the ordinary run.
 */
export async function isolate(
  workspace: Workspace,
  roots: readonly string[],
  order: PytestRequest,
  ordinary: CombinedRun,
  { signal, onProgress }: Job,
): Promise<Isolated> {
  const recorded = new Set(ordinary.recording.tests);
  const results = ordinary.results.filter(({ id }) => recorded.has(id));
  if (results.length === 0 || signal?.aborted) return { outcome: ordinary, notes: [] };
  const tests = results.filter((result) => !isFailure(result)).map(({ id }) => id);
  const slowest = results.reduce((most, result) => Math.max(most, secondsOf(result)), 0);
  const { args, record } = order;
  const alone: PytestRequest = {
    ...{ args, record, tests, lenient: true, sequence: 'suite', workers: 0, warm: false },
    alone: LEAST_SECONDS + 10 * slowest,
    timeout: order.timeout,
  };
  const second =
    tests.length > 0 ? await runInRoots(workspace, roots, alone, { signal, onProgress }) : undefined;
  const outcomes = new Map(second?.recording.sharing?.isolation);
  const isolation = results.flatMap((result) => {
    const status = statusOf(result, outcomes.get(result.id), signal?.aborted === true);
    return status === undefined ? [] : [[result.id, status] as const];
  });
  const exact = new Set(isolation.flatMap(([id, status]) => (status === EXACT ? id : [])));
  const removed = second?.recording.tests.filter((id) => !exact.has(id));
  // Both recordings count: the line that returns a cached result runs only in the ordinary one.
  const sum = combine([ordinary.recording, ...(second ? [combine([second.recording], { removed })] : [])]);
  const sharing = sum.sharing && { ...sum.sharing, isolation, formerLines: [] };
  const recording = { ...sum, complete: ordinary.recording.complete, sharing };
  return { outcome: { ...ordinary, recording }, notes: [noteOn(isolation, results.length)] };
}

/** Undefined for a test that a cancelled run did not get to. */
function statusOf(result: TestResult, alone: string | undefined, isCancelled: boolean): string | undefined {
  if (isFailure(result)) return 'fails';
  if (alone === undefined) return isCancelled ? undefined : 'was not found again';
  if (alone === result.outcome) return EXACT;
  if (!OUTCOMES.includes(alone)) return alone;
  return alone === 'failed' ? 'fails alone' : 'has another outcome alone';
}

function noteOn(isolation: readonly (readonly [string, string])[], total: number): string {
  const others = isolation.filter(([, status]) => status !== EXACT);
  const head = `Recorded ${isolation.length - others.length} of ${total} tests alone.`;
  const [first] = others;
  if (!first) return head;
  return `${head} ${first[0]} ${first[1]}${others.length > 1 ? `; health lists ${others.length - 1} more` : ''}.`;
}
