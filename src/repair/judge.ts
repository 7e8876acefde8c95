import type { Attribution } from '../attribution/attribution.ts';
import { changeOf, type TrialResult } from '../verify/trial.ts';
import type { Worker } from '../verify/worker.ts';
import { applied, type Edit } from './edits.ts';

/** A patched test may take this many times its usual time, and this many seconds more, before it counts as hanging. */
const SLOWER = 5;
const SLACK_SECONDS = 0.4;
/** A failing test may have stopped early, so its time says little. */
const FAILING_SECONDS = 1.5;

/** Runs tests against edits, in memory. */
export class Judge {
  constructor(
    private readonly worker: Worker,
    private readonly attribution: Attribution,
    /** Of every test that passes today. */
    private readonly passingSeconds: ReadonlyMap<string, number>,
    private readonly signal: AbortSignal | undefined,
  ) {}

  get lanes(): number {
    return this.worker.lanes;
  }

  /** Which of the tests pass. With `stopEarly`, none after the first that does not. */
  async passing(edits: readonly Edit[], tests: readonly string[], stopEarly = false): Promise<string[]> {
    const { outcomes } = await this.run(edits, tests, { patience: stopEarly ? 0 : undefined });
    const bad = new Set(outcomes.filter(({ status }) => status !== 'passed').map(({ asked }) => asked));
    return [...new Set(outcomes.map(({ asked }) => asked))].filter((id) => !bad.has(id));
  }

  /** The first of `tests` that passes today and no longer does, or what went wrong in its place. */
  async broken(edits: readonly Edit[], tests: readonly string[], fresh = false): Promise<string | undefined> {
    for (let rest = tests; rest.length > 0;) {
      const { invalid, importing, outcomes } = await this.run(edits, rest, { patience: 0, fresh });
      if (invalid !== undefined || importing?.status === 'failed') return 'importing the project';
      const bad = outcomes.find(({ status }) => status !== 'passed');
      if (!bad) return undefined;
      // One that fails here without the edits too, as an order-dependent test may, says nothing of them.
      const upToIt = rest.slice(0, rest.indexOf(bad.asked) + 1);
      if (
        (await this.passing([], [bad.asked])).length > 0 &&
        (await this.passing(edits, [bad.asked])).length === 0
      )
        return bad.id;
      if ((await this.passing([], upToIt)).includes(bad.asked)) return bad.id;
      this.unjudged.add(bad.asked);
      rest = rest.slice(upToIt.length);
    }
    return undefined;
  }

  /** Tests that passed in the last run, and do not pass here even without a patch. */
  readonly unjudged = new Set<string>();

  /** Passing tests that run the edited functions, those on the edited lines first. */
  near(edits: readonly Edit[]): string[] {
    const tests = edits.flatMap(({ source, line }) => {
      const around = source.structure.definitions.findLast(
        (each) => each.kind !== 'class' && each.firstLine <= line && line <= each.lastLine,
      );
      const ranges = [[line, line], around ? [around.firstLine, around.lastLine] : [1, Infinity]] as const;
      return ranges.flatMap(([first, last]) => this.attribution.testsCovering(source.path, first, last));
    });
    return [...new Set(tests.map(({ id }) => id))].filter(
      (id) => this.passingSeconds.has(id) && !this.unjudged.has(id),
    );
  }

  private run(
    edits: readonly Edit[],
    tests: readonly string[],
    { patience, fresh }: { patience?: number; fresh?: boolean },
  ): Promise<TrialResult> {
    const changes = [...applied(edits)].map(([source, text]) => changeOf(source.path, source.text, text));
    const limit = (test: string) => {
      const usual = this.passingSeconds.get(test);
      return usual === undefined ? FAILING_SECONDS : SLACK_SECONDS + SLOWER * usual;
    };
    return this.worker.run(
      { changes, tests, patience, limit, fresh: fresh || edits.some((edit) => this.runsAtImport(edit)) },
      this.signal,
    );
  }

  private runsAtImport({ source, line }: Edit): boolean {
    const file = this.attribution.file(source.path);
    const around = source.structure.definitions.findLast(
      (each) => each.firstLine <= line && line <= each.lastLine,
    );
    return !file || file.ranOutside(file.regions.get(around?.name ?? '') ?? file.regionOfLines(line, line));
  }
}
