import { testOf, type Footprint } from '../attribution/recording.ts';
import { getOrMake } from '../grouped.ts';

/** Sets of tests in the form of `ReportData.sets`. Many lines share a set, and neighbours share tests. */
export class TestSets {
  readonly sets: number[][] = [[]];
  readonly #indexes = new Map<string, number>([['', 0]]);
  readonly #members: Uint8Array;

  /** `positions` gives each recorded test's index among the report's `count` tests. */
  constructor(
    private readonly positions: readonly number[],
    count: number,
  ) {
    this.#members = new Uint8Array(count);
  }

  /** The index of the set of these recorded tests. */
  of(tests: Iterable<number>): number {
    for (const test of tests) this.#members[this.positions[test]!] = 1;
    return this.#intern();
  }

  /** For each line that tests ran, the index of their set. */
  byLine(footprints: readonly Footprint[]): Map<number, number> {
    // Lines in the same footprints have the same tests. So split the lines into classes, one footprint
    // at a time, and take one union for each class.
    const classes = new Map<number, Chain>();
    for (const footprint of footprints) {
      const extended = new Map<Chain | undefined, Chain>();
      for (const line of footprint.lines) {
        const rest = classes.get(line);
        classes.set(
          line,
          getOrMake(extended, rest, () => ({ footprint, rest })),
        );
      }
    }
    return new Map([...classes].map(([line, chain]) => [line, (chain.set ??= this.#union(chain))]));
  }

  #union(chain: Chain): number {
    for (let link: Chain | undefined = chain; link; link = link.rest) {
      for (const context of link.footprint.contexts) this.#members[this.positions[testOf(context)]!] = 1;
    }
    return this.#intern();
  }

  #intern(): number {
    const members = this.#members;
    const runs: number[] = [];
    for (let end = 0, start: number; (start = members.indexOf(1, end)) >= 0;) {
      const stop = members.indexOf(0, start);
      runs.push(start - end, (end = stop < 0 ? members.length : stop) - start);
    }
    members.fill(0);
    return getOrMake(this.#indexes, runs.join(), () => this.sets.push(runs) - 1);
  }
}

interface Chain {
  readonly footprint: Footprint;
  readonly rest: Chain | undefined;
  set?: number;
}
