import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import { getOrMake, grouped } from '../../grouped.ts';
import { mutatedLines, type Mutant } from '../../mutants/mutants.ts';
import type { Trial, TrialResult } from '../../mutants/trial.ts';
import type { Worker } from '../../mutants/worker.ts';
import type { FunctionToVerify, VerdictInputs } from '../../verdicts/subject.ts';
import type { WhyNoAssertion } from '../../verdicts/verdict.ts';
import { probed } from '../mutant-verifier.ts';
import { candidatesOf, common, differs, type Candidate } from './candidates.ts';
import type { Answer, Edit, Observation, Request } from './protocol.ts';

/** Test functions are observed in batches of these sizes, until one gives an assertion. */
const BATCHES = [3, 12, 25];
const MOST_CASES = 24;
/** How many candidates of one test function, and of one batch, are tried. */
const MOST_TRIED = { ofTest: 2, ofBatch: 6 };
/** Of the tests that run before and after an assertion, to show that their order does not matter. */
const NEIGHBOURS = { most: 60, seconds: 0.3 };
/** Observing slows a test down. */
const LIMIT = { least: 5, timesUsual: 20 };

type Mutation = Pick<Trial, 'changes' | 'fresh'>;
const UNCHANGED: Mutation = { changes: [] };

/** Looks for a line that makes one of a survivor's tests catch it, under one pytest root. */
export class AssertionSearch {
  private readonly seconds: ReadonlyMap<string, number>;
  /** By the function's own name, so that a class's heirs are included. */
  private readonly namesakes: ReadonlyMap<string, readonly string[]>;
  private readonly originals = new Map<string, Promise<Observation | undefined>>();
  private readonly passing = new Map<string, Promise<boolean>>();

  constructor(
    private readonly worker: Worker,
    private readonly inputs: VerdictInputs,
    isOfRoot: (test: string) => boolean,
    private readonly signal: AbortSignal,
  ) {
    const all = [...inputs.usable].map(
      ([index, { seconds }]) => [inputs.attribution.tests[index]!, seconds] as const,
    );
    this.seconds = new Map(all.filter(([test]) => isOfRoot(test)));
    this.namesakes = grouped([...this.seconds.keys()], (test) => [ownName(test)]);
  }

  /** `best` are the tests to try first. */
  async find(
    subject: FunctionToVerify,
    mutant: Mutant,
    best: readonly string[],
  ): Promise<Candidate | WhyNoAssertion> {
    const { usable, atImport } = subject.coverageOf(mutant);
    const covering = [
      ...new Set([...best, ...usable.map((index) => this.inputs.attribution.tests[index]!)]),
    ].filter((test) => this.seconds.has(test));
    const waiting = [...grouped(covering, (test) => [withoutParameters(test)]).values()].map((cases) =>
      this.casesLike(cases),
    );
    const change = probed(subject, mutant);
    const mutation = { changes: [change], fresh: atImport };
    // Swapping code in leaves traces of its own, as in `sys.meta_path`, which a line must not mistake for the mutant.
    const { source } = subject.file;
    const text = mutatedLines(
      source,
      { ...mutant, line: change.firstLine },
      source.text.slice(mutant.start, mutant.end),
    );
    const control = { ...mutation, changes: [{ ...change, text }] };
    const seen = { any: false, difference: false, candidate: false };
    for (const size of BATCHES) {
      const batch = waiting.splice(0, size);
      if (batch.length === 0) break;
      const [originals, mutated] = await Promise.all([
        this.original(batch),
        this.observe(batch.flat(), mutation),
      ]);
      const candidates = originals.flatMap((original) => {
        const other = mutated.find(({ tests }) => tests.includes(original.tests[0]!));
        if (!other) return [];
        seen.any = true;
        seen.difference ||= differs(original, other);
        return candidatesOf(original, other, subject.path).slice(0, MOST_TRIED.ofTest);
      });
      for (const candidate of candidates.sort((a, b) => a.rank - b.rank).slice(0, MOST_TRIED.ofBatch)) {
        seen.candidate = true;
        if ((await this.catches(candidate, mutation)) && (await this.passes(candidate, control)))
          return candidate;
      }
    }
    if (!seen.any) return 'unobserved';
    return seen.candidate || seen.difference ? 'unstable' : 'same';
  }

