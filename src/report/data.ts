// What the page is given. It imports these types, so this file imports nothing.

/** A verdict, or `unknown` for code that was written after the last recording. */
export type State =
  'checked' | 'partly-checked' | 'executed' | 'import-only' | 'unknown' | 'pseudo-tested' | 'untested';

export interface ReportData {
  readonly project: string;
  readonly commit?: string;
  /** When the newest of its data was recorded, in milliseconds since the epoch. */
  readonly time: number;
  /** Rounded as `coverage report` does. */
  readonly percent: string;
  /** Whether test files count towards `percent`, as the project's coverage configuration may have it. */
  readonly countsTests: boolean;
  readonly branches: boolean;
  readonly perTest: boolean;
  readonly warnings: readonly string[];
  readonly files: readonly ReportFile[];
  /** They have no functions, and do not count towards `percent`. */
  readonly templates: readonly ReportFile[];
  /** In order of id. Everything else refers to a test by its index here. */
  readonly tests: readonly ReportTest[];
  /** Sets of tests, each as runs: how many indexes to skip, how many to take, and so on. The first is empty. */
  readonly sets: readonly (readonly number[])[];
  /** Oldest first. */
  readonly runs: readonly ReportRun[];
}

export interface ReportFile {
  readonly path: string;
  readonly text: string;
  /** Statements and branches that ran, of `total`. */
  readonly covered: number;
  readonly total: number;
  /** The first line of each statement. */
  readonly lines: readonly number[];
  /** For each statement, an index into `sets`; or `MISSED`, or `UNRECORDED`. The empty set ran outside tests. */
  readonly marks: readonly number[];
  /** The first and last line of each statement that takes several. */
  readonly spans: readonly (readonly [number, number])[];
  /** Lines with a branch that was never taken. */
  readonly partial: readonly number[];
  readonly functions: readonly ReportFunction[];
}

export const MISSED = -1;
export const UNRECORDED = -2;

export interface ReportFunction {
  readonly name: string;
  readonly line: number;
  readonly lastLine: number;
  readonly state: State;
  /** Its own, without those of functions inside it. */
  readonly statements: number;
  readonly missed: number;
  /** The tests that run it: an index into `sets`. */
  readonly tests: number;
  /** Verified only by replacing its whole body. */
  readonly quick?: boolean;
  /** What the reader must know to judge `state`. */
  readonly note?: string;
  readonly survivors?: readonly ReportSurvivor[];
}

export interface ReportSurvivor {
  readonly line: number;
  readonly before: string;
  readonly after: string;
  /** How many tests ran it and passed, and the id of the best one to strengthen. */
  readonly testCount: number;
  readonly best?: string;
}

export interface ReportTest {
  readonly id: string;
  /** How many lines of the project it runs: the fewer, the more specific it is. */
  readonly size: number;
  /** These come from our own runs; a coverage file has none of them. */
  readonly outcome?: string;
  readonly milliseconds?: number;
  readonly failure?: string;
  /** Why it is skipped, or expected to fail. */
  readonly reason?: string;
  readonly flaky?: { readonly passed: number; readonly failed: number };
  /** Its usual time, when its last was much longer. */
  readonly usualMilliseconds?: number;
}

export interface ReportRun {
  readonly time: number;
  readonly seconds: number;
  readonly status: string;
  readonly whole: boolean;
  readonly passed: number;
  readonly failed: number;
  readonly percent?: number;
}
