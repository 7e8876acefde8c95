import type { Recording } from '../attribution/recording.ts';
import type { Job } from '../job.ts';
import type { Interpreter } from './interpreter.ts';

// Paths and test ids are relative to the workspace, with forward slashes. Times are in seconds.

export interface RunRequest {
  /** The workspace, absolute. */
  readonly root: string;
  /** Where pytest starts: absolute, or relative to `root`. */
  readonly directory: string;
  readonly interpreter: Interpreter;
  /** The user's own pytest arguments. */
  readonly args: readonly string[];
  /** Ids, or prefixes of ids down to files and folders. Absent: the whole suite. */
  readonly tests?: readonly string[] | undefined;
  /**
   * The order of `tests`. `suite`: as in a run of all tests. `files`: the files as given, each in its own order.
   * `given` (the default): as given. Plugins may reorder all of those, but not `exact`.
   */
  readonly sequence?: 'suite' | 'files' | 'given' | 'exact' | undefined;
  /** `tests` come from earlier runs rather than from the user: those that are gone are passed over in silence. */
  readonly lenient?: boolean | undefined;
  /** Folders not to collect: other pytest roots within this one. */
  readonly exclude?: readonly string[] | undefined;
  readonly keyword?: string | undefined;
  readonly marker?: string | undefined;
  readonly collectOnly?: boolean | undefined;
  readonly failFast?: boolean | undefined;
  /** The longest that one test, or the collection of one file, may take: 300 unless given. 0 is no limit. */
  readonly timeout?: number | undefined;
  /** For pytest-xdist. 0 overrides `-n` in the project's configuration. */
  readonly workers?: number | 'auto' | undefined;
  /** For workers of our own, where pytest-xdist is not installed or `xdist` is false. */
  readonly forks?: ForkPlan | undefined;
  readonly xdist?: boolean | undefined;
  /** It repeats part of a run, whose reports must stay as they are. */
  readonly keepsReports?: boolean | undefined;
  readonly record: false | 'lines' | 'branches';
  /** Record each test in a fork of its own, for at most this long. The results then mean nothing. */
  readonly alone?: number | undefined;
  readonly shuffleSeed?: number | undefined;
  readonly shard?: Shard | undefined;
}

export interface ForkPlan {
  readonly count: number;
  /** The mean time of a test, by file. */
  readonly seconds: Readonly<Record<string, number>>;
  /** Groups of files that one worker must run. */
  readonly together: readonly (readonly string[])[];
}

/** Part `index` (from 1) of `count`. Every part must be given the same durations, by test id. */
export interface Shard {
  readonly index: number;
  readonly count: number;
  readonly durations?: Readonly<Record<string, number>> | undefined;
}

export interface RunJob extends Job {
  readonly onEvent?: ((event: RunEvent) => void) | undefined;
}

export type RunEvent =
  | { readonly kind: 'collected'; readonly tests: readonly CollectedTest[] }
  | { readonly kind: 'started'; readonly id: string }
  | { readonly kind: 'result'; readonly result: TestResult }
  | { readonly kind: 'problem'; readonly problem: Problem };

export interface PytestRun {
  /** The tests that were to run, in order. */
  readonly collected: readonly CollectedTest[];
  /** Tests that were found and left out: by keyword, marker, shard or the project's configuration. */
  readonly deselected: number;
  /** One for each test that ended, and for each module skipped whole (its id is the file). */
  readonly results: readonly TestResult[];
  readonly fixtures: readonly FixtureCost[];
  readonly problems: readonly Problem[];
  /** Holds the tests that ran to their end. Empty when nothing was recorded. */
  readonly recording: Recording;
  /** For each file of tests, the files that they changed and the ports that they used. */
  readonly resources: ReadonlyMap<string, readonly string[]>;
  readonly wasForked: boolean;
  readonly ending: Ending;
  /** False for a test that this run proves gone: its file was collected, and it was not there. */
  readonly existing: (id: string) => boolean;
  /** The end of what pytest printed: other plugins' reports are here. */
  readonly output: string;
  readonly versions?: { readonly python: string; readonly pytest: string } | undefined;
  /** `-k` and `-m` in the project's own configuration, or empty. A request's own take their place. */
  readonly filters?: { readonly keyword: string; readonly marker: string } | undefined;
}

/**
 * `finished`: pytest came to its own end, whatever the outcomes. `stopped`: it ended early on purpose, as
 * with fail-fast. `broken`: it could not run the tests. The last three always come with a problem.
 */
export type Ending = 'finished' | 'stopped' | 'cancelled' | 'broken' | 'timeout' | 'crashed';

export interface Location {
  readonly path: string;
  /** From 1. */
  readonly line: number;
}

export interface CollectedTest {
  readonly id: string;
  /** Where it is defined: for an inherited test, in the base class's file. */
  readonly location: Location;
  /** Only with `collectOnly`. */
  readonly markers?: readonly string[] | undefined;
  /** The names that `-k` matches. Only with `collectOnly`. */
  readonly keywords?: readonly string[] | undefined;
}

