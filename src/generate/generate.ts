import type { Job } from '../job.ts';
import type { Model } from '../model/model.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import { askModel, type ModelWork } from './ask-model.ts';
import { confirm, RUNS } from './confirm.ts';
import { gapsOf, openMutants, type Gap } from './gaps.ts';
import { GeneratorRunner } from './generator-runner.ts';
import type { Basis, BlockedCall, Draft, SeenCall, Subject, SuspectedBug } from './protocol.ts';
import { search } from './search.ts';

/** What the existing tests already do. A generated test is kept only for doing more. */
export interface Baseline {
  readonly lines: ReadonlySet<number>;
  /** Whether a mutant on one of those lines is known to go unnoticed. */
  survives(definition: string, mutant: string): boolean;
  readonly calls: readonly SeenCall[];
}

export const NO_TESTS: Baseline = { lines: new Set(), survives: () => false, calls: [] };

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
  const { source, baseline, model, edgeCases, seed, interpreter, seconds: budget, ...subject } = task;
  const { focus } = subject;
  const started = performance.now();
  const seconds = budget - Math.min(budget * CONFIRM_SHARE, 6);
  const importSeconds = Math.min(Math.max(seconds / 2, Math.min(seconds, 4), 1.5), 10);
  const inFocus = (first: number, last = first): boolean => !focus || (first <= focus[1] && focus[0] <= last);
  const functions = source.structure.definitions.filter(
    (each) => each.kind !== 'class' && inFocus(each.firstLine, each.lastLine),
  );
  const statements = source.structure.statements.filter(
    (line) =>
      inFocus(line) && functions.some(({ bodyLine, lastLine }) => bodyLine <= line && line <= lastLine),
  );
  const wantedLines = statements.filter((line) => !baseline.lines.has(line));
  const mutants = openMutants(source, functions, (definition, id, line) => {
    return inFocus(line) && (!baseline.lines.has(line) || baseline.survives(definition, id));
  });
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
    const leftBy = (tests: readonly Pick<Draft, 'lines' | 'kills'>[]) => {
      const run = new Set(tests.flatMap(({ lines }) => lines));
      const killed = new Set(tests.flatMap(({ kills }) => kills));
      const unrun = new Set(wantedLines.filter((line) => !run.has(line)));
      const survivors = found.survivors.filter((id) => !killed.has(id)).map((id) => mutants[id]!);
      const suspected = found.bugs.map(({ definition }) => [
        definition,
        'has a suspected bug, which is not pinned',
      ]);
      const reasons = { ...found.reasons, ...(Object.fromEntries(suspected) as Record<string, string>) };
      return { unrun, killed, gaps: gapsOf(source, functions, unrun, survivors, reasons) };
    };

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
          leftBy(drafts).gaps.filter((gap) => !found.bugs.some((bug) => bug.definition === gap.definition)),
      }));

    job.onProgress?.({ message: 'running the tests with pytest', done: 3, total: 4 });
    const { drafts, imports } = asked ?? found;
    const confirmed = await confirm(runner, drafts, imports, started + budget * 1000);
    const tests = confirmed.tests.map((test) => ({
      ...test,
      kills: [...new Set(test.drafts.flatMap(({ kills }) => kills))],
    }));
    const { unrun, killed, gaps } = leftBy(tests);
    const wanted = new Set(wantedLines);
    return {
      testCode: confirmed.code,
      tests: tests.map(({ name, drafts, cases, lines, kills }) => ({
        name,
        definition: drafts[0]!.definition,
        basis: drafts[0]!.basis,
        cases,
        newLines: lines.filter((line) => wanted.has(line)).length,
        kills: kills.length,
      })),
      runs: RUNS.length,
      lines: {
        total: statements.length,
        before: statements.length - wanted.size,
        after: statements.length - unrun.size,
      },
      mutants: { open: mutants.length, killed: killed.size },
      suspectedBugs: found.bugs.toSorted((a, b) => a.line - b.line),
      blocked: found.blocked,
      gaps,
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
