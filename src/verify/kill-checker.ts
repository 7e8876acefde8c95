import { splitTestId } from '../attribution/test-ids.ts';
import { ControlRuns, type Suite } from './control-runs.ts';
import { withSharedStateTests } from './shared-state-tests.ts';
import { blockText, type Change, type TestOutcome, type Trial, type TrialResult } from '../mutants/trial.ts';
import type { Kill } from '../verdicts/verdict.ts';
import type { Worker } from '../mutants/worker.ts';

/** A mutant, ready to be tried. */
export interface MutantToTry {
  readonly change: Change;
  /** Its line runs at import, so replacing the function's code afterwards would not be the same. */
  readonly fresh: boolean;
  /** The likeliest killer first. */
  readonly tests: readonly string[];
  /** They are the whole suite, rather than those that run its line. */
  readonly wide: boolean;
  /** How many more tests may look for a failed assertion once one has crashed. */
  readonly patience: number;
}

export interface Caught {
  readonly status: Kill;
  /** Absent when the project could not even be imported. */
  readonly killer?: string;
  /** The exception's class. */
  readonly reason: string;
}

export interface Survived {
  readonly status: 'survived';
  /** The tests that passed, and those of them in which the mutant ran. */
  readonly passed: readonly string[];
  readonly reaching: readonly string[];
  readonly reached: boolean;
  /** The tests that started another program and never ran the mutant: that program may have run the original. */
  readonly elsewhere: readonly string[];
  /** Its result is kept, by a cache or since import, where tests that never run its line can see it. */
  readonly isCached: boolean;
}

/** No test caught it, and not every test could be run to its end. */
export interface Undecided {
  readonly status: 'unverified' | 'blocked';
  readonly reason: string;
  readonly isTemporary?: true;
}

export type Finding = Caught | Survived | Undecided;

export const isUndecided = (finding: Finding): finding is Undecided =>
  finding.status === 'unverified' || finding.status === 'blocked';

/** The first job runs only this many tests. They catch most mutants, and a short job starts sooner. */
export const FIRST_BATCH = 12;
/** Below this many seconds, a control run is quicker than importing again or waiting for a second timeout. */
const CHEAP_SECONDS = 0.1;
/** Below this many seconds, running all of a trial's tests again is quicker than starting a second process. */
const FORK_SECONDS = 0.03;

/** The time limits of a trial's tests, and whether pytest explained failed comparisons. */
interface TrialLimits {
  readonly limits: ReadonlyMap<string, number>;
  readonly explained: boolean;
}

const reachedIn = ({ importing, outcomes }: TrialResult): boolean =>
  [importing, ...outcomes].some((outcome) => outcome?.reached);

/** For a cause that may lie in this machine, or in this run. */
const unverifiedHere = (reason: string): Undecided => ({ status: 'unverified', reason, isTemporary: true });

/** Why a failure shows nothing of the mutant, if that is so. */
function setAside({ asked, blocked, doubtful }: TestOutcome): Undecided | undefined {
  if (blocked?.unseen) return unverifiedHere(blockText(blocked));
  if (blocked) return { status: 'blocked', reason: blockText(blocked) };
  if (!doubtful) return undefined;
  const reason = `${asked} now fails on unchanged code too: a mutant may have left data in the server that it uses`;
  return unverifiedHere(reason);
}

/** Decides mutants. A failure counts only when the mutant ran and the same test passes without it. */
export class KillChecker {
  readonly controls: ControlRuns;

  constructor(
    private readonly worker: Worker,
    private readonly suite: Suite,
    private readonly signal: AbortSignal,
    private readonly isTestFile: (path: string) => boolean,
  ) {
    this.controls = new ControlRuns(worker, suite, signal);
  }

