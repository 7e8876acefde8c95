import { setMaxListeners } from 'node:events';
import { hasRun } from '../attribution/recording.ts';
import { getOrMake, grouped } from '../grouped.ts';
import type { Job } from '../job.ts';
import { rootOf } from '../runner/roots.ts';
import { assess } from '../verdicts/assess.ts';
import { MutantVerifier } from './mutant-verifier.ts';
import { KillChecker } from './kill-checker.ts';
import type { Result } from '../verdicts/verdict-store.ts';
import type { Depth } from '../mutants/mutants.ts';
import { tryAll, type Task } from './schedule.ts';
import type { VerdictInputs, FunctionToVerify } from '../verdicts/subject.ts';
import { lanesOf, leaseWorker, type Lease } from '../runs/worker-leases.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface MutationRun {
  /** How many mutants were decided. */
  readonly tried: number;
  /** A file that was saved meanwhile, which ended the run. */
  readonly edited?: string;
  /** Tests that passed and failed on the same code. */
  readonly flaky: readonly string[];
  /** Why the sandbox had no kernel fence. Empty when it had one. */
  readonly unfenced: string;
  /** Why each mutant repeated the session's set-up. Empty when they shared it. */
  readonly whyRepeated: string;
}

interface Plan {
  readonly tasks: readonly Task[];
  readonly depth: Depth;
  readonly jobs: number | undefined;
  /** A budget may cut it short. */
  readonly isTimed?: boolean;
}

const SAVE_EVERY_MS = 500;

/** Tries mutants until they are done or the signal aborts, and stores results as they come. */
export async function runMutants(
  workspace: Workspace,
  verdictInputs: VerdictInputs,
  { tasks, depth, jobs, isTimed = false }: Plan,
  job: Job,
): Promise<MutationRun> {
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, ...(job.signal ? [job.signal] : [])]);
  setMaxListeners(0, signal);
  const lanes = await lanesOf(workspace, jobs);
  const roots = await pytestRoots(workspace);
  const importsAnew = tasks.some(([subject, mutant]) => subject.coverageOf(mutant).atImport);
  const checkers = new KillCheckers(workspace, verdictInputs, roots, lanes, signal, importsAnew);

  const loaded = [...verdictInputs.attribution.recording.files]
    .filter(([, file]) => hasRun(file))
    .map(([path]) => [path, verdictInputs.attribution.file(path)?.source.hash ?? ''] as const);
  let unsaved: [Result, FunctionToVerify][] = [];
  let [tried, edited] = [0, undefined as string | undefined];
  const save = (): void => {
    // After an edit, a trial may have mixed old and new code, so its result is dropped.
    edited ??= loaded.find(([path, hash]) => workspace.files.hash(path) !== hash)?.[0];
    if (edited) return stop.abort();
    const subjects = new Set(unsaved.map(([, subject]) => subject));
    for (const [result] of unsaved) verdictInputs.verdictStore.add(result);
    tried += unsaved.length;
    unsaved = [];
    storeVerdicts(workspace, verdictInputs, [...subjects], depth);
  };
  let fault: Error | undefined;
  const timer = setInterval(() => {
    try {
      save();
    } catch (error) {
      fault = error as Error;
      stop.abort();
    }
  }, SAVE_EVERY_MS);

  try {
    // One more than there are lanes, so that no lane waits while its next job is worked out.
    await tryAll(
      tasks,
      new MutantVerifier(verdictInputs, checkers),
      { width: lanes + 1, isTimed },
      (result, subject) => {
        unsaved.push([result, subject]);
        job.onProgress?.({
          message: `${subject.path}::${subject.name}`,
          done: tried + unsaved.length,
          total: tasks.length,
        });
      },
    );
  } catch (error) {
    if (!signal.aborted) fault = error as Error;
  }
  clearInterval(timer);
  stop.abort();
  const { flaky, unfenced, whyRepeated } = await checkers.close();
  save();
  // An edit can break a worker. Then report the edit, not the worker's error.
  if (fault && !edited) throw fault;
  verdictInputs.verdictStore.compact((path) => workspace.files.hash(path) !== '');
  return { tried, edited, flaky, unfenced, whyRepeated };
}

