import { controlOf } from './permissions.ts';
import type { Trial, TrialResult } from './trial.ts';

type Run = (trial: Trial) => Promise<TrialResult>;

const passedIn = ({ outcomes }: TrialResult): Set<string> =>
  new Set(outcomes.flatMap(({ asked, failure }) => (failure ? [] : [asked])));

/**
 * Runs the trials whose tests use a server, such as a database, where nothing can be put back. Unchanged code
 * follows each, so that the tests' own clean-up runs. A failure counts only straight after the same test
 * has passed unchanged.
 */
export class ServerTurns {
  private last: Promise<unknown> = Promise.resolve();
  private justPassed = new Set<string>();

  run(trial: Trial, run: Run): Promise<TrialResult> {
    const turn = this.last.then(() => this.take(trial, run));
    this.last = turn.catch(() => (this.justPassed = new Set()));
    return turn;
  }

  private async take(trial: Trial, run: Run): Promise<TrialResult> {
    const unchanged = async (each: Trial): Promise<TrialResult> => {
      const result = await run(each);
      this.justPassed = passedIn(result);
      return result;
    };
    if (trial.changes.length === 0) return unchanged(trial);

    let before = this.justPassed;
    let result = await run(trial);
    if (result.invalid !== undefined) return result;
    const control = controlOf(trial, result);
    const cleanUp = async (): Promise<void> => {
      // A test that fails on what was left may remove it as it ends.
      if ((await unchanged(control)).outcomes.some(({ failure }) => failure)) await unchanged(control);
    };
    await cleanUp();
    const failed = result.outcomes.filter(({ failure, blocked }) => failure && !blocked);
    if (failed.some(({ asked }) => !before.has(asked) && this.justPassed.has(asked))) {
      before = this.justPassed;
      result = await run(trial);
      await cleanUp();
    }
    const outcomes = result.outcomes.map((outcome) =>
      outcome.failure && !before.has(outcome.asked) ? { ...outcome, doubtful: true as const } : outcome,
    );
    return { ...result, outcomes };
  }
}
