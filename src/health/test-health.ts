import { EXACT } from '../attribution/sharing.ts';
import type { HealthKind } from '../history/health-kinds.ts';
import { readMisses } from '../history/misses.ts';
import { isFailure, secondsOf } from '../history/run.ts';
import type { Finding } from '../history/stability.ts';
import { overlapOf } from '../impact/hints/overlap.ts';
import type { Job } from '../job.ts';
import type { FixtureCost } from '../runner/types.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import { codeHash, getRun, history } from '../workspace/results.ts';
import { lastStability, type Stability } from './check-stability.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Health {
  readonly tests: number;
  readonly failing: number;
  /** All tests' last times together. */
  readonly seconds: number;
  /** Each list has the worst first. */
  readonly slow: readonly { readonly id: string; readonly seconds: number }[];
  readonly fixtures: readonly FixtureCost[];
  readonly slower: readonly { readonly id: string; readonly seconds: number; readonly usual: number }[];
  /** Tests with different outcomes on the same code. */
  readonly flaky: readonly Extract<Finding, { passed: number }>[];
  readonly order: readonly Extract<Finding, { others: unknown }>[];
  /** Tests that run none of the project's code. Absent when that was not recorded, or not asked for. */
  readonly idle?: readonly string[] | undefined;
  /** Groups of tests that run exactly the same lines. */
  readonly identical?: readonly (readonly string[])[] | undefined;
  /** Tests that failed although selection had left them out, with the files that they now depend on. */
  readonly missed: readonly { readonly id: string; readonly files: readonly string[] }[];
  /** Tests that an isolated recording could not record alone. The cause completes "this test…". */
  readonly shared: readonly { readonly id: string; readonly cause: string }[];
  /** The last check by repeating, if there was one. */
  readonly check?: (Omit<Stability, 'findings' | 'code'> & { readonly stale: boolean }) | undefined;
}

/** What past runs say about the suite. It runs nothing. */
export async function testHealth(
  workspace: Workspace,
  { kind }: { readonly kind?: HealthKind | undefined } = {},
  job: Job = {},
): Promise<Health> {
  const stability = lastStability(workspace);
  if (!stability) await getRun(workspace);
  const summary = workspace.service(history).summary();
  const records = [...summary.tests.values()];
  const fixtures = [...summary.fixtures.values()]
    .filter(({ seconds }) => seconds >= 0.001)
    .sort((a, b) => b.seconds - a.seconds);
  const slow = records.map(({ result }) => ({ id: result.id, seconds: secondsOf(result) }));
  const slower = records.flatMap(({ result, slowerThan }) => {
    return slowerThan === undefined
      ? []
      : { id: result.id, seconds: result.durations.run, usual: slowerThan };
  });
  const stale =
    stability !== undefined && stability.code !== codeHash(workspace, await pytestRoots(workspace));
  const findings = (stability?.findings ?? []).filter(
    ({ id }) => !stale || records.length === 0 || summary.tests.has(id),
  );
  const explained = new Set(findings.map(({ id }) => id));
  const remembered = records.flatMap(({ result: { id }, flaky }) => {
    return flaky && !explained.has(id)
      ? { id, kind: 'flaky' as const, passed: flaky.passed, failed: flaky.failed }
      : [];
  });
  const isolation = (await workspace.recording())?.sharing?.isolation ?? [];
  return {
    tests: records.length || (stability?.tests ?? 0),
    failing: records.filter(({ result }) => isFailure(result)).length,
    seconds: slow.reduce((sum, { seconds }) => sum + seconds, 0),
    slow: slow.sort((a, b) => b.seconds - a.seconds),
    fixtures,
    slower: slower.sort((a, b) => b.seconds - b.usual - (a.seconds - a.usual)),
    flaky: [...findings.filter((finding) => 'passed' in finding), ...remembered],
    order: findings.filter((finding) => 'others' in finding),
    ...(!kind || kind === 'idle' || kind === 'identical' ? await overlap(workspace, job) : {}),
    missed: readMisses(workspace.store)
      .filter(
        ({ id, unconfirmed }) =>
          !unconfirmed && summary.tests.has(id) && !explained.has(id) && !summary.tests.get(id)!.flaky,
      )
      .sort((a, b) => b.time - a.time)
      .map(({ id, files }) => ({ id, files: Object.keys(files) })),
    shared: isolation.flatMap(([id, cause]) => (cause === EXACT ? [] : { id, cause })),
    check: stability && {
      repeat: stability.repeat,
      seed: stability.seed,
      tests: stability.tests,
      untried: stability.untried,
      stale,
    },
  };
}

async function overlap(workspace: Workspace, job: Job): Promise<Pick<Health, 'idle' | 'identical'>> {
  if (!(await workspace.recording())) return {};
  const attribution = await workspace.attribution(job);
  const { tests } = workspace.service(history).summary();
  // Skipped and failed tests are left out: they stopped before running all their code.
  const { idle, identical } = overlapOf(
    attribution,
    (id) => (tests.get(id)?.result.outcome ?? 'passed') !== 'passed',
  );
  return { idle, identical: identical.map((group) => group.tests) };
}
