import type { Gone } from './channel.ts';
import type { Failure, FixtureCost, Outcome, RunRequest } from './types.ts';

// The messages of a test run. src/plugin/whotests_plugin/protocol.py declares the same ones.

/** The first line that a process reads. A warm one starts pytest before it has a request. */
export interface Setup {
  /** The workspace, relative to where pytest starts: under a custom command, absolute paths differ. */
  readonly root: string;
  readonly args: readonly string[];
  readonly record: RunRequest['record'];
  readonly warm: boolean;
  readonly fork: boolean;
}

type TestFilter = 'tests' | 'sequence' | 'exclude' | 'keyword' | 'marker' | 'shard' | 'shuffleSeed';
type RunOptions = 'collectOnly' | 'failFast' | 'workers' | 'forks' | 'xdist' | 'alone' | 'keepsReports';

/** The regular expressions that a run's imports compiled. A warm process compiles them for the next. */
export type Patterns = readonly (readonly [regularExpression: string, flags: number])[];

export type Command =
  | ({ do: 'run' } & Pick<RunRequest, TestFilter | RunOptions>)
  | { do: 'compile'; patterns: Patterns }
  | { do: 'stack' | 'measure'; pid: number; worker: string }
  | { do: 'stop' };

/** What was recorded since the last `Work` of the same process. */
export interface Work {
  /** Numbered in the order of arrival. A trace is 32-bit lines or arcs, in base64. */
  readonly marks: readonly (
    | readonly ['trace', path: string, numbers: string]
    | readonly ['input' | 'sharing' | 'opaque' | 'application' | 'resource', text: string]
  )[];
  /** The owner is -1 for outside, 0 to 2 for the test's phases, and above that shared work. */
  readonly credits: readonly (readonly [owner: number, marks: readonly number[]])[];
  /** The shared work that the test used. */
  readonly uses?: readonly number[];
}

export interface Collected {
  readonly event: 'collected';
  /** `path` is null for a test that is defined in its own file. */
  readonly tests: readonly [id: string, line: number, path: string | null, string[]?, string[]?][];
  readonly deselected: number;
  /** The files that were collected without error. */
  readonly files: readonly string[];
  /** Tests in them that will not run; null if there are too many to list. */
  readonly leftOut: readonly string[] | null;
  /** Functions and classes in them that were not looked into. */
  readonly passedOver: readonly string[];
  readonly unmatched: readonly string[];
  /** Requested parameter cases that no longer exist, so that their whole function runs. */
  readonly widened: readonly string[];
}

export interface Result {
  readonly event: 'result';
  readonly id: string;
  readonly outcome: Outcome;
  readonly seconds: readonly [setup: number, run: number, teardown: number];
  readonly failures?: readonly Failure[];
  readonly reason?: string;
  readonly reruns?: number;
  readonly work?: Work;
}

/** `worker` names the worker that a message is from, or about. */
export type Event = { readonly worker?: string | undefined } & (
  | { event: 'unfit'; python?: string; pytest?: string | null; executable?: string }
  | { event: 'hello'; pid: number; root: string; versions: { python: string; pytest: string } }
  | { event: 'filters'; keyword: string; marker: string }
  | { event: 'collecting'; path: string }
  | { event: 'loadError'; id: string; conftest: boolean; failure: Failure }
  | { event: 'skippedWhole'; id: string; reason: string }
  | Collected
  | { event: 'started'; id: string }
  | Result
  | { event: 'flood' | 'endlessOutput'; bytes: number }
  | { event: 'forked' | 'covOff' | 'workerLost' }
  | { event: 'usageError' | 'interrupted' | 'adapterOff' | 'oneProcess'; message: string }
  | { event: 'internalError'; failure: Failure }
  | { event: 'djangoSetup'; cause: string; fix: string; warning: boolean }
  | { event: 'finishing'; stopped: boolean }
  | { event: 'finished'; fixtures: FixtureCost[]; work: Work | null }
  // In order: pytest has returned, the exit handlers have run, the supervisor saw the process end.
  | { event: 'exiting' }
  | { event: 'done'; status: number; patterns?: Patterns }
  | { event: 'exit'; status: number }
  // From a warm process. `ready`: it can take a request. `spent`: it runs this one itself, and then ends.
  | { event: 'ready' | 'spent' }
  // What a warm process loaded is out of date. `lasting`: no other warm process could be used either.
  | { event: 'stale'; lasting?: boolean }
);

export type Message = Event | (Gone & { readonly worker?: undefined });
