import type { Attribution } from '../attribution/attribution.ts';
import { definitionsAround } from '../python/definitions.ts';
import type { Definition } from '../python/structure-types.ts';
import { changeOf, PROBE, type TestOutcome, type TrialResult } from '../mutants/trial.ts';
import type { Worker } from '../mutants/worker.ts';
import { applied, type Edit, type Patch } from './edits.ts';

export interface JudgeOptions {
  readonly worker: Worker;
  readonly attribution: Attribution;
  /** Seconds of processor time after which a test counts as hanging. */
  readonly limit: (test: string) => number;
  /** The tests that pass today. */
  readonly passing: ReadonlySet<string>;
  /** Import the project anew for every trial, as when it does not import today. */
  readonly fresh: boolean;
  readonly signal: AbortSignal;
}

/** Runs tests against patches, in memory. */
export class PatchTester {
  /** Tests that did not fail in the last run, and fail here even without a patch. */
  readonly failingUnpatched = new Set<string>();

  constructor(private readonly settings: JudgeOptions) {}

  get lanes(): number {
    return this.settings.worker.lanes;
  }

  /** A tester that differs in some settings. */
  with(changed: Partial<JudgeOptions>): PatchTester {
    return new PatchTester({ ...this.settings, ...changed });
  }

  /** Which of the tests, or files of tests, pass. With `stopEarly`, none after the first that does not. */
  async passing(patch: Patch, tests: readonly string[], stopEarly = false): Promise<string[]> {
    if (tests.length === 0) return [];
    const { outcomes } = await this.run(patch, tests, { patience: stopEarly ? 0 : undefined });
    const askedWith = (wanted: TestOutcome['status']) =>
      new Set(outcomes.flatMap(({ asked, status }) => (status === wanted ? asked : [])));
    const failed = askedWith('failed');
    return [...askedWith('passed')].filter((id) => !failed.has(id));
  }

  /** The outcomes, with `reached` true for each test that may have run a patched function. */
  async probe(patch: Patch, tests: readonly string[]): Promise<readonly TestOutcome[]> {
    if (tests.length === 0) return [];
    const probes = [...new Map(patch.map((edit) => [functionAround(edit), probeFor(edit)])).values()];
    if (probes.every((probe) => probe !== undefined)) {
      const { invalid, importing, outcomes } = await this.run([...patch, ...probes], tests, {});
      if (invalid === undefined && !importing?.reached) return outcomes;
    }
    return (await this.run(patch, tests, {})).outcomes.map((outcome) => ({ ...outcome, reached: true }));
  }

  /** The first of `tests` that the patch makes fail, or what went wrong in its place. */
  async broken(patch: Patch, tests: readonly string[], fresh = false): Promise<string | undefined> {
    for (let rest = tests; rest.length > 0;) {
      const { invalid, importing, outcomes } = await this.run(patch, rest, { patience: 0, fresh });
      if (invalid !== undefined || importing?.status === 'failed') return 'importing the project';
      const bad = outcomes.find((outcome) => this.isBad(outcome));
      if (!bad) return undefined;
      // One that fails here without the patch too, as an order-dependent test may, says nothing of it.
      const upToIt = rest.slice(0, rest.indexOf(bad.asked) + 1);
      const holds = async (edits: Patch, some: readonly string[]): Promise<boolean> => {
        const last = (await this.run(edits, some, {})).outcomes.findLast(({ id }) => id === bad.id);
        return last !== undefined && !this.isBad(last);
      };
      if ((await holds([], [bad.asked])) && !(await holds(patch, [bad.asked]))) return bad.id;
      if (await holds([], upToIt)) return bad.id;
      this.failingUnpatched.add(bad.asked);
      rest = rest.slice(upToIt.length);
    }
    return undefined;
  }

  /** Recorded tests that run the patched functions, those on the patched lines first. */
  covering(patch: Patch): string[] {
    const tests = patch.flatMap((edit) => {
      const [{ source, line }, around] = [edit, functionAround(edit)];
      const ranges = [[line, line], around ? [around.firstLine, around.lastLine] : [1, Infinity]] as const;
      return ranges.flatMap(([first, last]) =>
        this.settings.attribution.testsCovering(source.path, first, last),
      );
    });
    return [...new Set(tests.map(({ id }) => id))];
  }

  /** Those of `covering` that pass today. */
  near(patch: Patch): string[] {
    return this.covering(patch).filter(
      (id) => this.settings.passing.has(id) && !this.failingUnpatched.has(id),
    );
  }

  private isBad({ asked, status }: TestOutcome): boolean {
    return status === 'failed' || (status === 'skipped' && this.settings.passing.has(asked));
  }

  private run(
    patch: Patch,
    tests: readonly string[],
    options: { patience?: number; fresh?: boolean },
  ): Promise<TrialResult> {
    const { worker, limit, signal } = this.settings;
    const changes = [...applied(patch)].map(([source, text]) => changeOf(source.path, source.text, text));
    const fresh =
      this.settings.fresh || options.fresh === true || patch.some((edit) => this.runsAtImport(edit));
    return worker.run({ changes, tests, patience: options.patience, limit, fresh }, signal);
  }

  private runsAtImport({ source, line }: Edit): boolean {
    const file = this.settings.attribution.file(source.path);
    const around = definitionsAround(source.structure, line).at(-1);
    return !file || file.ranOutside(file.regions.get(around?.name ?? '') ?? file.regionOfLines(line, line));
  }
}

function functionAround({ source, line }: Edit): Definition | undefined {
  return definitionsAround(source.structure, line).findLast(({ kind }) => kind !== 'class');
}

/** Puts the probe at the start of the function that holds the edit. Undefined for an edit outside a body. */
function probeFor(edit: Edit): Edit | undefined {
  const around = functionAround(edit);
  if (!around || around.bodyLine === around.line || edit.line < around.bodyLine) return undefined;
  const lines = edit.source.text.split('\n', around.bodyLine);
  const indent = /^[ \t]*/.exec(lines.pop()!)![0];
  const start = lines.join('\n').length + 1;
  return { ...edit, start, end: start, text: `${indent}${PROBE}\n` };
}
