import { resolveTestElement } from '../attribution/test-elements.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { secondsOf } from '../history/run.ts';
import type { Job } from '../job.ts';
import { blockText, changeOf, type Trial, type TrialResult } from '../mutants/trial.ts';
import type { Worker } from '../mutants/worker.ts';
import { rootOf } from '../runner/roots.ts';
import { listTests } from '../runs/list-tests.ts';
import { leaseWorker, workerForTests, type Lease } from '../runs/worker-leases.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import { history } from '../workspace/results.ts';
import type { Sources } from '../workspace/sources.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { decode } from './decode.ts';
import type { Answer, Focus, Request } from './protocol.ts';
import type { Trace } from './trace.ts';

/** How a test is run. */
export interface Variant {
  /** Whole files by path, to run in place of those on disk. They run in the sandbox. */
  readonly texts?: ReadonlyMap<string, string> | undefined;
  /** Import the project anew, as a changed function that is called at import needs. */
  readonly fresh?: boolean | undefined;
}

export interface TraceOptions extends Variant {
  readonly focus?: Focus | undefined;
  /** Python, evaluated in the focus. It runs in the sandbox. */
  readonly expression?: string | undefined;
  /** How many steps are recorded. Of a longer test that fails: the first tenth, and those before the failure. */
  readonly steps?: number | undefined;
  /** How many items of a container, or rows of a table, are kept. */
  readonly items?: number | undefined;
  /** When the test is stopped, on the clock. By default it follows from the test's usual time. */
  readonly seconds?: number | undefined;
}

const STEPS = 10_000;
const ITEMS = 24;
const SECONDS = { least: 10, hanging: 3, most: 120, timesUsual: 20 };
/** For writing the trace of a test that was stopped, before its process is killed. */
const GRACE_SECONDS = 10;

/** Traces one test. To run several, use `withTracer`, which starts one worker for them all. */
export function recordTrace(
  workspace: Workspace,
  test: string,
  options: TraceOptions = {},
  job: Job = {},
): Promise<Trace> {
  return withTracer(workspace, [test], job, (tracer) => tracer.trace(test, options));
}

/** `tests` are ids under one pytest root. The tracer can run any test in their files. */
export async function withTracer<T>(
  workspace: Workspace,
  tests: readonly string[],
  job: Job,
  work: (tracer: Tracer) => Promise<T>,
): Promise<T> {
  workspace.requireTrust();
  const lease = await workerFor(workspace, tests);
  try {
    return await work(new Tracer(workspace, await workspace.sources(), lease.worker, job.signal));
  } finally {
    lease.release();
  }
}

/** A long-lived process shares its warm worker. A command collects only the files that it needs. */
async function workerFor(workspace: Workspace, tests: readonly string[]): Promise<Lease> {
  const root = rootOf(await pytestRoots(workspace), tests[0]!) ?? '.';
  return workspace.watching
    ? leaseWorker(workspace, root, undefined)
    : workerForTests(workspace, root, tests, { lanes: 1 });
}

/** Runs single tests in a worker, traced or not. */
export class Tracer {
  private readonly hanging = new Set<string>();

  constructor(
    private readonly workspace: Workspace,
    private readonly sources: Sources,
    private readonly worker: Worker,
    private readonly signal?: AbortSignal,
  ) {}

  /** Throws when the test does not exist, cannot be imported, or ends its process. */
  async trace(test: string, options: TraceOptions = {}): Promise<Trace> {
    const { steps = STEPS, items = ITEMS, seconds = this.secondsFor(test), texts } = options;
    const request = { focus: options.focus ?? null, expression: options.expression ?? null, items, seconds };
    let run = await this.record(test, options, { ...request, head: steps, tailFrom: 0, tail: 0 });
    const failedAt = run.answer.failure?.at ?? 0;
    if (failedAt > steps && run.answer.status === 'failed') {
      // Only now is it known where the failure is. The tail has room for a test whose length varies.
      const head = Math.ceil(steps / 10);
      run = await this.record(test, options, {
        ...request,
        head,
        tailFrom: failedAt - steps + head,
        tail: 2 * steps,
      });
    }
    const { answer, id, block } = run;
    if (answer.status === 'stopped') this.hanging.add(test);
    const changed = new Map([...(texts ?? [])].map(([path, text]) => [path, this.sources.parse(path, text)]));
    const unrecorded = answer.count - answer.steps.length;
    const notes = [
      unrecorded > 0 && `${unrecorded} of its ${answer.count} steps were not recorded.`,
      splitTestId(test).parameters !== '' &&
        id !== test &&
        `There is no case ${splitTestId(test).parameters} now, so the first was traced.`,
      answer.tooDeep && 'Calls more than 200 deep were not recorded.',
      !answer.isWhole && 'The test set a tracer of its own, so steps are missing.',
      answer.status === 'stopped' && `It was stopped after ${seconds} s.`,
      block && `The sandbox stopped something: ${blockText(block)}.`,
    ];
    return {
      ...decode(answer),
      test: id,
      notes: notes.filter((note) => typeof note === 'string'),
      source: (path) => changed.get(path) ?? this.sources.read(path),
      mask: (text) => answer.secretLiterals.reduce((masked, each) => masked.replaceAll(each, '***'), text),
    };
  }

