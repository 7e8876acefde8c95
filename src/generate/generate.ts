import type { Job } from '../job.ts';
import type { Model } from '../model/model.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import { askModel, type ModelWork } from './ask-model.ts';
import { confirm, RUNS } from './confirm.ts';
import type { Gap } from './gaps.ts';
import { GeneratorRunner } from './generator-runner.ts';
import { OpenWork, type Baseline } from './open-work.ts';
import type { Basis, BlockedCall, Subject, SuspectedBug } from './protocol.ts';
import { search } from './search.ts';

export interface GenerationTask extends Pick<
  Subject,
  'module' | 'path' | 'importRoot' | 'testPath' | 'focus' | 'allow'
> {
  readonly source: SourceFile;
  readonly interpreter: Interpreter;
  readonly baseline: Baseline;
  readonly edgeCases: boolean;
  readonly seed: number;
  /** For the search, the model and the confirming runs together. */
  readonly seconds: number;
  readonly model?: Model;
  /** Leaves out the functions that have been given tests in another way, and joins those to the file. */
  readonly isWanted?: (definition: string) => boolean;
  readonly alongside?: string;
}

export interface GeneratedTest {
  readonly name: string;
  /** What it is for; empty for a model's test. */
  readonly definition: string;
  readonly basis: Basis;
  /** The rows of a parametrized test. */
  readonly cases: number;
  /** Statements that it runs, and no existing test does. */
  readonly newLines: number;
  /** Mutants that it was seen to kill, and no existing test does. It may kill more: one killer each is sought. */
  readonly kills: number;
}

export interface Suite {
  /** Empty when no test was worth keeping. */
  readonly testCode: string;
  readonly tests: readonly GeneratedTest[];
  /** How many times pytest ran them all, each in another order. */
  readonly runs: number;
  /** Statements in the functions that were asked for: all, and those that tests run without and with the new ones. */
  readonly lines: { readonly total: number; readonly before: number; readonly after: number };
  /** Mutants that the existing tests do not kill, and how many of them the new ones were seen to. */
  readonly mutants: { readonly open: number; readonly killed: number };
  readonly suspectedBugs: readonly SuspectedBug[];
  readonly blocked: readonly BlockedCall[];
  readonly gaps: readonly Gap[];
  /** Candidates that passed once, and not in every run. */
  readonly dropped: number;
  /** More time may find more. */
  readonly outOfTime: boolean;
  /** Whether Python finds the module without our help. */
  readonly importable: boolean;
  /** Why the sandbox had no kernel fence. Empty when it had one. */
  readonly unfenced: string;
  readonly model?: ModelWork;
}

/** The share of the time that is kept for the confirming runs, and a model's share of the rest. */
const CONFIRM_SHARE = 0.2;
const MODEL_SHARE = 0.7;

export async function generate(task: GenerationTask, job: Job): Promise<Suite> {
  const { source, baseline, model, edgeCases, seed, interpreter, seconds: budget, ...rest } = task;
  const { isWanted, alongside = '', ...subject } = rest;
  const started = performance.now();
  const seconds = budget - Math.min(budget * CONFIRM_SHARE, 6);
  const importSeconds = Math.min(Math.max(seconds / 2, Math.min(seconds, 4), 1.5), 10);
  const work = new OpenWork(source, baseline, subject.focus, isWanted);
  const { wantedLines, mutants } = work;
  const runner = new GeneratorRunner(
    interpreter,
    { ...subject, importSeconds, source: source.text, wantedLines },
    job.signal,
  );
  try {
    job.onProgress?.({ message: 'searching for inputs', done: 1, total: 4 });
    const share = model ? 1 - MODEL_SHARE : 1;
    const found = await search(runner, {
      mutants,
      seen: baseline.calls,
      edgeCases,
      seed,
      seconds: seconds * share,
    });
    if (model) job.onProgress?.({ message: `asking ${model.name}`, done: 2, total: 4 });
    const { suspectProbes } = found;
    const asked =
      model &&
      (await askModel(runner, model, found, {
        source,
        mutants,
        suspectProbes,
        seconds: Math.max(seconds - (performance.now() - started) / 1000, 1),
        gapsLeftBy: (drafts) =>
          work
            .after(drafts, found)
            .gaps.filter((gap) => !found.bugs.some((bug) => bug.definition === gap.definition)),
      }));

    job.onProgress?.({ message: 'running the tests with pytest', done: 3, total: 4 });
    const { drafts, imports } = asked ?? found;
    const confirmed = await confirm(runner, drafts, imports, alongside, started + budget * 1000);
    const tests = confirmed.tests.map((test) => ({
      ...test,
      kills: [...new Set(test.drafts.flatMap(({ kills }) => kills))],
    }));
    return {
      testCode: confirmed.code,
      tests: tests.map(({ name, drafts, cases, lines, kills }) => ({
        name,
        definition: drafts[0]!.definition,
        basis: drafts[0]!.basis,
        cases,
        newLines: work.newLines(lines),
        kills: kills.length,
      })),
      runs: RUNS.length,
      ...work.after(tests, found),
      suspectedBugs: found.bugs.toSorted((a, b) => a.line - b.line),
      blocked: found.blocked,
      dropped: confirmed.dropped,
      outOfTime: !found.exhausted,
      importable: found.importable,
      unfenced: runner.unfenced,
      ...(asked && { model: asked.work }),
    };
  } finally {
    await runner.dispose();
  }
}
