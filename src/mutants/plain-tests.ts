import type { TestOutcome, Trial, TrialResult } from './trial.ts';

type Run = (trial: Trial) => Promise<TrialResult>;

/** Each comparison costs a whole set-up. After this many tests failed alike both ways, no more are made. */
const MOST_AGREEMENTS = 3;

/**
 * The tests that need their session set up as pytest does it. Sharing a set-up is checked by its result: a
 * failure stands only if the test can pass that way, or fails alike the plain way.
 */
export class PlainTests {
  private readonly needPlain = new Set<string>();
  private readonly checks = new Map<string, Promise<unknown>>();
  private agreements = 0;

  includeAny(tests: readonly string[]): boolean {
    return this.needPlain.size > 0 && tests.some((test) => this.needPlain.has(test));
  }

  /** Takes in the result of a trial that shared a set-up. `shared` and `plain` run a trial each way. */
  async check(trial: Trial, { outcomes }: TrialResult, shared: Run, plain: Run): Promise<void> {
    const failed = new Set(outcomes.flatMap(({ asked, failure }) => (failure ? [asked] : [])));
    for (const { asked } of outcomes) if (!failed.has(asked)) this.checks.set(asked, Promise.resolve());
    // A traced test that had to be stopped would hang twice more.
    const hangs =
      trial.trace && outcomes.some(({ failure }) => /Stopped|Timeout|Stall|Exit/.test(failure?.type ?? ''));
    for (const test of trial.hasControls || hangs ? [] : failed) {
      if (!this.checks.has(test)) this.checks.set(test, this.compare(trial, test, shared, plain));
      await this.checks.get(test)!.catch((error: unknown) => {
        this.checks.delete(test);
        throw error;
      });
    }
  }

  private async compare({ fresh, explain, limit }: Trial, test: string, shared: Run, plain: Run) {
    const alone = { changes: [], tests: [test], fresh, explain, limit };
    const failureOf = async (run: Run): Promise<TestOutcome['failure']> =>
      (await run(alone)).outcomes.find(({ failure }) => failure)?.failure;
    const failure = await failureOf(shared);
    if (!failure || this.agreements >= MOST_AGREEMENTS) return;
    const usual = await failureOf(plain);
    if (usual?.type === failure.type && usual.frame?.line === failure.frame?.line) this.agreements++;
    else this.needPlain.add(test);
  }
}