/** `error` is a failure in setup or teardown. A test that hangs or ends the process is `failed`. */
export type Outcome = 'passed' | 'failed' | 'error' | 'skipped' | 'xfailed' | 'xpassed';
export type Phase = 'setup' | 'run' | 'teardown';

export interface TestResult {
  readonly id: string;
  readonly outcome: Outcome;
  readonly durations: Readonly<Record<Phase, number>>;
  readonly location: Location;
  /** With `failed` and `error`: the first thing that went wrong. */
  readonly failure?: Failure | undefined;
  /** Further failures of the same test: other subtests, or its teardown. */
  readonly otherFailures?: readonly Failure[] | undefined;
  /** Why it was skipped, or expected to fail. */
  readonly reason?: string | undefined;
  /** Failed attempts before this outcome, under a rerun plugin. */
  readonly reruns?: number | undefined;
}

export interface Failure {
  readonly phase: Phase | 'collect';
  /** The exception's class, or `Timeout` or `Crash`. */
  readonly type: string;
  /** For an `assert`, pytest's explanation. At most 4,000 characters. */
  readonly message: string;
  /** The source of the statement that failed in the deepest user frame. */
  readonly statement?: string | undefined;
  /** The two sides of a failed comparison. In `assert a == b`, `a` is taken as the actual value. */
  readonly comparison?: Comparison | undefined;
  /** Outermost first, without pytest's own. A long stack keeps its two ends. */
  readonly frames: readonly Frame[];
  /** The deepest user frame's variables, as short reprs; those that `statement` names come first. */
  readonly locals: Readonly<Record<string, string>>;
  /** The exception that this one was raised from or during. */
  readonly cause?: { readonly type: string; readonly message: string; readonly frame?: Frame } | undefined;
  /** What `add_note` added, such as Hypothesis' falsifying example. */
  readonly notes?: readonly string[] | undefined;
  readonly related?: readonly Related[] | undefined;
  /** How many members of an exception group `related` has no room for. */
  readonly moreMembers?: number | undefined;
  /** The request that the test was checking comes last, after any redirects to it. */
  readonly http?: readonly Exchange[] | undefined;
  /** The statement that the exception, or the server's, is about, with its parameters. */
  readonly sql?: string | undefined;
  /** Each plugin's random seed, as the option that repeats it. */
  readonly seeds?: readonly string[] | undefined;
  /** The cause is not in the project's code. */
  readonly outside?: { readonly code: string; readonly cause: string; readonly fix: string } | undefined;
  /** Which subtest. */
  readonly subtest?: string | undefined;
  /** Captured `stdout`, `stderr` and `log`, each cut to its two ends. */
  readonly output?: Readonly<Record<string, string>> | undefined;
}

/** Another exception, or another stack, that belongs to a failure. */
export interface Related extends Pick<Failure, 'type' | 'message' | 'frames' | 'cause' | 'notes'> {
  /**
   * A `member` of its exception group; raised in a `task` that nobody awaited; raised in the `server` and
   * answered with a 5xx; a `refusal`, which stands for a 4xx; a task that was `waiting` when the test hung.
   */
  readonly role: 'member' | 'task' | 'server' | 'refusal' | 'waiting';
  readonly locals?: Failure['locals'] | undefined;
}

/** A request and its response. Bodies are cut to their telling part, of at most 500 characters. */
export interface Exchange {
  readonly method: string;
  readonly url: string;
  readonly status: number;
  readonly sent?: string | undefined;
  readonly body?: string | undefined;
  /** Where it redirects to. */
  readonly location?: string | undefined;
}

export interface Comparison {
  readonly operator: string;
  /** Pretty-printed for a diff view; strings stand as they are. At most 10,000 characters each. */
  readonly actual: string;
  readonly expected: string;
  /** The first few places where large values differ, each short: `['total']: 3 != 4`. */
  readonly differences: readonly string[];
}

export interface Frame extends Location {
  readonly function: string;
  /** The line's text, trimmed. */
  readonly source: string;
  /** In the workspace, outside virtual environments. Other frames have absolute paths. */
  readonly user: boolean;
}

export interface FixtureCost {
  readonly name: string;
  readonly scope: string;
  /** Absent for a fixture from outside the workspace. */
  readonly location?: Location | undefined;
  readonly setups: number;
  /** All its setups together. */
  readonly seconds: number;
}

/** Something wrong with the run, rather than with one test's assertions. */
export interface Problem {
  readonly code:
    | 'no-python'
    | 'no-pytest'
    | 'no-xdist'
    | 'fails-in-parallel'
    | 'no-tests'
    | 'unknown-test'
    | 'collection-error'
    | 'broken-conftest'
    | 'django-setup'
    | 'usage-error'
    | 'pytest-error'
    | 'interrupted'
    | 'timeout'
    | 'crash'
    | 'output-flood'
    | 'adapter-off'
    | 'not-recorded';
  readonly cause: string;
  readonly fix: string;
  /** The results stand in spite of it. Without this, the run must not be reported as a pass. */
  readonly warning?: boolean | undefined;
  /** The test, file or requested id concerned. */
  readonly test?: string | undefined;
  readonly failure?: Failure | undefined;
}
