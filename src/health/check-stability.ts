import { WhoTestsError } from '../errors.ts';
import { decode, encode } from '../history/history.ts';
import { isFailure } from '../history/run.ts';
import { explainFailure, outcomesOf, type Finding, type Round } from '../history/stability.ts';
import type { Job } from '../job.ts';
import { activeRuns } from '../workspace/active-runs.ts';
import { pytestRoots, runInRoots, type CombinedRun, type PytestRequest } from '../runs/pytest-roots.ts';
import { codeHash } from '../workspace/results.ts';
import { nodeIds } from '../runs/choose-tests.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface StabilityRequest {
  /** How many shuffled runs to make. */
  readonly repeat: number;
  /** The first one's seed; the others count up from it. Random unless given. */
  readonly seed?: number | undefined;
  readonly tests?: readonly string[] | undefined;
}

/** What the last check found. */
export interface Stability {
  readonly repeat: number;
  readonly seed: number;
  readonly tests: number;
  readonly code: string;
  readonly findings: readonly Finding[];
  /** Tests that failed every time and were not tried alone. */
  readonly untried: number;
}

const FILE = 'stability';
/** The most tests to explain, since each explanation takes a dozen runs or more. */
const MOST_EXPLAINED = 20;

export function lastStability(workspace: Workspace): Stability | undefined {
  return decode<Stability>(workspace.store.read(FILE));
}

/**
 * Runs the tests in their own order, in reverse and shuffled, and explains each outcome that varies. With the
 * first two, every pair of tests has run both ways round. These runs are kept out of the history and the coverage.
 */
export async function checkStability(
  workspace: Workspace,
  request: StabilityRequest,
  job: Job = {},
): Promise<Stability> {
  workspace.requireTrust();
  const { active, done } = workspace.service(activeRuns).start(({ cancel }) => {
    return check(workspace, request, { ...job, signal: cancel.signal });
  });
  const cancel = (): void => active.cancel.abort();
  if (job.signal?.aborted) cancel();
  job.signal?.addEventListener('abort', cancel);
  return done.finally(() => job.signal?.removeEventListener('abort', cancel));
}

async function check(workspace: Workspace, request: StabilityRequest, job: Job): Promise<Stability> {
  const { repeat, seed = Math.floor(Math.random() * 100_000) } = request;
  const tests = request.tests?.length ? await nodeIds(workspace, request.tests, job) : undefined;
  const roots = await pytestRoots(workspace);
  const code = codeHash(workspace, roots);
  const run = async (order: PytestRequest): Promise<CombinedRun> => {
    // A fork shares its parent's hash seed, on which a flaky test may depend.
    const warm = order.warm ?? false;
    const outcome = await runInRoots(
      workspace,
      roots,
      { sequence: 'exact', ...order, warm, record: false, workers: 0 },
      { signal: job.signal },
    );
    if (outcome.ending === 'cancelled')
      throw new WhoTestsError('cancelled', 'The check was cancelled.', 'Start it again.');
    return outcome;
  };
  const rounds: Round[] = [];
  const round = async (order: PytestRequest): Promise<void> => {
    job.onProgress?.({
      message: 'Running the tests in several orders',
      done: rounds.length,
      total: repeat + 2,
    });
    const { results, problems, ending } = await run(order);
    const problem = problems.find(({ warning }) => !warning);
    if (problem && (rounds.length === 0 || ending === 'broken'))
      throw new WhoTestsError(problem.code, problem.cause, problem.fix);
    rounds.push({ seed: order.shuffleSeed, order: results.map(({ id }) => id), passed: passesOf(results) });
  };
  await round({ tests, sequence: 'given' });
  await round({ tests: rounds[0]!.order.toReversed(), lenient: true });
  for (let i = 0; i < repeat; i++) await round({ tests, shuffleSeed: seed + i });

  const failing = rounds[0]!.order
    .map((id) => ({ id, ...outcomesOf(id, rounds) }))
    .filter(({ failed }) => failed > 0)
    .sort((a, b) => Math.sign(b.passed) - Math.sign(a.passed));
  const findings: Finding[] = [];
  const suspects = new Map<string, readonly string[]>();
  const total = Math.min(failing.length, MOST_EXPLAINED);
  for (const [done, { id }] of failing.slice(0, total).entries()) {
    job.onProgress?.({ message: `Explaining ${id}`, done, total });
    const finding = await explainFailure(id, rounds, [...suspects.values()], async (order) => {
      return passesOf((await run({ tests: order, lenient: true })).results).get(id);
    });
    if (finding) findings.push(finding);
    if (finding && 'others' in finding && finding.others.length > 0)
      suspects.set(finding.others.join(), finding.others);
  }
  const rest = failing.slice(total);
  findings.push(
    ...rest.filter(({ passed }) => passed > 0).map((each) => ({ ...each, kind: 'unexplained' as const })),
  );
  if (code !== codeHash(workspace, roots)) {
    throw new WhoTestsError(
      'code-changed',
      'The code changed during the check, so its runs cannot be compared.',
      'Start it again.',
    );
  }
  const untried = rest.filter(({ passed }) => passed === 0).length;
  const stability = { repeat, seed, tests: rounds[0]!.order.length, code, findings, untried };
  workspace.store.write(FILE, encode(stability));
  return stability;
}

function passesOf(results: CombinedRun['results']): Map<string, boolean> {
  const decided = results.filter((result) => result.outcome === 'passed' || isFailure(result));
  return new Map(decided.map(({ id, outcome }) => [id, outcome === 'passed']));
}
