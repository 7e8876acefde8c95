import { combine } from '../attribution/combine.ts';
import { isUnder, splitTestId } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import { borrow, lend } from '../runner/lending.ts';
import { findPytestRoots, rootOf } from '../runner/roots.ts';
import type { Ending, Problem, PytestRun, RunJob, RunRequest } from '../runner/types.ts';
import { WarmRunner } from '../runner/warm.ts';
import { runWithWorkers } from './parallel.ts';
import { finishRestoring } from './prepare-sandbox.ts';
import { withOptions } from '../workspace/options-fingerprint.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A request to pytest, without the fields that come from the workspace's settings. */
export interface PytestRequest extends Partial<
  Omit<RunRequest, 'root' | 'directory' | 'interpreter' | 'exclude' | 'forks' | 'keepsReports'>
> {
  /** Use an interpreter that is kept warm. By default, in a process that watches the workspace. */
  readonly warm?: boolean | undefined;
  /** Use a warm interpreter of another process, if one is alive for this workspace. */
  readonly borrows?: boolean | undefined;
  /** Asked once `tests` have run, for the tests of a second session. The two may overlap. */
  readonly more?: ((first: CombinedRun) => Promise<readonly string[]>) | undefined;
}

/** Every pytest root's run as one. */
export interface CombinedRun extends Omit<PytestRun, 'versions' | 'filters' | 'resources' | 'wasForked'> {
  /** Which of the project's own options leave tests out. */
  readonly filtered: { readonly keyword: boolean; readonly marker: boolean };
}

/** The worst first. */
const ENDINGS: readonly Ending[] = ['cancelled', 'broken', 'crashed', 'timeout', 'stopped', 'finished'];

const warmRunner = (): WarmRunner => new WarmRunner();

export async function pytestRoots(
  workspace: Workspace,
  files = workspace.files.pythonFiles(),
): Promise<string[]> {
  return findPytestRoots(workspace.root, files, await workspace.settings());
}

const lending = (workspace: Workspace) =>
  lend(workspace.root, workspace.service(warmRunner), () => workspace.trusted);

/** Until the workspace is closed, `whotests run` in a terminal can use this process's warm interpreters. */
export function lendToTerminals(workspace: Workspace): void {
  workspace.service(lending);
}

/** Starts the interpreters ahead of the first run. */
export async function warmUp(workspace: Workspace): Promise<void> {
  workspace.requireTrust();
  for (const directory of await pytestRoots(workspace)) {
    workspace.service(warmRunner).prepare(await launchOf(workspace, directory, {}));
  }
}

/**
 * Runs pytest in each root that the order concerns, one after another, each with its own interpreter.
 * `onStart` is called once: just after a new process has started, or just before a warm one is asked.
 */
export async function runInRoots(
  workspace: Workspace,
  roots: readonly string[],
  order: PytestRequest,
  job: RunJob & { readonly onStart?: () => void },
): Promise<CombinedRun> {
  workspace.requireTrust();
  const { timeout, workers, pytestArgs } = await workspace.settings();
  const warm = (order.warm ?? workspace.watching) ? workspace.service(warmRunner) : undefined;
  const lender = order.borrows && process.env.WHOTESTS_FORK !== '0' ? { lease: borrow } : undefined;
  const shares = [...testsByRoot(roots, order.tests)];
  let { more, tests: asked } = order;
  const runs: PytestRun[] = [];
  const problems: Problem[] = [];
  let started = false;
  for (const [directory, tests] of shares) {
    const launch = await launchOf(workspace, directory, order).catch((error: unknown) => {
      if (shares.length === 1 || !(error instanceof WhoTestsError)) throw error;
      const problem = { code: 'no-python', cause: `${directory}: ${error.message}`, fix: error.fix } as const;
      problems.push(problem);
      job.onEvent?.({ kind: 'problem', problem });
    });
    if (!launch) continue;
    await finishRestoring(workspace, launch.interpreter);
    const exclude = roots.filter((other) => other !== directory && rootOf([directory], other));
    const limits = { timeout: order.timeout ?? timeout, workers: order.workers ?? workers };
    if (warm && !started) job.onStart?.();
    const running = runWithWorkers(
      workspace,
      { ...order, ...launch, ...limits, tests, exclude, warm: warm ?? lender },
      job,
    );
    // The process is started within this turn of the event loop.
    if (!warm && !started) await new Promise(setImmediate).then(job.onStart);
    started = true;
    const run = await running;
    const environments = new Map(
      [...run.recording.environments].map((each) => [
        each[0],
        withOptions(workspace.files, pytestArgs, each),
      ]),
    );
    runs.push({ ...run, recording: { ...run.recording, environments } });
    if (run.ending === 'cancelled' || (order.failFast && run.results.some(({ failure }) => failure))) break;
    if (!more || runs.length + problems.length < shares.length) continue;
    const rest = await more(join(runs, problems, shares.length));
    shares.push(...testsByRoot(roots, rest));
    [more, asked] = [undefined, rest];
  }
  const joined = join(runs, problems, shares.length + Number(more !== undefined));
  // The whole suite with some tests put first is still the whole suite.
  const isWhole =
    asked?.includes('') && !order.keyword && !order.marker && !order.shard && !order.collectOnly;
  if (!isWhole || joined.ending !== 'finished' || joined.problems.some(({ failure }) => failure))
    return joined;
  return { ...joined, recording: { ...joined.recording, complete: true } };
}

