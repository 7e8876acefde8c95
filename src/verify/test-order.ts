import { splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { FIRST_BATCH } from './kill-checker.ts';
import type { Mutant } from '../mutants/mutants.ts';
import type { FunctionToVerify } from '../verdicts/subject.ts';

/** What it costs to run the quickest test, in seconds. */
const OVERHEAD = 0.002;
/** What it costs to check a test's first kill by running it unmutated: after a swap, and after a new import. */
const CONTROL_SECONDS = [0.02, 0.1];
const SLOW = 0.1;

/** Puts one function's tests in order, likeliest killer for its cost first, and learns from each kill. */
export class TestOrder {
  /** By index in the recording; 0 is the most specific. */
  private readonly ranks = new Map<number, number>();
  private readonly priors = new Map<number, number>();
  private readonly kills = new Map<string, number[]>();

  constructor(
    private readonly subject: FunctionToVerify,
    indexOf: ReadonlyMap<string, number>,
  ) {
    const { file, ranges, name, verdictInputs } = subject;
    // A constructor or an operator is tested under its class's name.
    const title = name.split('::').findLast((part) => !/^__\w+__$/.test(part)) ?? '';
    const cases = new Map<string, number>();
    verdictInputs.attribution.testsIn([{ file, region: { ranges } }], title).forEach(({ id }, rank) => {
      const family = withoutParameters(id);
      const earlier = cases.get(family) ?? 0;
      cases.set(family, earlier + 1);
      this.ranks.set(indexOf.get(id)!, rank);
      // Another case of the same test is less likely to see anything new.
      this.priors.set(indexOf.get(id)!, 1 / (cases.size + 5) / (1 + earlier));
    });
  }

  learn(killer: string, { line }: Mutant): void {
    this.kills.set(killer, [...(this.kills.get(killer) ?? []), line]);
  }

  testsFor(mutant: Mutant, proven: ReadonlySet<string>): string[] {
    const { attribution, usable } = this.subject.verdictInputs;
    const former = this.subject.history(mutant)[0]?.killer;
    const scored = this.subject.coverageOf(mutant).usable.map((index) => {
      const id = attribution.tests[index]!;
      const { seconds } = usable.get(index)!;
      const kills = this.kills.get(id) ?? [];
      const learnt = kills.reduce(
        (sum, line) => sum + (line === mutant.line ? 0.5 : 0.15),
        id === former ? 5 : 0,
      );
      const chance = (this.priors.get(index) ?? 0) + learnt;
      return { id, seconds, chance, worth: chance / (seconds + OVERHEAD) };
    });
    scored.sort((a, b) => b.worth - a.worth);
    // One test that has caught a mutant may go first. More would delay the tests that are about this function.
    const [best] = scored;
    const place = scored.findIndex(({ id }) => proven.has(id));
    const control = CONTROL_SECONDS[Number(this.subject.coverageOf(mutant).atImport)]!;
    const isLikely = mutant.operator === 'body' || (scored[place]?.chance ?? 0) * 4 > (best?.chance ?? 0);
    if (place > 0 && isLikely && scored[place]!.seconds < control) scored.unshift(...scored.splice(place, 1));
    // The rest are grouped by file, so that fixtures are set up once.
    const rest = scored.slice(FIRST_BATCH);
    const ids = (some: typeof scored): string[] => some.map(({ id }) => id);
    return [
      ...ids(scored.slice(0, FIRST_BATCH)),
      ...byFile(ids(rest.filter(({ seconds }) => seconds < SLOW))),
      ...ids(rest.filter(({ seconds }) => seconds >= SLOW)),
    ];
  }

  /** The most specific first: the one in which an assertion about this function belongs. */
  bestToStrengthen(tests: readonly string[], indexOf: ReadonlyMap<string, number>): string[] {
    // No test runs import-time code, so prefer a test that has caught the function's other mutants.
    const rank = (test: string): number =>
      this.ranks.get(indexOf.get(test)!) ?? indexOf.size + Number(!this.kills.has(test));
    return tests.toSorted((a, b) => rank(a) - rank(b));
  }
}

/** Keeps each file's tests together. Files come in the order of `leading`, then in that of `tests`. */
export function byFile(tests: readonly string[], leading: readonly string[] = []): string[] {
  const files = new Map<string, string[]>();
  for (const test of [...leading, ...tests]) files.set(splitTestId(test).path, []);
  for (const test of tests) files.get(splitTestId(test).path)!.push(test);
  return [...files.values()].flat();
}