  async decide(subject: MutantToTry): Promise<Finding> {
    const { unreliable } = this.controls;
    const survived = {
      passed: [] as string[],
      reaching: [] as string[],
      elsewhere: [] as string[],
      reached: false,
      isCached: subject.fresh,
    };
    const settled = new Set<string>();
    // The other tests still run, so that the result does not depend on which came first.
    let undecided: Undecided | undefined;
    for (let round = 0; ; round++) {
      const waiting = subject.tests.filter((test) => !settled.has(test) && !unreliable.has(test));
      if (waiting.length === 0) break;
      const tests = round === 0 && !subject.wide ? waiting.slice(0, FIRST_BATCH) : waiting;
      const terms = {
        limits: new Map(tests.map((test) => [test, this.controls.limit(test)])),
        explained: this.controls.needsExplaining(tests),
      };
      const collectAll = subject.wide;
      const again = survived.isCached || subject.wide ? undefined : 'reach';
      const trial = { tests, collectAll, again, patience: subject.patience } as const;
      const result = await this.run(subject, { ...trial, mayImportLate: true, hasControls: true });
      if (result.invalid)
        return { status: 'unverified', reason: `it cannot be compiled (${result.invalid})` };
      if (result.importing?.blocked) return setAside(result.importing)!;
      if (result.importing?.failure) return this.failedImport(result, { tests, collectAll });

      const failures = result.outcomes.filter(({ failure }) => failure);
      // Failed assertions come first, because they show that a test checks something and a crash does not.
      for (const failure of failures.toSorted((a, b) => +this.asserts(b) - +this.asserts(a))) {
        const cause = failure.blocked ? 'mutant' : await this.causeOf(subject, result, failure, terms);
        if (cause === 'mutant' && !setAside(failure)) return this.caught(failure);
        if (cause === 'mutant') undecided ??= setAside(failure);
        if (cause !== 'limits') settled.add(failure.asked);
      }
      const ran =
        failures.length > 0 ? tests.slice(0, tests.indexOf(result.outcomes.at(-1)!.asked) + 1) : tests;
      for (const test of ran) if (!failures.some(({ asked }) => asked === test)) settled.add(test);
      for (const { asked, status, reached, spawned } of result.outcomes) {
        if (spawned && !reached) survived.elsewhere.push(asked);
        if (status === 'passed') survived.passed.push(asked);
        if (status === 'passed' && reached) survived.reaching.push(asked);
      }
      survived.reached ||= reachedIn(result);
      // If collecting a few files did not find a test, the mutant is tried against the whole suite later.
      const found = new Set(result.outcomes.map(({ asked }) => asked));
      survived.isCached ||= ran.some((test) => !found.has(test));
      survived.isCached ||= result.again.some(({ status, reached }) => status === 'passed' && !reached);
    }

    for (const test of subject.tests.filter((each) => unreliable.get(each) === 'dependent')) {
      const runThatPasses = await this.controls.runThatPasses(test, subject.fresh);
      if (!runThatPasses) return unverifiedHere(`${test} fails in the worker without any mutant`);
      const result = await this.run(subject, runThatPasses);
      const outcome = result.outcomes.find(({ asked }) => asked === test);
      if (!outcome) return unverifiedHere(`${test} could not be run after the tests it needs`);
      if (outcome.failure && reachedIn(result) && !setAside(outcome)) return this.caught(outcome);
      undecided ??= result.outcomes.filter(({ blocked }) => blocked).map(setAside)[0] ?? setAside(outcome);
      survived.passed.push(test);
      if (outcome.reached) survived.reaching.push(test);
      survived.reached ||= reachedIn(result);
    }
    if (undecided) return undecided;
    if (survived.passed.length === 0 && !subject.wide && subject.tests.some((test) => unreliable.has(test))) {
      return { status: 'unverified', reason: 'the only tests that run it are flaky' };
    }
    return { status: 'survived', ...survived };
  }

  /** Whether a later test notices what a survivor left behind in the tests that ran it. */
  async afterwards(subject: MutantToTry): Promise<Caught | undefined> {
    const { controls, suite, worker } = this;
    const followed = await withSharedStateTests(subject.tests, suite, await worker.sharing(), controls);
    const tests = followed.filter((test) => controls.unreliable.get(test) !== 'flaky');
    if (tests.length === 0) return undefined;
    const failing = async (): Promise<TestOutcome[]> => {
      const result = await this.run(subject, { tests });
      return reachedIn(result) && !result.block ? result.outcomes.filter((each) => each.failure) : [];
    };
    for (const failure of await failing()) {
      const { asked } = failure;
      if (setAside(failure) || (await controls.failures({ tests })).has(asked)) continue;
      if ((await controls.reliability(asked, false)) === 'flaky') continue;
      if ((await failing()).some((each) => each.asked === asked)) return this.caught(failure);
    }
    return undefined;
  }

  /** Runs every test against a mutant, and gives each one that notices it. */
  async askEveryTest(subject: MutantToTry): Promise<{ finding: Finding; catches: Caught[] }> {
    const { tests, fresh } = subject;
    // This finds the tests that fail only because pytest's explanations are turned off.
    for (const test of await this.controls.failures({ tests, fresh }))
      if (test) await this.controls.reliability(test, fresh);
    const control = await this.controls.failures({ tests, fresh });
    // This also sets the time limits by what the tests take on their own.
    await this.controls.reliability(tests[0]!, fresh);
    const result = await this.run(subject, { tests });
    const catches: Caught[] = [];
    for (const outcome of reachedIn(result) ? result.outcomes : []) {
      if (!outcome.failure || setAside(outcome) || control.has(outcome.asked)) continue;
      if ((await this.controls.reliability(outcome.asked, fresh)) !== 'flaky')
        catches.push(this.caught(outcome));
    }
    const best = catches.find(({ status }) => status === 'assertion') ?? catches[0];
    if (best) return { finding: best, catches };
    if (result.invalid || result.importing?.failure || result.outcomes.some(({ failure }) => failure)) {
      const finding = await this.decide(subject);
      return { finding, catches: 'killer' in finding ? [finding] : [] };
    }
    const idsOf = (wanted: (outcome: TestOutcome) => boolean): string[] =>
      result.outcomes.filter(wanted).map(({ asked }) => asked);
    const finding: Survived = {
      status: 'survived',
      passed: idsOf(() => true),
      reaching: idsOf(({ reached }) => reached),
      elsewhere: idsOf(({ spawned, reached }) => spawned && !reached),
      reached: reachedIn(result),
      isCached: false,
    };
    return { finding, catches };
  }

