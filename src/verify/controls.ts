import { fileOf } from '../history/run.ts';
import type { Trial, TrialResult } from './trial.ts';
import type { Worker } from './worker.ts';

/** The tests of one pytest root that passed, and were never seen to be flaky. */
export interface Suite {
  /** In the order in which pytest runs them. */
  readonly tests: readonly string[];
  seconds(test: string): number;
}

/** `dependent`: it passed in the suite, and fails on its own. */
export type Soundness = 'sound' | 'flaky' | 'dependent';

type Setting = Pick<Trial, 'tests' | 'fresh' | 'collectAll'>;

/** A mutant may take this long, and this many times its test's usual time. */
const LIMIT_SECONDS = 0.5;
const LIMIT_FACTOR = 8;
/** New processes in which a test must pass, once it has failed on a second run in one process. */
const DOUBTED_RUNS = 8;

const hasFailed = ({ importing, outcomes }: TrialResult): boolean =>
  [importing, ...outcomes].some((outcome) => outcome?.failure);

/** Runs of unmutated code, which say whether a failure is a mutant's doing. Each is made once. */
export class Controls {
  /** What is known so far of the tests that are not sound. */
  readonly unsound = new Map<string, Soundness>();
  private readonly answers = new Map<string, Promise<unknown>>();
  private readonly alone = new Map<string, number>();
  private overhead = 0;

  constructor(
    private readonly worker: Worker,
    private readonly suite: Suite,
    private readonly signal: AbortSignal,
  ) {}

  /** Seconds of processor time. On its own a test also pays for the imports and fixtures that it shares. */
  readonly limit = (test: string): number =>
    LIMIT_SECONDS +
    2 * this.overhead +
    LIMIT_FACTOR * Math.max(this.suite.seconds(test), this.alone.get(test) ?? 0);

  soundness(test: string, fresh: boolean): Promise<Soundness> {
    return this.once(`alone ${fresh} ${test}`, async () => {
      const soundness = await this.examine(test, fresh);
      if (soundness !== 'sound') this.unsound.set(test, soundness);
      return soundness;
    });
  }

  /** The tests that fail when these run in this order. An empty id stands for the import. */
  failures(setting: Setting): Promise<Set<string>> {
    return this.once(`together ${JSON.stringify(setting)}`, async () => {
      const { importing, outcomes } = await this.run(setting);
      return new Set(
        [importing, ...outcomes].flatMap((outcome) => (outcome?.failure ? [outcome.asked] : [])),
      );
    });
  }

  /** Where a dependent test passes: after the earlier tests of its file, or else of the whole suite. */
  async company(test: string, fresh: boolean): Promise<Setting | undefined> {
    const earlier = this.suite.tests.slice(0, this.suite.tests.indexOf(test) + 1);
    const neighbours = earlier.filter((other) => fileOf(other) === fileOf(test));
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

  private async examine(test: string, fresh: boolean): Promise<Soundness> {
    const setting = { tests: [test], fresh };
    const first = await this.run({ ...setting, again: 'steady' });
    const seconds = Math.max(0, ...first.outcomes.map((outcome) => outcome.seconds));
    const failed = hasFailed(first);
    if (!failed) {
      this.alone.set(test, seconds);
      const extra = seconds - LIMIT_FACTOR * this.suite.seconds(test);
      if (extra > LIMIT_SECONDS / 2) this.overhead = Math.max(this.overhead, extra);
      if (first.again.every(({ failure }) => !failure)) return 'sound';
    }
    // Failing a second run in one process is not yet flaky: the test may have left something behind.
    const runs = seconds > 0.5 ? 2 : DOUBTED_RUNS;
    for (let run = 0; run < runs; run++) if (hasFailed(await this.run(setting)) !== failed) return 'flaky';
    return failed ? 'dependent' : 'sound';
  }

  private run(trial: Omit<Trial, 'changes'>): Promise<TrialResult> {
    const limit = (test: string): number => 60 + this.limit(test);
    return this.worker.run({ ...trial, changes: [], limit }, this.signal);
  }

  once<T>(key: string, find: () => Promise<T>): Promise<T> {
    if (!this.answers.has(key)) this.answers.set(key, find());
    return this.answers.get(key) as Promise<T>;
  }
}