/** Writes the new results to disk, with the verdicts that they lead to. */
export function storeVerdicts(
  workspace: Workspace,
  { verdictStore, only }: VerdictInputs,
  subjects: readonly FunctionToVerify[],
  asked: Depth,
): void {
  for (const subject of only ? [] : subjects) {
    const { path, name, fingerprint } = subject;
    const before = verdictStore.summary(path, name);
    const deep = asked === 'full' || before?.depth === 'full' ? assess(subject, 'full') : undefined;
    // One survivor makes a function partly checked, however many mutants are left.
    const isSettled = deep?.depth === 'full' || deep?.verdict === 'partly-checked';
    const { verdict, depth } = isSettled ? { ...deep, depth: 'full' as const } : assess(subject, 'quick');
    const isKnown =
      before?.verdict === verdict && before.depth === depth && before.fingerprint === fingerprint;
    if (depth && !isKnown) verdictStore.add({ path, name, time: Date.now(), verdict, depth, fingerprint });
  }
  if (verdictStore.flush())
    workspace.emit({ kind: 'verdicts', paths: [...new Set(subjects.map(({ path }) => path))] });
}

/** Each pytest root has its own worker, and so its own checker. */
export class KillCheckers {
  private readonly opened = new Map<string, Promise<{ checker: KillChecker; lease: Lease }>>();

  constructor(
    private readonly workspace: Workspace,
    private readonly verdictInputs: VerdictInputs,
    private readonly roots: readonly string[],
    private readonly lanes: number,
    private readonly signal: AbortSignal,
    private readonly importsAnew: boolean,
  ) {}

  rootOf(testOrPath: string): string {
    return (this.roots.length > 1 && rootOf(this.roots, testOrPath)) || this.roots[0]!;
  }

  byRoot(tests: readonly string[]): Promise<(readonly [KillChecker, string[]])[]> {
    return Promise.all(
      [...grouped(tests, (test) => [this.rootOf(test)])].map(async ([root, own]) => {
        this.signal.throwIfAborted();
        const { checker } = await getOrMake(this.opened, root, () => this.open(root));
        return [checker, own] as const;
      }),
    );
  }

  async close(): Promise<Pick<MutationRun, 'flaky' | 'unfenced' | 'whyRepeated'>> {
    const opened = (await Promise.allSettled(this.opened.values())).flatMap((each) =>
      'value' in each ? [each.value] : [],
    );
    for (const { lease } of opened) lease.release();
    const flaky = opened.flatMap(({ checker }) =>
      [...checker.controls.unreliable].flatMap(([test, why]) => (why === 'flaky' ? [test] : [])),
    );
    const whyRepeated = opened.map(({ lease }) => lease.worker.whyRepeated).find(Boolean) ?? '';
    return { flaky, whyRepeated, unfenced: opened[0]?.lease.worker.unfenced ?? '' };
  }

  private async open(root: string): Promise<{ checker: KillChecker; lease: Lease }> {
    const { attribution, usable } = this.verdictInputs;
    const seconds = new Map([...usable].map(([index, { seconds }]) => [attribution.tests[index]!, seconds]));
    const suite = {
      tests: [...seconds.keys()].filter((test) => this.rootOf(test) === root),
      seconds: (test: string) => seconds.get(test) ?? 0,
    };
    const lease = await leaseWorker(this.workspace, root, this.lanes);
    if (this.importsAnew) lease.worker.expectFresh();
    return {
      lease,
      checker: new KillChecker(lease.worker, suite, this.signal, (path) => attribution.isTestFile(path)),
    };
  }
}
