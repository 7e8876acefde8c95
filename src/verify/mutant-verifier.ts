import { testOf } from '../attribution/recording.ts';
import { splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import {
  FIRST_BATCH,
  isUndecided,
  type Case,
  type Catch,
  type Escape,
  type Finding,
  type KillChecker,
} from './kill-checker.ts';
import type { Result } from '../verdicts/verdict-store.ts';
import { mutatedLines, type Mutant } from '../mutants/mutants.ts';
import { byFile, TestOrder } from './test-order.ts';
import type { Grounds, Subject } from '../verdicts/subject.ts';
import { PROBE, type Change } from '../mutants/trial.ts';
import type { Kill } from '../verdicts/verdict.ts';

/** The pytest roots, each with its own worker. */
export interface KillCheckersByRoot {
  rootOf(testOrPath: string): string;
  checker(root: string): Promise<KillChecker>;
}

type Decision = Omit<Result, 'path' | 'name' | 'time' | 'mutant' | 'basis'>;

/** The rest of an examination, which needs the whole suite and so is left for later. */
export type DeferredSuiteRun = () => Promise<Result>;

const TESTS_KEPT = 3;
/** How many tests a mutant that runs at import meets before the whole suite. */
const FRESH_TESTS = 100;
const PATIENCE = 2;

/** Takes a mutant from its function's tests to a result. */
export class MutantVerifier {
  private readonly indexOf: ReadonlyMap<string, number>;
  private readonly orders = new Map<Subject, TestOrder>();
  /** Functions in which an assertion has caught something. */
  private readonly asserted = new Set<Subject>();
  /** Tests that have killed, by swap and by a new import: they need no second control. */
  private readonly proven = [new Set<string>(), new Set<string>()];
  private readonly suite: readonly string[];

  constructor(
    private readonly grounds: Grounds,
    private readonly checkers: KillCheckersByRoot,
  ) {
    const { tests } = grounds.attribution;
    this.indexOf = new Map(tests.map((id, index) => [id, index]));
    this.suite = [...grounds.usable.keys()].map((index) => tests[index]!);
  }

  async examine(subject: Subject, mutant: Mutant): Promise<Result | DeferredSuiteRun> {
    const covering = this.orderOf(subject).testsFor(
      mutant,
      this.proven[Number(subject.exposure(mutant).atImport)]!,
    );
    const { atImport } = subject.exposure(mutant);
    const base = {
      change: probed(subject, mutant),
      fresh: atImport,
      wide: false,
      patience: this.asserted.has(subject) ? 0 : PATIENCE,
    };
    if (this.grounds.only) return this.poll(subject, mutant, { ...base, tests: byFile(covering) });

    // A new import pays for each file that it collects, so it starts with the likeliest one alone.
    const leading = covering.length > 0 ? covering : this.neighbours(subject);
    const likeliest = leading
      .filter((test) => splitTestId(test).path === splitTestId(leading[0]!).path)
      .slice(0, FIRST_BATCH);
    const first = atImport ? [...new Set([...likeliest, ...leading.slice(0, FRESH_TESTS)])] : covering;
    const finding = await this.decide({ ...base, tests: first });
    if (finding.status !== 'survived') return this.close(subject, mutant, finding);
    if (!finding.lingers && !finding.reached && (await this.isPassedBy(subject, mutant, base, covering))) {
      return this.result(subject, mutant, { status: 'uncovered' });
    }
    const isSettled = finding.reached || finding.elsewhere.length > 0;
    if (!finding.lingers && isSettled) {
      for (const [checker, tests] of finding.reached ? await this.byRoot(covering) : []) {
        const caught = await checker.afterwards({ ...base, tests });
        if (caught) return this.result(subject, mutant, { ...caught, wide: true });
      }
      return this.close(subject, mutant, finding, covering);
    }

    // What it did is kept for other tests to see, or it runs only after other tests have.
    return async () => {
      const roots = new Set([subject.path, ...covering].map((each) => this.checkers.rootOf(each)));
      const suite = this.suite.filter((test) => roots.has(this.checkers.rootOf(test)));
      const tests = finding.lingers ? byFile(suite, leading) : suite;
      const wide = await this.decide({ ...base, tests, wide: true, fresh: atImport || !finding.lingers });
      if (
        wide.status === 'survived' &&
        !wide.reached &&
        (await this.isPassedBy(subject, mutant, base, leading))
      ) {
        return this.result(subject, mutant, { status: 'uncovered', wide: true });
      }
      return this.close(subject, mutant, wide, covering, true);
    };
  }

  private async decide(subject: Case): Promise<Finding> {
    let sum: Escape = {
      status: 'survived',
      passed: [],
      reaching: [],
      elsewhere: [],
      reached: false,
      lingers: subject.fresh,
    };
    let doubt: Finding | undefined;
    for (const [checker, tests] of await this.byRoot(subject.tests)) {
      const finding = await checker.decide({ ...subject, tests });
      if (isUndecided(finding)) doubt = finding;
      else if (finding.status !== 'survived') return finding;
      else sum = joined(sum, finding);
    }
    return doubt ?? sum;
  }

  private async poll(subject: Subject, mutant: Mutant, all: Case): Promise<Result> {
    const polls = [];
    for (const [checker, tests] of await this.byRoot(all.tests))
      polls.push(await checker.poll({ ...all, tests }));
    const catches: Record<string, Kill> = {};
    for (const { killer, status } of polls.flatMap((poll) => poll.catches)) {
      const family = withoutParameters(killer!);
      if (catches[family] !== 'assertion') catches[family] = status;
    }
    const { finding } = polls.find((poll) => poll.catches.length > 0) ?? polls[0]!;
    if (finding.status === 'survived' && !finding.reached && mutant.isOptional) {
      return this.result(subject, mutant, { status: 'uncovered' });
    }
    return { ...this.close(subject, mutant, finding, all.tests), catches };
  }

  private async byRoot(tests: readonly string[]): Promise<[KillChecker, string[]][]> {
    const groups = new Map<string, string[]>();
    for (const test of tests) {
      const root = this.checkers.rootOf(test);
      if (!groups.get(root)?.push(test)) groups.set(root, [test]);
    }
    return Promise.all(
      [...groups].map(async ([root, own]): Promise<[KillChecker, string[]]> => [
        await this.checkers.checker(root),
        own,
      ]),
    );
  }

  /** Whether a mutant that never ran is in a part of its line that the tests skip, rather than out of their sight. */
  private async isPassedBy(
    subject: Subject,
    mutant: Mutant,
    base: Omit<Case, 'tests'>,
    tests: readonly string[],
  ): Promise<boolean> {
    const [body] = subject.mutants('quick');
    const [group] = await this.byRoot(tests);
    if (!mutant.isOptional || !body || !group) return false;
    const [checker, own] = group;
    const sentinel = { ...base, change: probed(subject, body), tests: own };
    return checker.controls.once(`mutable ${subject.path} ${subject.name}`, () => checker.reaches(sentinel));
  }

  /** For code that runs only at import: the tests that use its file. */
  private neighbours({ file }: Subject): string[] {
    const { attribution, usable } = this.grounds;
    const indexes = new Set(file.footprints.flatMap(({ contexts }) => Array.from(contexts, testOf)));
    const tests = [...indexes].filter((index) => usable.has(index)).map((index) => attribution.tests[index]!);
    return tests.length > 0 ? tests : this.suite.slice(0, 1);
  }

  private close(
    subject: Subject,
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
    const ran = finding.reaching.length > 0 ? finding.reaching : finding.passed;
    const tests = this.orderOf(subject).bestToStrengthen([...new Set(ran)], this.indexOf);
    const families = [...new Set(tests.map(withoutParameters))].slice(0, TESTS_KEPT);
    return this.result(subject, mutant, {
      status: 'survived',
      tests: families,
      testCount: tests.length,
      ...scope,
    });
  }

  private killed(subject: Subject, mutant: Mutant, caught: Catch): Result {
    if (caught.killer) this.orderOf(subject).learn(caught.killer, mutant);
    if (caught.killer) this.proven[Number(subject.exposure(mutant).atImport)]!.add(caught.killer);
    if (caught.status === 'assertion') this.asserted.add(subject);
    // Any test module may be the one that no longer imports.
    return this.result(subject, mutant, caught.killer ? caught : { ...caught, wide: true });
  }

  private result(subject: Subject, mutant: Mutant, decision: Decision): Result {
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

  private orderOf(subject: Subject): TestOrder {
    if (!this.orders.has(subject)) this.orders.set(subject, new TestOrder(subject, this.indexOf));
    return this.orders.get(subject)!;
  }
}

function joined(a: Escape, b: Escape): Escape {
  return {
    status: 'survived',
    passed: [...a.passed, ...b.passed],
    reaching: [...a.reaching, ...b.reaching],
    elsewhere: [...a.elsewhere, ...b.elsewhere],
    reached: a.reached || b.reached,
    lingers: a.lingers || b.lingers,
  };
}

/** The mutant, made to say that it ran. */
function probed({ path, file }: Subject, mutant: Mutant): Change {
  const { replacement, isStatement, line, endLine } = mutant;
  const text = isStatement ? `${PROBE}; ${replacement}` : `(${PROBE} or (${replacement}))`;
  return { path, firstLine: line, lastLine: endLine, text: mutatedLines(file.source, mutant, text) };
}
