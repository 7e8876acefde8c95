import type { Terms } from './permissions.ts';
import type { Change, Trial } from './trial.ts';

// The messages of a worker. src/plugin/whotests_mutants/protocol.py declares and explains the same ones.

export interface Setup {
  readonly stage: 'collected' | 'bare' | 'spawn';
  readonly root: string;
  readonly args: readonly string[];
  readonly lanes: number;
  readonly preload: Preload | null;
  readonly sandbox: { readonly folder: string; readonly allow: readonly string[]; readonly fence: boolean };
  readonly isEarly: boolean;
}

/** Node only passes it from one stage to the next. */
export type Preload = Readonly<Record<string, unknown>>;

export interface Job {
  readonly changes: readonly Change[];
  readonly tests: readonly string[];
  readonly limits: readonly number[];
  readonly importLimit: number;
  readonly stallLimit: number;
  readonly megabytes: number;
  readonly patience: number | null;
  readonly again: Exclude<Trial['again'], undefined> | null;
  readonly collectAll: boolean;
  readonly broken: readonly string[];
  readonly explain: boolean;
  readonly trace: Exclude<Trial['trace'], undefined> | null;
  readonly assertions: Exclude<Trial['assertions'], undefined> | null;
  readonly terms: Terms;
  readonly catalog: Catalog | null;
  readonly sqliteFiles: readonly string[];
  readonly fresh: boolean;
}

/** The databases that a set-up made. Node passes the rest of it on unread. */
export interface Catalog {
  readonly prefix: string;
  readonly addresses: readonly string[];
  readonly migrated: Readonly<Record<string, unknown>>;
}

export interface Prepare {
  readonly prepare: number;
  readonly test: string;
}

export interface Prepared {
  readonly event: 'prepared';
  readonly plan: number;
  readonly ready: boolean;
  readonly why: string;
  readonly alone: boolean;
  readonly catalog: Catalog | null;
  readonly seconds: number;
}

export interface Order {
  readonly lane: number;
  readonly job: Job | null;
}

export interface Hello {
  readonly event: 'hello';
  /** Why the sandbox has no kernel fence. Empty when it has one. */
  readonly unfenced: string;
  /** There is no fork here, whichever stage was asked for. */
  readonly spawns?: true;
  readonly broken?: readonly string[];
  readonly threads?: boolean;
  /** It has a file open for writing, or a connection, which a fork would inherit. */
  readonly hasOpenFiles?: boolean;
  /** Groups of test functions that get the same value from one of the project's fixtures. */
  readonly sharing?: readonly (readonly string[])[];
  /** Groups of test functions whose session fixtures can be set up once. */
  readonly plans?: readonly (readonly string[])[];
  /** The SQLite files that importing the project opened, relative to the workspace. */
  readonly databases?: readonly string[];
  readonly preload?: Preload | null;
  /** A library or a plugin has imported part of the project, which can then not be imported anew. */
  readonly importedProject?: boolean;
  /** It has ended, so as not to disturb the tests that are running. */
  readonly wasTooEarly?: true;
}

export interface Answer {
  readonly event: 'answer';
  readonly lane: number;
  readonly ending: 'done' | 'timeout' | 'stalled' | 'crashed' | 'died' | 'cancelled';
  readonly events: readonly unknown[];
}

/** The worker is about to end, for an error of its own. */
export interface Broken {
  readonly event: 'broken';
  readonly cause: string;
}

export type Event = Hello | Prepared | Answer | Broken;
