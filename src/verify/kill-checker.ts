import { splitTestId } from '../attribution/test-ids.ts';
import { ControlRuns, type Suite } from './control-runs.ts';
import { withFollowers } from './later-tests.ts';
import { blockText, type Change, type TestOutcome, type Trial, type TrialResult } from '../mutants/trial.ts';
import type { Kill } from '../verdicts/verdict.ts';
import type { Worker } from '../mutants/worker.ts';

/** A mutant, ready to be tried. */
export interface Case {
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

export interface Catch {
  readonly status: Kill;
  /** Absent when the project could not even be imported. */
  readonly killer?: string;
  /** The exception's class. */
  readonly reason: string;
}

export interface Escape {
  readonly status: 'survived';
  /** The tests that passed, and those of them in which the mutant ran. */
  readonly passed: readonly string[];
  readonly reaching: readonly string[];
  readonly reached: boolean;
  /** The tests that started another program and never ran the mutant: that program may have run the original. */
  readonly elsewhere: readonly string[];
  /** Its result is kept, by a cache or since import, where tests that never run its line can see it. */
  readonly lingers: boolean;
}

/** No test caught it, and not every test could be run to its end. */
export interface Undecided {
  readonly status: 'unverified' | 'blocked';
  readonly reason: string;
}

export type Finding = Catch | Escape | Undecided;

export const isUndecided = (finding: Finding): finding is Undecided =>
  finding.status === 'unverified' || finding.status === 'blocked';

/** Most mutants die within these, and a short job is cheaper to send and to start. */
export const FIRST_BATCH = 12;
/** Unmutated tests of about this many seconds cost less than a second import or a second timeout. */
const CHEAP_SECONDS = 0.1;
/** And of about this many, less than a second process. */
const FORK_SECONDS = 0.03;

/** What a trial's tests were given. */
interface Terms {
  readonly limits: ReadonlyMap<string, number>;
  readonly explained: boolean;
}

const reachedIn = ({ importing, outcomes }: TrialResult): boolean =>
  [importing, ...outcomes].some((outcome) => outcome?.reached);

/** Why a failure shows nothing of the mutant, if that is so. */
function setAside({ asked, blocked, doubtful }: TestOutcome): Undecided | undefined {
  if (blocked) return { status: blocked.unseen ? 'unverified' : 'blocked', reason: blockText(blocked) };
  if (!doubtful) return undefined;
  const reason = `${asked} now fails on unchanged code too: a mutant may have left data in the server that it uses`;
  return { status: 'unverified', reason };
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

  async decide(subject: Case): Promise<Finding> {
    const { unsound } = this.controls;
    const escape = {
      passed: [] as string[],
      reaching: [] as string[],
      elsewhere: [] as string[],
      reached: false,
      lingers: subject.fresh,
    };
    const settled = new Set<string>();
    // The other tests still run, so that the result does not depend on which came first.
    let undecided: Undecided | undefined;
    for (let round = 0; ; round++) {
      const waiting = subject.tests.filter((test) => !settled.has(test) && !unsound.has(test));
      if (waiting.length === 0) break;
      const tests = round === 0 && !subject.wide ? waiting.slice(0, FIRST_BATCH) : waiting;
      const terms = {
        limits: new Map(tests.map((test) => [test, this.controls.limit(test)])),
        explained: this.controls.needsExplaining(tests),
      };
      const collectAll = subject.wide;
      const again = escape.lingers || subject.wide ? undefined : 'reach';
      const result = await this.run(subject, { tests, collectAll, again, patience: subject.patience });
      if (result.invalid)
        return { status: 'unverified', reason: `it cannot be compiled (${result.invalid})` };
      if (result.importing?.blocked) return setAside(result.importing)!;
      if (result.importing?.failure) return this.failedImport(result, { tests, collectAll });

      const failures = result.outcomes.filter(({ failure }) => failure);
      // A failed assertion says more than a crash before it.
      for (const failure of failures.toSorted((a, b) => +this.asserts(b) - +this.asserts(a))) {
        const guilt = failure.blocked ? 'mutant' : await this.blame(subject, result, failure, terms);
        if (guilt === 'mutant' && !setAside(failure)) return this.caught(failure);
        if (guilt === 'mutant') undecided ??= setAside(failure);
        if (guilt !== 'terms') settled.add(failure.asked);
      }
      const isRetried = (test: string): boolean => failures.some(({ asked }) => asked === test);
      const ran =
        failures.length > 0 ? tests.slice(0, tests.indexOf(result.outcomes.at(-1)!.asked) + 1) : tests;
      for (const test of ran) if (!isRetried(test)) settled.add(test);
      for (const { asked, status, reached, spawned } of result.outcomes) {
        if (spawned && !reached) escape.elsewhere.push(asked);
        if (status === 'passed') escape.passed.push(asked);
        if (status === 'passed' && reached) escape.reaching.push(asked);
      }
      escape.reached ||= reachedIn(result);
      // A test that a narrow collection did not find gets its chance with the whole suite.
      const found = new Set(result.outcomes.map(({ asked }) => asked));
      escape.lingers ||= ran.some((test) => !found.has(test));
      escape.lingers ||= result.again.some(({ status, reached }) => status === 'passed' && !reached);
    }

    for (const test of subject.tests.filter((each) => unsound.get(each) === 'dependent')) {
      const company = await this.controls.company(test, subject.fresh);
      if (!company) return { status: 'unverified', reason: `${test} fails in the worker without any mutant` };
      const result = await this.run(subject, company);
      const outcome = result.outcomes.find(({ asked }) => asked === test);
      if (!outcome)
        return { status: 'unverified', reason: `${test} could not be run after the tests it needs` };
      if (outcome.failure && reachedIn(result) && !setAside(outcome)) return this.caught(outcome);
      undecided ??= result.outcomes.filter(({ blocked }) => blocked).map(setAside)[0] ?? setAside(outcome);
      escape.passed.push(test);
      if (outcome.reached) escape.reaching.push(test);
      escape.reached ||= reachedIn(result);
    }
    if (undecided) return undecided;
    if (escape.passed.length === 0 && !subject.wide && subject.tests.some((test) => unsound.has(test))) {
      return { status: 'unverified', reason: 'the only tests that run it are flaky' };
    }
    return { status: 'survived', ...escape };
  }

  /** Whether a later test notices what a survivor left behind in the tests that ran it. */
  async afterwards(subject: Case): Promise<Catch | undefined> {
    const { controls, suite, worker } = this;
    const followed = await withFollowers(subject.tests, suite, await worker.sharing(), controls);
    const tests = followed.filter((test) => controls.unsound.get(test) !== 'flaky');
    if (tests.length === 0) return undefined;
    const failing = async (): Promise<TestOutcome[]> => {
      const result = await this.run(subject, { tests });
      return reachedIn(result) && !result.block ? result.outcomes.filter((each) => each.failure) : [];
    };
    for (const failure of await failing()) {
      const { asked } = failure;
      if (setAside(failure) || (await controls.failures({ tests })).has(asked)) continue;
      if ((await controls.soundness(asked, false)) === 'flaky') continue;
      if ((await failing()).some((each) => each.asked === asked)) return this.caught(failure);
    }
    return undefined;
  }

  /** Runs every test against a mutant, and gives each one that notices it. */
  async poll(subject: Case): Promise<{ finding: Finding; catches: Catch[] }> {
    const { tests, fresh } = subject;
    // This finds those that fail only for want of explanations.
    for (const test of await this.controls.failures({ tests, fresh }))
      if (test) await this.controls.soundness(test, fresh);
    const control = await this.controls.failures({ tests, fresh });
    // This also sets the time limits by what the tests take on their own.
    await this.controls.soundness(tests[0]!, fresh);
    const result = await this.run(subject, { tests });
    const catches: Catch[] = [];
    for (const outcome of reachedIn(result) ? result.outcomes : []) {
      if (!outcome.failure || setAside(outcome) || control.has(outcome.asked)) continue;
      if ((await this.controls.soundness(outcome.asked, fresh)) !== 'flaky')
        catches.push(this.caught(outcome));
    }
    const best = catches.find(({ status }) => status === 'assertion') ?? catches[0];
    if (best) return { finding: best, catches };
    if (result.invalid || result.importing?.failure || result.outcomes.some(({ failure }) => failure)) {
      const finding = await this.decide(subject);
      return { finding, catches: 'killer' in finding ? [finding] : [] };
    }
    const passed = result.outcomes.map(({ asked }) => asked);
    const reaching = result.outcomes.filter(({ reached }) => reached).map(({ asked }) => asked);
    const elsewhere = result.outcomes
      .filter(({ spawned, reached }) => spawned && !reached)
      .map(({ asked }) => asked);
    return {
      finding: {
        status: 'survived',
        passed,
        reaching,
        elsewhere,
        reached: reachedIn(result),
        lingers: false,
      },
      catches,
    };
  }

  /** Whether these tests run the changed code at all. */
  async reaches(subject: Case): Promise<boolean> {
    return reachedIn(await this.run(subject, { tests: subject.tests, patience: 0 }));
  }

  /** Whose doing a failure is. `terms` means that the test lacked time or explanations, and must run again. */
  private async blame(
    subject: Case,
    result: TrialResult,
    { asked: test, failure }: TestOutcome,
    { limits, explained }: Terms,
  ): Promise<'mutant' | 'test' | 'terms'> {
    const { controls } = this;
    const fresh = result.importing !== undefined;
    const outcomes = result.outcomes.slice(
      0,
      result.outcomes.findLastIndex(({ asked }) => asked === test) + 1,
    );
    const tests = [...new Set(outcomes.map(({ asked }) => asked))];
    const reached = reachedIn({ ...result, outcomes });
    const seconds = tests.reduce((sum, each) => sum + this.suite.seconds(each), 0);
    const isAsRun = (): boolean => explained || !controls.needsExplaining(tests);

    // One run of them all can stand for two: of the test alone, and of the mutant with it alone.
    const savesRun =
      !fresh && tests.length > 1 && seconds < FORK_SECONDS && !controls.isExamined(test, fresh);
    if (savesRun && reached && failure!.kind !== 'timeout' && (await controls.areSteady(tests)) && isAsRun())
      return 'mutant';

    if ((await controls.soundness(test, fresh)) !== 'sound') return 'test';
    if (!isAsRun() || (failure!.kind === 'timeout' && controls.limit(test) > 2 * limits.get(test)!))
      return 'terms';
    if (!reached) return 'test';

    // A stall can be the machine's doing, so it must be seen twice.
    const isCertain = failure!.type !== 'Stall';
    if (isCertain && tests.length === 1) return 'mutant';
    // The tests before it may be the cause.
    const passesAfterThem = async (): Promise<boolean> => !(await controls.failures({ tests })).has(test);
    const isCheap = seconds < CHEAP_SECONDS;
    if (isCertain && isCheap && (fresh || failure!.kind === 'timeout') && (await passesAfterThem()))
      return 'mutant';
    const failsIn = async (sequence: string[]): Promise<boolean> => {
      const second = await this.run(subject, { tests: sequence });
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
    // With no broken file, the failure came before any was collected: one control serves all such.
    const files =
      collectAll || isEarly ? [] : [...new Set(tests.map((test) => `${splitTestId(test).path}::`))].sort();
    const control = await this.controls.failures({
      tests: files,
      fresh: true,
      collectAll: collectAll ?? false,
    });
    if (control.has('') || !reached) {
      return {
        status: 'unverified',
        reason: `the project cannot be imported anew (${failure!.type})`,
      };
    }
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

  private caught(outcome: TestOutcome): Catch {
    const { kind, type } = outcome.failure!;
    const status = kind === 'timeout' ? kind : this.asserts(outcome) ? 'assertion' : 'crash';
    return { status, killer: outcome.asked, reason: type };
  }

  private run({ change, fresh }: Case, trial: Omit<Trial, 'changes'>): Promise<TrialResult> {
    const { limit } = this.controls;
    const explain = this.controls.needsExplaining(trial.tests);
    return this.worker.run({ changes: [change], fresh, limit, explain, ...trial }, this.signal);
  }
}