  /** Runs the tests under an id without tracing: `all`, or until one fails. None if the code cannot be imported. */
  async outcomes(test: string, variant: Variant = {}, all = false): Promise<TrialResult['outcomes']> {
    const seconds = this.secondsFor(test);
    const trial = {
      ...this.trialOf(test, variant),
      limit: () => seconds,
      ...(all && { patience: undefined }),
    };
    return (await this.worker.run(trial, this.signal)).outcomes;
  }

  private async record(test: string, variant: Variant, trace: Request) {
    const trial = { ...this.trialOf(test, variant), trace, limit: () => trace.seconds + GRACE_SECONDS };
    const result = await this.worker.run(trial, this.signal);
    const [outcome] = result.outcomes;
    const answer = result.trace as Answer | undefined;
    if (answer?.badExpression !== undefined) {
      const cause = `"${trace.expression}" is not a Python expression: ${answer.badExpression}.`;
      throw new WhoTestsError('bad-expression', cause, 'Give one expression, such as len(rows).');
    }
    if (!answer || !outcome) throw await this.whyUntraced(test, result);
    return { answer, id: outcome.id, block: result.block };
  }

  private trialOf(test: string, { texts = new Map(), fresh = false }: Variant): Trial {
    const changes = [...texts].flatMap(([path, text]) => {
      const today = this.sources.read(path)?.text;
      return today === undefined || today === text ? [] : changeOf(path, today, text);
    });
    return { changes, tests: [test], fresh, patience: 0 };
  }

  private secondsFor(test: string): number {
    const { result, durations = [] } = this.workspace.service(history).summary().tests.get(test) ?? {};
    if (this.hanging.has(test) || result?.failure?.type === 'Timeout')
      return Math.min(SECONDS.most, SECONDS.hanging + Math.ceil(SECONDS.hanging * (durations.at(-1) ?? 0)));
    const scaled = Math.ceil(SECONDS.timesUsual * (result ? secondsOf(result) : 0));
    return Math.min(SECONDS.most, Math.max(SECONDS.least, scaled));
  }

  private async whyUntraced(
    test: string,
    { invalid, importing, outcomes }: TrialResult,
  ): Promise<WhoTestsError> {
    const { path } = splitTestId(test);
    const failure = outcomes[0]?.failure;
    if (invalid !== undefined)
      return new WhoTestsError('syntax-error', invalid, 'Correct it, and trace again.');
    if (outcomes.length > 0) {
      const cause = `${test} left no trace. ${failure?.message ?? 'A plugin ran it in another process.'}`;
      return new WhoTestsError(
        'not-traced',
        cause,
        'get_failure, or `whotests failure`, shows its last stack.',
      );
    }
    if (importing?.failure) {
      const why = `: ${importing.failure.type}: ${importing.failure.message}`;
      return new WhoTestsError('collection-error', `${path} cannot be imported${why}`, 'Run it to see more.');
    }
    const { tests, problems } = await listTests(this.workspace, { path }, { signal: this.signal });
    const problem = problems.find(({ warning }) => !warning);
    if (problem) return new WhoTestsError(problem.code, problem.cause, problem.fix);
    // For a misspelt name, this throws with the nearest ones.
    resolveTestElement(
      test,
      tests.map(({ id }) => id),
      (each) => each,
    );
    return new WhoTestsError('unknown-test', `pytest did not collect ${test}.`, 'Run it to see why.');
  }
}
