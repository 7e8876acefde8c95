import { posix, resolve } from 'node:path';
import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import { type Run, type RunProblem, statusOf } from '../../history/run.ts';
import type { Job } from '../../job.ts';
import { runReply } from '../../replies/run.ts';
import { findInterpreter } from '../../runner/interpreter.ts';
import { rootOf } from '../../runner/roots.ts';
import { listTests, type Listing } from '../../runs/list-tests.ts';
import { type WatchEvent, watchTests } from '../../runs/watch/watch-tests.ts';
import { pytestRoots } from '../../runs/pytest-roots.ts';
import { type LatestResult, latestResults } from '../../workspace/results.ts';
import { runTests, type TestEvent, type TestRequest } from '../../runs/run-tests.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { StreamingJob } from '../protocol.ts';

/** A run's outcome, without the results that were already sent as events. */
export interface RunEnd {
  readonly kind: 'end';
  readonly status: ReturnType<typeof statusOf>;
  /** No test was affected. Others may still be failing. */
  readonly nothingToRun: boolean;
  readonly text: string;
  /** What kept the tests from running. */
  readonly problem?: RunProblem;
}

type Event = Exclude<WatchEvent, { kind: 'end' }>;

function endOf(run: Run): RunEnd {
  const problem = run.problems.find(({ warning }) => !warning);
  return {
    kind: 'end',
    status: statusOf(run),
    nothingToRun: run.ending === 'needless',
    text: runReply(run, { terminal: true }).text,
    problem,
  };
}

export async function run(
  workspace: Workspace,
  request: TestRequest,
  job: StreamingJob<Exclude<TestEvent, { kind: 'end' }>>,
): Promise<RunEnd> {
  return endOf(
    await runTests(workspace, request, {
      ...job,
      onEvent: (event) => event.kind !== 'end' && job.onEvent?.(event),
    }),
  );
}

export async function watch(
  workspace: Workspace,
  request: { readonly tests?: readonly string[]; readonly confirm?: boolean },
  job: StreamingJob<Event | RunEnd>,
): Promise<void> {
  await watchTests(workspace, request, {
    ...job,
    onEvent: (event) => job.onEvent?.(event.kind === 'end' ? endOf(event.run) : event),
  });
}

/** The tests, and the line of each of their classes. */
export async function list(
  workspace: Workspace,
  _request: object,
  job: Job,
): Promise<Listing & { classes: Map<string, number> }> {
  const { tests, problems } = await listTests(workspace, {}, job);
  const sources = await workspace.sources();
  const classes = new Map<string, number>();
  const holders = tests.map(({ id }) => splitTestId(id)).filter(({ name }) => name.includes('::'));
  for (const path of new Set(holders.map((id) => id.path))) {
    for (const { kind, name, line } of sources.read(path)?.structure.definitions ?? []) {
      if (kind === 'class') classes.set(`${path}::${name}`, line);
    }
  }
  return { tests: tests.map(({ id, location }) => ({ id, location })), problems, classes };
}

export async function resultsExcept(
  workspace: Workspace,
  { runs }: { readonly runs: ReadonlySet<string> },
): Promise<LatestResult[]> {
  return (await latestResults(workspace)).filter((result) => !runs.has(result.run));
}

/** What debugpy needs to run the tests, for each pytest root that has some of them. */
export async function debugLaunches(
  workspace: Workspace,
  { tests }: { readonly tests?: readonly string[] },
): Promise<{ python: string; cwd: string; args: string[] }[]> {
  workspace.requireTrust();
  const [settings, roots] = [await workspace.settings(), await pytestRoots(workspace)];
  const launches = [];
  for (const root of roots) {
    const own = tests?.filter((id) => rootOf(roots, splitTestId(id).path) === root);
    const whole = !tests || tests.some((id) => rootOf([id], root) !== undefined);
    if (!whole && !own?.length) continue;
    // The leading dot keeps an id from being read as an option.
    const ids = whole
      ? []
      : own!.map(literal).map((id) => `./${root === '.' ? id : id.slice(posix.join(root, '/').length)}`);
    // The debugger starts Python itself, so a custom command such as `docker compose exec` cannot be used.
    const { command } = await findInterpreter(root, { ...settings, command: undefined }, workspace.root);
    launches.push({
      python: command[0],
      cwd: resolve(workspace.root, root),
      args: ['--capture=no', ...settings.pytestArgs, ...ids],
    });
  }
  return launches;
}

/** VS Code expands `${…}` in a launch configuration and has no escape, so such a case is debugged with its siblings. */
const literal = (id: string): string => (id.includes('${') ? withoutParameters(id) : id);
