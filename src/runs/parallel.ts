import { availableParallelism } from 'node:os';
import { combine } from '../attribution/combine.ts';
import { pathOfInput } from '../attribution/inputs.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { attempt } from '../errors.ts';
import { getOrMake, grouped } from '../grouped.ts';
import { isFailure, secondsOf } from '../history/run.ts';
import { failsOnlyInParallel } from '../runner/problems.ts';
import { runPytest } from '../runner/run.ts';
import type { ForkPlan, PytestRun, RunJob, TestResult } from '../runner/types.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';

type Request = Parameters<typeof runPytest>[0];
/** For each file of tests, the files that it changes and the ports that it uses. */
type Uses = Record<string, readonly string[]>;

const USES_FILE = 'cache/resources.json';
/** Of one file of tests, the newest. Names that are made up for each run would otherwise pile up. */
const MOST_RESOURCES = 500;
/** What pytest itself spends on a test. */
const OVERHEAD_SECONDS = 0.0005;

const fileOf = (id: string): string => splitTestId(id).path;
const usesOf = ({ store }: Workspace): Uses =>
  attempt(() => JSON.parse(String(store.read(USES_FILE))) as Uses) ?? {};

/** Runs pytest once, or in forks if the request has several workers. A failure among forks must also show without them. */
export async function runWithWorkers(
  workspace: Workspace,
  request: Request,
  job: RunJob,
): Promise<PytestRun> {
  const count = request.workers === 'auto' ? availableParallelism() : (request.workers ?? 1);
  const forks = count > 1 ? await planFor(workspace, count) : undefined;
  const first = await runPytest({ ...request, forks }, job);
  const run = first.wasForked ? await confirmed(request, first, job) : first;
  rememberUses(workspace, run);
  return run;
}

async function planFor(workspace: Workspace, count: number): Promise<ForkPlan> {
  const results = [...workspace.service(history).summary().tests.values()].map(({ result }) => result);
  const seconds = [...grouped(results, ({ id }) => [fileOf(id)])].map(
    ([file, own]) =>
      [file, OVERHEAD_SECONDS + own.reduce((sum, each) => sum + secondsOf(each), 0) / own.length] as const,
  );
  const uses = usesOf(workspace);
  const users = grouped(Object.keys(uses), (file) => uses[file]!);
  const recording = await workspace.recording();
  for (const [input, { tests }] of recording?.inputs ?? []) {
    const writers = users.get(pathOfInput(input) ?? '');
    for (const test of writers ? tests : []) writers!.push(fileOf(recording!.tests[test]!));
  }
  return { count, seconds: Object.fromEntries(seconds), together: joined(users.values()) };
}

/** Merges the groups that overlap. */
function joined(groups: Iterable<readonly string[]>): string[][] {
  const groupOf = new Map<string, Set<string>>();
  for (const group of groups) {
    const merged = new Set(
      [...new Set(group)].flatMap((file) => [...getOrMake(groupOf, file, () => new Set([file]))]),
    );
    for (const file of merged) groupOf.set(file, merged);
  }
  return [...new Set(groupOf.values())].filter(({ size }) => size > 1).map((group) => [...group]);
}

function rememberUses(workspace: Workspace, { resources, recording }: PytestRun): void {
  if (resources.size === 0) return;
  const uses = usesOf(workspace);
  const before = JSON.stringify(uses);
  for (const [file, used] of resources)
    uses[file] = [...new Set([...(recording.complete ? [] : (uses[file] ?? [])), ...used])].slice(
      -MOST_RESOURCES,
    );
  if (JSON.stringify(uses) !== before) workspace.store.write(USES_FILE, JSON.stringify(uses));
}

/**
 * Runs the failures' files again in one process. A test that passes there may still fail after an earlier file, as it
 * would under plain pytest, so it must also pass after all the tests before it.
 */
async function confirmed(request: Request, first: PytestRun, job: RunJob): Promise<PytestRun> {
  const ids = first.collected.map(({ id }) => id);
  const failed = new Set(first.results.filter(isFailure).map(({ id }) => id));
  if (failed.size === 0 || !/^(finished|stopped)$/.test(first.ending)) return first;
  const { signal, onProgress } = job;
  const alone = (tests: string[]): Promise<PytestRun> =>
    runPytest(
      {
        ...request,
        tests,
        workers: 0,
        lenient: true,
        sequence: 'given',
        failFast: false,
        shard: undefined,
        shuffleSeed: undefined,
        keepsReports: true,
      },
      { signal, onProgress },
    );
  const mended = ({ results }: PytestRun): TestResult[] =>
    results.filter((each) => failed.has(each.id) && !isFailure(each));
  const files = new Set([...failed].map(fileOf));
  const upTo = (last: Set<string>): string[] => ids.slice(0, ids.findLastIndex((id) => last.has(id)) + 1);
  const neighbours = upTo(failed).filter((id) => files.has(fileOf(id)));
  let second = await alone(neighbours);
  const earlier = upTo(new Set(mended(second).map(({ id }) => id)));
  if (earlier.some((id) => !files.has(fileOf(id)))) second = await alone(earlier);
  if (second.ending === 'cancelled') return { ...first, ending: 'cancelled' };
  const passing = mended(second);
  if (passing.length === 0) return first;

  // What failed only in the second run fails in plain pytest's order, and so counts.
  const again = new Map(second.results.map((result) => [result.id, result]));
  const problem = failsOnlyInParallel(passing.map(({ id }) => id));
  for (const result of second.results.filter((each) => isFailure(each) !== failed.has(each.id)))
    job.onEvent?.({ kind: 'result', result });
  job.onEvent?.({ kind: 'problem', problem });
  const { complete } = first.recording;
  return {
    ...first,
    results: first.results.map((result) => again.get(result.id) ?? result),
    problems: [...first.problems, problem],
    recording: { ...combine([first.recording, second.recording], { replace: true }), complete },
    resources: new Map([...first.resources, ...second.resources]),
  };
}
