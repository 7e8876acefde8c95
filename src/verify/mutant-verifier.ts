import { testOf } from '../attribution/recording.ts';
import { splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { getOrMake } from '../grouped.ts';
import {
  FIRST_BATCH,
  isUndecided,
  type MutantToTry,
  type Caught,
  type Survived,
  type Finding,
} from './kill-checker.ts';
import type { Result } from '../verdicts/verdict-store.ts';
import { mutatedLines, type Mutant } from '../mutants/mutants.ts';
import type { KillCheckers } from './mutation-run.ts';
import { byFile, TestOrder } from './test-order.ts';
import type { VerdictInputs, FunctionToVerify } from '../verdicts/subject.ts';
import { PROBE, type Change } from '../mutants/trial.ts';
import type { Kill } from '../verdicts/verdict.ts';

type Decision = Omit<Result, 'path' | 'name' | 'time' | 'mutant' | 'basis'>;

/** Finishes deciding a mutant by running the whole suite. That is slow, so it is done last. */
export type DeferredSuiteRun = () => Promise<Result>;

const TESTS_KEPT = 3;
/** How many tests an import-time mutant is tried against before the whole suite. */
const FRESH_TESTS = 100;
const PATIENCE = 2;
/** A longer suite is not run whole for the guard of a view, when the tests that use the view are known. */
const QUICK_SUITE_SECONDS = 2;

/** Chooses the tests for a mutant, has them run, and makes the result to store. */
export class MutantVerifier {
  private readonly indexOf: ReadonlyMap<string, number>;
  private readonly orders = new Map<FunctionToVerify, TestOrder>();
  /** Functions in which an assertion has caught something. */
  private readonly asserted = new Set<FunctionToVerify>();
  /** Tests that have caught a mutant, without and with a new import. Their control runs are already done. */
  private readonly proven = [new Set<string>(), new Set<string>()];
  private readonly suite: readonly string[];
  private readonly suiteSeconds: number;

  constructor(
    private readonly verdictInputs: VerdictInputs,
    private readonly checkers: KillCheckers,
  ) {
    const { tests } = verdictInputs.attribution;
    this.indexOf = new Map(tests.map((id, index) => [id, index]));
    this.suite = [...verdictInputs.usable.keys()].map((index) => tests[index]!);
    this.suiteSeconds = [...verdictInputs.usable.values()].reduce((sum, { seconds }) => sum + seconds, 0);
  }

  async examine(subject: FunctionToVerify, mutant: Mutant): Promise<Result | DeferredSuiteRun> {
    const { atImport, refused = [], areAll } = subject.coverageOf(mutant);
    const ordered = this.orderOf(subject).testsFor(mutant, this.proven[Number(atImport)]!);
    const isRefused = (test: string): number => Number(refused.includes(this.indexOf.get(test)!));
    const covering = refused.length > 0 ? ordered.toSorted((a, b) => isRefused(b) - isRefused(a)) : ordered;
    const base = {
      change: probed(subject, mutant),
      fresh: atImport,
      wide: false,
      patience: this.asserted.has(subject) ? 0 : PATIENCE,
    };
    if (this.verdictInputs.only)
      return this.askEveryTest(subject, mutant, { ...base, tests: byFile(covering) });

    // Import-time mutants must collect tests again, which is slow. Try the likeliest test file first.
    const leading = covering.length > 0 ? covering : this.neighbours(subject);
    const likeliest = leading
      .filter((test) => splitTestId(test).path === splitTestId(leading[0]!).path)
      .slice(0, FIRST_BATCH);
    const first = atImport ? [...new Set([...likeliest, ...leading.slice(0, FRESH_TESTS)])] : covering;
    const finding = await this.decide({ ...base, tests: first });
    if (finding.status !== 'survived') return this.close(subject, mutant, finding);
    if (
      !finding.isCached &&
      !finding.reached &&
      (await this.isSkippedPartOfLine(subject, mutant, base, covering))
    ) {
      return this.result(subject, mutant, { status: 'uncovered' });
    }
    const isSettled = finding.reached || finding.elsewhere.length > 0;
    if (!finding.isCached && isSettled) {
      for (const [checker, tests] of finding.reached ? await this.checkers.byRoot(covering) : []) {
        const caught = await checker.afterwards({ ...base, tests });
        if (caught) return this.result(subject, mutant, { ...caught, wide: true });
      }
      return this.close(subject, mutant, finding, covering);
    }

    if (areAll && finding.reached && this.suiteSeconds > QUICK_SUITE_SECONDS) {
      const whole =
        first.length < covering.length ? await this.decide({ ...base, tests: covering }) : finding;
      return this.close(subject, mutant, whole, covering);
    }

    // Any test may see a cached or import-time result, and some code runs only after other tests.
    return async () => {
      const roots = new Set([subject.path, ...covering].map((each) => this.checkers.rootOf(each)));
      const suite = this.suite.filter((test) => roots.has(this.checkers.rootOf(test)));
      const tests = finding.isCached ? byFile(suite, leading) : suite;
      const wide = await this.decide({ ...base, tests, wide: true, fresh: atImport || !finding.isCached });
      if (
        wide.status === 'survived' &&
        !wide.reached &&
        (await this.isSkippedPartOfLine(subject, mutant, base, leading))
      ) {
        return this.result(subject, mutant, { status: 'uncovered', wide: true });
      }
      return this.close(subject, mutant, wide, covering, true);
    };
  }

  private async decide(subject: MutantToTry): Promise<Finding> {
    const survivals: Survived[] = [];
    let doubt: Finding | undefined;
    for (const [checker, tests] of await this.checkers.byRoot(subject.tests)) {
      const finding = await checker.decide({ ...subject, tests });
      if (isUndecided(finding)) doubt = finding;
      else if (finding.status !== 'survived') return finding;
      else survivals.push(finding);
    }
    if (doubt) return doubt;
    return {
      status: 'survived',
      passed: survivals.flatMap(({ passed }) => passed),
      reaching: survivals.flatMap(({ reaching }) => reaching),
      elsewhere: survivals.flatMap(({ elsewhere }) => elsewhere),
      reached: survivals.some(({ reached }) => reached),
      isCached: subject.fresh || survivals.some(({ isCached }) => isCached),
    };
  }

  private async askEveryTest(subject: FunctionToVerify, mutant: Mutant, all: MutantToTry): Promise<Result> {
    const answers = [];
    for (const [checker, tests] of await this.checkers.byRoot(all.tests))
      answers.push(await checker.askEveryTest({ ...all, tests }));
    const catches: Record<string, Kill> = {};
    for (const { killer, status } of answers.flatMap((answer) => answer.catches)) {
      const family = withoutParameters(killer!);
      if (catches[family] !== 'assertion') catches[family] = status;
    }
    const { finding } = answers.find((answer) => answer.catches.length > 0) ?? answers[0]!;
    if (finding.status === 'survived' && !finding.reached && mutant.isOptional) {
      return this.result(subject, mutant, { status: 'uncovered' });
    }
    return { ...this.close(subject, mutant, finding, all.tests), catches };
  }

  /**
   * For a mutant that never ran: true if the tests skip its part of the line, false if we cannot mutate the
   * function.
   */
  private async isSkippedPartOfLine(
    subject: FunctionToVerify,
    mutant: Mutant,
    base: Omit<MutantToTry, 'tests'>,
    tests: readonly string[],
  ): Promise<boolean> {
    const [body] = subject.mutants('quick');
    const [group] = await this.checkers.byRoot(tests);
    if (!mutant.isOptional || !body || !group) return false;
    const [checker, own] = group;
    const bodyMutant = { ...base, change: probed(subject, body), tests: own };
    return checker.controls.once(`mutable ${subject.path} ${subject.name}`, () =>
      checker.reaches(bodyMutant),
    );
  }

  /** For code that runs only at import: the tests that use its file. */
  private neighbours({ file }: FunctionToVerify): string[] {
    const { attribution, usable } = this.verdictInputs;
    const indexes = new Set(file.footprints.flatMap(({ contexts }) => Array.from(contexts, testOf)));
    const tests = [...indexes].filter((index) => usable.has(index)).map((index) => attribution.tests[index]!);
    return tests.length > 0 ? tests : this.suite.slice(0, 1);
  }

  private close(
    subject: FunctionToVerify,
    mutant: Mutant,
    finding: Finding,
    covering: readonly string[] = [],
    wide = false,
  ): Result {
    const scope = wide ? { wide } : {};
    if (isUndecided(finding)) return this.result(subject, mutant, { ...finding, ...scope });
    if (finding.status !== 'survived') return this.killed(subject, mutant, finding);
    const absent = finding.elsewhere.find((test) => covering.includes(test));
    if (!finding.reached || (absent && !mutant.isOptional)) {
      const reason = absent
        ? `${absent} runs it in a program that mutants do not reach`
        : 'no test ran the mutated code: it is compiled by a library, or runs only by chance';
      return this.result(subject, mutant, { status: 'unverified', reason, ...scope });
    }
    const isRun = finding.reaching.length > 0 && mutant.declaredAt === undefined;
    const ran = isRun ? finding.reaching : finding.passed;
    const tests = this.orderOf(subject).bestToStrengthen([...new Set(ran)], this.indexOf);
    const families = [...new Set(tests.map(withoutParameters))].slice(0, TESTS_KEPT);
    return this.result(subject, mutant, {
      status: 'survived',
      tests: families,
      testCount: tests.length,
      ...scope,
    });
  }

  private killed(subject: FunctionToVerify, mutant: Mutant, caught: Caught): Result {
    if (caught.killer) {
      this.orderOf(subject).learn(caught.killer, mutant);
      this.proven[Number(subject.coverageOf(mutant).atImport)]!.add(caught.killer);
    }
    if (caught.status === 'assertion') this.asserted.add(subject);
    // Any test module may be the one that no longer imports.
    return this.result(subject, mutant, caught.killer ? caught : { ...caught, wide: true });
  }

  private result(subject: FunctionToVerify, mutant: Mutant, decision: Decision): Result {
    const { path, name } = subject;
    return {
      path,
      name,
      mutant: subject.slotOf(mutant),
      time: Date.now(),
      basis: subject.basisOf(mutant, decision)!,
      ...decision,
    };
  }

  private orderOf(subject: FunctionToVerify): TestOrder {
    return getOrMake(this.orders, subject, () => new TestOrder(subject, this.indexOf));
  }
}

/** The mutant's change, with a call that reports when it runs. */
export function probed({ path, file }: FunctionToVerify, mutant: Mutant): Change {
  const { replacement, isStatement, line, endLine, declaredAt } = mutant;
  if (declaredAt !== undefined) {
    // A decorator that is gone has no place for the call, so it stands before the whole declaration.
    const text = mutatedLines(file.source, { ...mutant, line: declaredAt });
    const indent = /^[ \t]*/.exec(file.source.text.split('\n', declaredAt).at(-1)!)![0];
    return { path, firstLine: declaredAt, lastLine: endLine, text: `${indent}${PROBE}\n${text}` };
  }
  const text = isStatement ? `${PROBE}; ${replacement}` : `(${PROBE} or (${replacement}))`;
  return { path, firstLine: line, lastLine: endLine, text: mutatedLines(file.source, mutant, text) };
}