async function launchOf(workspace: Workspace, directory: string, order: PytestRequest) {
  const settings = await workspace.settings();
  return {
    root: workspace.root,
    directory,
    interpreter: await findInterpreter(directory, settings, workspace.root),
    args: [...settings.pytestArgs, ...(order.args ?? [])],
    record: order.record ?? (settings.branch ? 'branches' : 'lines'),
  } as const;
}

/** Each root's part of the tests, in the order of their first mention. A folder may span several roots. */
function testsByRoot(
  roots: readonly string[],
  tests: PytestRequest['tests'],
): Map<string, string[] | undefined> {
  if (!tests) return new Map(roots.map((root) => [root, undefined]));
  const shares = new Map<string, string[]>();
  const owners = new Map<string, { own: string | undefined; inner: string[] }>();
  const add = (root: string, id: string) => shares.get(root)?.push(id) ?? shares.set(root, [id]);
  for (const id of tests) {
    const { path } = splitTestId(id);
    if (!owners.has(path)) {
      const own = rootOf(roots, path);
      owners.set(path, { own, inner: roots.filter((root) => root !== own && isUnder(root, path)) });
    }
    const { own, inner } = owners.get(path)!;
    if (own !== undefined || inner.length === 0) add(own ?? '.', id);
    for (const root of inner) add(root, root);
  }
  return shares;
}

function join(runs: readonly PytestRun[], unstarted: readonly Problem[], expected: number): CombinedRun {
  const existing = (id: string): boolean => runs.every((run) => run.existing(id));
  // Two sessions may share a test, and parameters made from the clock give it another id in the second.
  const removed = runs
    .slice(0, -1)
    .flatMap((run, i) =>
      run.collected
        .map(({ id }) => id)
        .filter((id) => runs.slice(i + 1).some((later) => !later.existing(id))),
    );
  const gone = new Set(removed);
  const once = <T extends { id: string }>(all: T[]): T[] => {
    return runs.length > 1
      ? [...new Map(all.map((each) => [each.id, each])).values()].filter(({ id }) => !gone.has(id))
      : all;
  };
  const results = once(runs.flatMap((run) => run.results));
  const collected = once(runs.flatMap((run) => run.collected));
  const endings = runs.map((run) => run.ending);
  if (unstarted.length > 0) endings.push('broken');
  if (runs.length < expected) endings.push('stopped');
  // A keyword need not match in every root.
  const isIrrelevant = ({ code }: Problem) => code === 'no-tests' && collected.length + results.length > 0;
  const problems = [...unstarted, ...runs.flatMap((run) => run.problems)].filter(
    (problem) => !isIrrelevant(problem),
  );
  const complete = expected > 0 && runs.length === expected && runs.every((run) => run.recording.complete);
  return {
    collected,
    results,
    deselected: runs.reduce((sum, run) => sum + run.deselected, 0),
    fixtures: runs.flatMap((run) => run.fixtures),
    problems: [...new Map(problems.map((problem) => [problem.cause, problem])).values()],
    recording: {
      ...combine(
        runs.map((run) => run.recording),
        { replace: true, removed },
      ),
      complete,
    },
    ending: ENDINGS.find((ending) => endings.includes(ending)) ?? 'finished',
    output: runs.map((run) => run.output).join(''),
    existing,
    filtered: {
      keyword: runs.some((run) => run.filters?.keyword),
      marker: runs.some((run) => run.filters?.marker),
    },
  };
}
