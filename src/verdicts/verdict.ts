import type { Depth, Mutant } from '../mutants/mutants.ts';

/**
 * `untested`: nothing runs it. `import-only`: it runs only at import, and no test is known to notice.
 * `executed`: tests run it, and it is not yet verified. `pseudo-tested`: its body can go and all tests pass.
 * `partly-checked`: some mutants go unnoticed. `checked`: none does, and not all merely crash.
 */
export type Verdict =
  'untested' | 'import-only' | 'executed' | 'pseudo-tested' | 'partly-checked' | 'checked';

/** How a test noticed a mutant. A crash would fail any test, so it counts neither for the tests nor against them. */
export type Kill = 'assertion' | 'crash' | 'timeout';

/**
 * `blocked`: no test caught it, and the sandbox kept it from doing something. `uncovered`: no test runs its line.
 * `unverified`: no sound answer could be had. `pending`: not yet tried.
 */
export type Status = Kill | 'survived' | 'blocked' | 'uncovered' | 'unverified' | 'pending';

export const isKill = (status: Status): status is Kill =>
  status === 'assertion' || status === 'crash' || status === 'timeout';

/** A mutant and what became of it, on today's line numbers. Lines count from 1, columns from 0. */
export interface MutantReport extends Omit<
  Mutant,
  'start' | 'end' | 'declaredAt' | 'isStatement' | 'isOptional'
> {
  /** The code and its mutant, each as one short line. For a replaced body, `before` is `body`; for a removal, `after` is `removed`. */
  readonly before: string;
  readonly after: string;
  readonly status: Status;
  /** The test that noticed it; absent when importing the project failed. */
  readonly killer?: string;
  /** Why it is unverified, what it was blocked from, or the exception that it was noticed by. */
  readonly reason?: string;
}

/** A line that passes repeatedly on the original, and fails on a mutant. */
export interface Assertion {
  readonly test: string;
  readonly path: string;
  /** It follows this line, or takes its place. */
  readonly line: number;
  readonly replaces: boolean;
  /** With its indentation. */
  readonly text: string;
}

/**
 * `same`: no value that a test could always assert differs, so it takes another input. `unstable`: one differs,
 * but no line about it could be proven. `unobserved`: the tests are not plain functions, or fail when observed.
 */
export type WhyNoAssertion = 'same' | 'unstable' | 'unobserved';

export interface Survivor extends MutantReport {
  /** The first few of the tests that ran it and passed, the best to strengthen first. */
  readonly tests: readonly string[];
  readonly testCount: number;
  /** With neither, no assertion has been looked for. */
  readonly assertion?: Assertion;
  readonly whyNoAssertion?: WhyNoAssertion;
}

export interface FunctionVerdict {
  readonly path: string;
  readonly name: string;
  /** The line of its `def`. */
  readonly line: number;
  readonly verdict: Verdict;
  /** What it was verified at; absent while it is not. */
  readonly depth?: Depth;
  /** Its code, its tests or code that they run has changed since. The verdict is the last one known. */
  readonly stale: boolean;
  /** Why it is still `executed`, why some of its mutants are unverified, or which guard over it survives. */
  readonly reason?: string;
  /** It is about what a class declares. The class also has methods, which have their own verdicts. */
  readonly withoutMethods?: true;
  readonly counts: Readonly<Record<Status, number>>;
  readonly survivors: readonly Survivor[];
}

/** Whether a verdict is true of the whole element that it is named after. */
export const coversElement = ({ withoutMethods, verdict }: FunctionVerdict): boolean =>
  !withoutMethods || verdict === 'partly-checked';