  /** The given cases of a test function, and then its others, since the assertion must hold for them too. */
  private casesLike(cases: readonly string[]): string[] {
    const family = withoutParameters(cases[0]!);
    const all = this.namesakes.get(ownName(family))!.filter((test) => withoutParameters(test) === family);
    return all.length <= MOST_CASES ? all : [...new Set([...cases, ...all])].slice(0, MOST_CASES);
  }

  private async original(batch: readonly (readonly string[])[]): Promise<Observation[]> {
    const tests = batch.filter((cases) => !this.originals.has(cases.join())).flat();
    // The second run shows which values vary by themselves.
    const runs =
      tests.length > 0
        ? Promise.all([this.observe(tests, UNCHANGED), this.observe(tests, UNCHANGED)])
        : undefined;
    const found = batch.map((cases) =>
      getOrMake(this.originals, cases.join(), async () => {
        const [one, other] = (await runs!).map((run) => run.find(({ tests }) => tests.includes(cases[0]!)));
        return one && other && common(one, other);
      }),
    );
    return (await Promise.all(found)).filter((each) => each !== undefined);
  }

  /** A function is left out if one of its cases fails. */
  async observe(
    tests: readonly string[],
    mutation: Mutation = UNCHANGED,
    worker = this.worker,
  ): Promise<Observation[]> {
    const { outcomes, assertions } = await this.run(tests, mutation, null, {}, worker);
    const failed = new Set(outcomes.flatMap(({ id, failure }) => (failure ? [id] : [])));
    return ((assertions as Answer | undefined)?.observations ?? []).filter(
      (each) => !each.tests.some((test) => failed.has(test)),
    );
  }

  private async catches({ edit, tests }: Candidate, mutation: Mutation): Promise<boolean> {
    const { outcomes } = await this.run(tests, mutation, edit, { patience: 0 });
    const { failure, blocked } = outcomes.at(-1) ?? {};
    const { path, line } = failure?.frame ?? {};
    // A `with` line fails at its first line or at the last of its block, by Python's version.
    const isThere = edit.replaces ? line! >= edit.line : line === edit.line + 1;
    return !blocked && failure?.kind === 'assertion' && path === edit.path && isThere;
  }

  /** In every case of the test, alone and repeatedly, and also between the other tests of its file. */
  private passes({ edit, tests }: Candidate, control: Mutation): Promise<boolean> {
    return getOrMake(
      this.passing,
      JSON.stringify([edit, control.fresh, control.changes[0]!.path]),
      async () => {
        const file = splitTestId(tests[0]!).path;
        const cases = this.namesakes.get(ownName(tests[0]!))!;
        let left = NEIGHBOURS.seconds;
        const others = [...this.seconds]
          .filter(
            ([test, seconds]) =>
              splitTestId(test).path === file && !cases.includes(test) && (left -= seconds) > 0,
          )
          .slice(0, NEIGHBOURS.most)
          .map(([test]) => test);
        for (const [order, code] of [
          [[...cases, ...others], UNCHANGED],
          [[...others, ...cases], control],
        ] as const) {
          const { outcomes, again, assertions } = await this.run(order, code, edit, {
            patience: 0,
            again: 'steady',
          });
          if (
            !(assertions as Answer | undefined)?.isEdited ||
            [...outcomes, ...again].some(({ failure }) => failure)
          )
            return false;
        }
        return true;
      },
    );
  }

  private run(
    tests: readonly string[],
    mutation: Mutation,
    edit: Edit | null,
    more: Partial<Trial>,
    worker = this.worker,
  ): Promise<TrialResult> {
    const limit = (test: string): number => LIMIT.least + LIMIT.timesUsual * (this.seconds.get(test) ?? 0);
    // A failure here is expected, or only loses a candidate, so it needs no control run.
    return worker.run(
      { ...mutation, ...more, tests, limit, hasControls: true, assertions: { edit } satisfies Request },
      this.signal,
    );
  }
}

const ownName = (test: string): string => withoutParameters(test).split('::').at(-1)!;
