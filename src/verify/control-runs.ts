import { splitTestId } from '../attribution/test-ids.ts';
import { getOrMake } from '../grouped.ts';
import type { Trial, TrialResult } from '../mutants/trial.ts';
import type { Worker } from '../mutants/worker.ts';

/** The tests of one pytest root that passed, and were never seen to be flaky. */
export interface Suite {
  /** In the order in which pytest runs them. */
  readonly tests: readonly string[];
  seconds(test: string): number;
}

/** How a test behaves on unchanged code. `dependent`: it passed in the suite, and fails on its own. */
export type Reliability = 'reliable' | 'flaky' | 'dependent';

type Setting = Pick<Trial, 'tests' | 'fresh' | 'collectAll'>;

/** A mutant may take this long, and this many times its test's usual time. */
const LIMIT_SECONDS = 0.5;
const LIMIT_FACTOR = 8;
/** New processes in which a test must pass, once it has failed on a second run in one process. */
const DOUBTED_RUNS = 8;

const hasFailed = ({ importing, outcomes }: TrialResult): boolean =>
  [importing, ...outcomes].some((outcome) => outcome?.failure);

/** Runs of unmutated code, which say whether a failure is a mutant's doing. Each is made once. */
export class ControlRuns {
  /** The tests that were found to be flaky or order-dependent. */
  readonly unreliable = new Map<string, Reliability>();
  private readonly answers = new Map<string, Promise<unknown>>();
  private readonly alone = new Map<string, number>();
  /** Tests that check pytest's explanation of a failed comparison. Other trials skip it, to save time. */
  private readonly explained = new Set<string>();
  private overhead = 0;

  constructor(
    private readonly worker: Worker,
    private readonly suite: Suite,
    private readonly signal: AbortSignal,
  ) {}

  /** Seconds of processor time. It allows for shared imports and fixtures, which a lone test must set up. */
  readonly limit = (test: string): number =>
    LIMIT_SECONDS +
    2 * this.overhead +
    LIMIT_FACTOR * Math.max(this.suite.seconds(test), this.alone.get(test) ?? 0);

  needsExplaining(tests: readonly string[]): boolean {
    return this.explained.size > 0 && tests.some((test) => this.explained.has(test));
  }

  isExamined(test: string, fresh: boolean): boolean {
    return this.answers.has(`alone ${fresh} ${test}`);
  }

  /** Whether these pass in this order, and the last of them again and again. */
  areSteady(tests: readonly string[]): Promise<boolean> {
    return this.once(`steady ${JSON.stringify(tests)}`, async () => {
      const result = await this.run({ tests, again: 'steady' });
      return !hasFailed(result) && result.again.length > 0 && result.again.every(({ failure }) => !failure);
    });
  }

  reliability(test: string, fresh: boolean): Promise<Reliability> {
    return this.once(`alone ${fresh} ${test}`, async () => {
      const reliability = await this.examine(test, fresh);
      if (reliability !== 'reliable') this.unreliable.set(test, reliability);
      return reliability;
    });
  }

  /** The tests that fail when these run in this order. An empty id stands for the import. */
  failures(setting: Setting): Promise<Set<string>> {
    return this.once(
      `together ${this.needsExplaining(setting.tests)} ${JSON.stringify(setting)}`,
      async () => {
        const { importing, outcomes } = await this.run(setting);
        return new Set(
          [importing, ...outcomes].flatMap((outcome) => (outcome?.failure ? [outcome.asked] : [])),
        );
      },
    );
  }

  /**
   * Finds a run in which an order-dependent test passes: after the earlier tests of its file, or else of the
   * whole suite.
   */
  async runThatPasses(test: string, fresh: boolean): Promise<Setting | undefined> {
    const earlier = this.suite.tests.slice(0, this.suite.tests.indexOf(test) + 1);
    const neighbours = earlier.filter((other) => splitTestId(other).path === splitTestId(test).path);
    for (const setting of [
      { tests: [test], fresh: true, collectAll: true },
      { tests: neighbours, fresh },
      { tests: earlier, fresh: true, collectAll: true },
    ]) {
      const failures = await this.failures(setting);
      if (!failures.has(test) && !failures.has('')) return setting;
    }
    return undefined;
  }

  private async examine(test: string, fresh: boolean): Promise<Reliability> {
    const setting = { tests: [test], fresh };
    const first = await this.run({ ...setting, again: 'steady' });
    // A plugin may rename tests, and then collecting one file or name does not find this one.
    if (first.outcomes.length === 0 && !hasFailed(first)) return 'dependent';
    const seconds = Math.max(0, ...first.outcomes.map((outcome) => outcome.seconds));
    const failed = hasFailed(first);
    const runs = seconds > 0.5 ? 2 : DOUBTED_RUNS;
    if (!failed) {
      this.alone.set(test, seconds);
      const extra = seconds - LIMIT_FACTOR * this.suite.seconds(test);
      if (extra > LIMIT_SECONDS / 2) this.overhead = Math.max(this.overhead, extra);
      if (first.again.every(({ failure }) => !failure)) return 'reliable';
    }
    if (failed && !this.explained.has(test) && !hasFailed(await this.run({ ...setting, explain: true }))) {
      // That pass may be chance. Check that it always fails without explanations, and always passes with them.
      if (await this.keeps(true, setting, runs)) {
        this.explained.add(test);
        return (await this.keeps(false, setting, runs)) ? this.examine(test, fresh) : 'flaky';
      }
      return 'flaky';
    }
    // Failing a second run in one process is not yet flaky: the test may have left something behind.
    if (!(await this.keeps(failed, setting, runs))) return 'flaky';
    return failed ? 'dependent' : 'reliable';
  }

  /** Whether it fails, or passes, in each of so many new processes. */
  private async keeps(failing: boolean, setting: Setting, runs: number): Promise<boolean> {
    for (let run = 0; run < runs; run++) if (hasFailed(await this.run(setting)) !== failing) return false;
    return true;
  }

  private run(trial: Omit<Trial, 'changes'>): Promise<TrialResult> {
    const limit = (test: string): number => 60 + this.limit(test);
    const explain = this.needsExplaining(trial.tests);
    return this.worker.run({ explain, ...trial, changes: [], limit }, this.signal);
  }

  once<T>(key: string, find: () => Promise<T>): Promise<T> {
    return getOrMake(this.answers, key, find) as Promise<T>;
  }
}
