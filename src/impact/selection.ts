import type { Suite } from './recorded/suite.ts';

/** How a change reaches a test, the most direct way first. */
const LINKS = ['edited', 'runs', 'uses', 'cached', 'imports', 'unknown'] as const;
export type Link = (typeof LINKS)[number];

export interface Reason {
  readonly link: Link;
  /** Completes "this test…". */
  readonly text: string;
}

export const rankOf = ({ link }: Reason): number => LINKS.indexOf(link);

/** The tests chosen so far, each with its most direct reason. */
export class Selection {
  /** Why every test must run. */
  everything?: string;
  /** Recorded tests, by index. */
  readonly tests = new Map<number, Reason>();
  /** Files, classes and functions that may hold tests that were never recorded. */
  readonly places = new Map<string, Reason>();
  /** Places that are a function with parameter cases now, though they may have been recorded as one test. */
  readonly withCases = new Set<string>();

  constructor(private readonly suite: Suite) {}

  add(tests: Iterable<number>, reason: Reason): void {
    for (const test of tests) keep(this.tests, test, reason);
  }

  addPlace(prefix: string, reason: Reason): void {
    keep(this.places, prefix, reason);
    this.add(this.suite.within(prefix), reason);
  }

  isFull(): boolean {
    return this.tests.size === this.suite.ids.length;
  }

  addEverything(reason: string): void {
    this.everything ??= reason;
  }
}

function keep<Key>(reasons: Map<Key, Reason>, key: Key, reason: Reason): void {
  const known = reasons.get(key);
  if (!known || rankOf(reason) < rankOf(known)) reasons.set(key, reason);
}