  /** Whether these tests run the changed code at all. */
  async reaches(subject: MutantToTry): Promise<boolean> {
    return reachedIn(await this.run(subject, { tests: subject.tests, patience: 0 }));
  }

  /** What caused a failure. `limits` means that the test lacked time, explanations or its own set-up. */
  private async causeOf(
    subject: MutantToTry,
    result: TrialResult,
    { asked: test, failure }: TestOutcome,
    { limits, explained }: TrialLimits,
  ): Promise<'mutant' | 'test' | 'limits'> {
    const { controls } = this;
    const fresh = result.importing !== undefined;
    const outcomes = result.outcomes.slice(
      0,
      result.outcomes.findLastIndex(({ asked }) => asked === test) + 1,
    );
    const tests = [...new Set(outcomes.map(({ asked }) => asked))];
    const reached = reachedIn({ ...result, outcomes });
    const seconds = tests.reduce((sum, each) => sum + this.suite.seconds(each), 0);
    const isAsRun = (): boolean =>
      (explained || !controls.needsExplaining(tests)) && !this.worker.isOutdated(result, test);

    // If these tests pass in this order unchanged, that one run saves two: the test alone, with and without
    // the mutant.
    const savesRun =
      !fresh && tests.length > 1 && seconds < FORK_SECONDS && !controls.isExamined(test, fresh);
    if (savesRun && reached && failure!.kind !== 'timeout' && (await controls.areSteady(tests)) && isAsRun())
      return 'mutant';

    if ((await controls.reliability(test, fresh)) !== 'reliable') return 'test';
    if (!isAsRun() || (failure!.kind === 'timeout' && controls.limit(test) > 2 * limits.get(test)!))
      return 'limits';
    if (!reached) return 'test';

    // A busy machine can cause a stall, so a stall counts only when it happens twice.
    const isCertain = failure!.type !== 'Stall';
    if (isCertain && tests.length === 1) return 'mutant';
    // The tests before it may be the cause.
    const passesAfterThem = async (): Promise<boolean> => !(await controls.failures({ tests })).has(test);
    const isCheap = seconds < CHEAP_SECONDS;
    if (isCertain && isCheap && (fresh || failure!.kind === 'timeout') && (await passesAfterThem()))
      return 'mutant';
    const failsIn = async (sequence: string[]): Promise<boolean> => {
      const second = await this.run(subject, { tests: sequence, mayImportLate: !fresh, hasControls: true });
      return (
        reachedIn(second) &&
        second.outcomes.some((each) => each.asked === test && each.failure && !each.blocked)
      );
    };
    if (await failsIn([test])) return 'mutant';
    return tests.length > 1 && (await passesAfterThem()) && (await failsIn(tests)) ? 'mutant' : 'test';
  }

  private async failedImport(
    { importing, broken }: TrialResult,
    { tests, collectAll }: Pick<Trial, 'tests' | 'collectAll'>,
  ): Promise<Finding> {
    const { reached, failure } = importing!;
    const isEarly = broken.length === 0 && failure!.kind !== 'timeout' && failure!.type !== 'Exit';
    // An id that selects nothing has its file collected, and runs no test.
    // With no broken file, the failure came before collection, so the control run needs no test file.
    const files =
      collectAll || isEarly ? [] : [...new Set(tests.map((test) => `${splitTestId(test).path}::`))].sort();
    const control = await this.controls.failures({
      tests: files,
      fresh: true,
      collectAll: collectAll ?? false,
    });
    if (control.has('') || !reached)
      return unverifiedHere(`the project cannot be imported anew (${failure!.type})`);
    return {
      status: failure!.kind === 'timeout' ? 'timeout' : 'crash',
      reason: failure!.type,
    };
  }

  /** An `assert` in the code under test is a crash like any other: no test is checking anything. */
  private asserts({ failure }: TestOutcome): boolean {
    const frame = failure?.frame;
    const isTests = !frame || this.isTestFile(frame.path) || /assert|check/i.test(frame.function);
    return failure?.kind === 'assertion' && isTests;
  }

  private caught(outcome: TestOutcome): Caught {
    const { kind, type } = outcome.failure!;
    const status = kind === 'timeout' ? kind : this.asserts(outcome) ? 'assertion' : 'crash';
    return { status, killer: outcome.asked, reason: type };
  }

  private run({ change, fresh }: MutantToTry, trial: Omit<Trial, 'changes'>): Promise<TrialResult> {
    const { limit } = this.controls;
    const explain = this.controls.needsExplaining(trial.tests);
    return this.worker.run({ changes: [change], fresh, limit, explain, ...trial }, this.signal);
  }
}
