import type { RecordedApplication } from './application/recorded.ts';
import type { Sharing } from './sharing.ts';

/**
 * What ran, as plain data. A coverage file, one run and the stored state are all recordings.
 * Paths and test ids are relative to the workspace, with forward slashes.
 */
export interface Recording {
  /** When it was made, in milliseconds since the epoch. */
  readonly time: number;
  /** Node ids. Empty when tests were not recorded. */
  readonly tests: readonly string[];
  /** Python files, test files among them. Our own runs also list those that never ran. */
  readonly files: ReadonlyMap<string, RecordedFile>;
  /** All else that tests depend on: data, templates, configuration. inputs.ts describes the keys. */
  readonly inputs: ReadonlyMap<string, RecordedInput>;
  /** Whether `inputs` holds the files that were only looked for. Earlier releases did not record those. */
  readonly hasLookups?: boolean;
  /** Tests whose dependencies cannot be seen, such as those that start other programs, with the cause. */
  readonly opaque: ReadonlyMap<string, string>;
  /** Tests that an edit since their last run can affect, with the reason. */
  readonly outdated: ReadonlyMap<string, string>;
  /** For each pytest root, a fingerprint of its interpreter, installed packages and arguments. */
  readonly environments: ReadonlyMap<string, string>;
  /** Whether branches were measured. */
  readonly branches: boolean;
  /** Whether the whole suite has run, rather than a selection. */
  readonly complete: boolean;
  /** Absent in a coverage file, and in the recordings of releases that did not observe it. */
  readonly sharing?: Sharing;
  /** Templates and routes. Absent in a coverage file, and in the recordings of earlier releases. */
  readonly application?: RecordedApplication | undefined;
}

export interface RecordedFile {
  /** The hash of the text that the line numbers refer to. Readers and the runner leave it to the workspace. */
  readonly source?: string;
  /** What ran outside every test: at import and collection, or everything when tests were not recorded. */
  readonly outside: Trace;
  readonly footprints: readonly Footprint[];
  /** coverage.py's own analysis, where the coverage file holds it. It is true for `source` alone. */
  readonly reported?: ReportedAnalysis;
}

export interface Trace {
  /** Ascending, as the tracer saw them: later lines of a statement may be among them. */
  readonly lines: Uint32Array;
  /** Pairs of from and to, flattened. As in coverage.py, negative numbers are entries and exits. */
  readonly arcs?: Int32Array;
}

/** A set of lines in one file, and the contexts that ran that set. A context may be in several footprints of a file. */
export interface Footprint extends Trace {
  /** Made by `contextOf`. */
  readonly contexts: Uint32Array;
}

export interface ReportedAnalysis {
  readonly executed: Uint32Array;
  readonly missing: Uint32Array;
  readonly branches: number;
  readonly coveredBranches: number;
}

export interface RecordedInput {
  /** The hash of its content; empty when it did not exist. Like `source`, the workspace fills it in. */
  readonly hash?: string;
  /** Read outside every test. */
  readonly outside: boolean;
  /** Indexes into `Recording.tests`. */
  readonly tests: Uint32Array;
}

/** A phase of a test, or `indirect`: work that a shared fixture did for it. */
export const ROLES = ['setup', 'run', 'teardown', 'indirect'] as const;
export type Role = (typeof ROLES)[number];

/** A test, by its index in `Recording.tests`, and a role, as one integer. */
export const contextOf = (test: number, role: Role): number => test * 4 + ROLES.indexOf(role);
export const testOf = (context: number): number => context >>> 2;
export const roleOf = (context: number): Role => ROLES[context & 3]!;

/** `lines` is the size of a footprint that the context took. */
export type ContextVisitor = (context: number, lines: number) => void;

/** For files read from the store: visits contexts without building footprints, which would dominate start-up time. */
export const packedContexts = new WeakMap<RecordedFile, (visit: ContextVisitor) => void>();

export function eachContext(file: RecordedFile, visit: ContextVisitor): void {
  const packed = packedContexts.get(file);
  if (packed) return packed(visit);
  for (const { lines, contexts } of file.footprints) {
    for (let i = 0; i < contexts.length; i++) visit(contexts[i]!, lines.length);
  }
}

/** Whether any of the file ran, in a test or outside. */
export function hasRun(file: RecordedFile): boolean {
  return file.outside.lines.length > 0 || file.footprints.length > 0;
}

/** Why a file or folder is `outdated` when no test of it has ever been seen. */
export const UNCOLLECTED = 'could not be collected last time';

export const NO_LINES = new Uint32Array();

export const EMPTY_RECORDING: Recording = {
  time: 0,
  tests: [],
  files: new Map(),
  inputs: new Map(),
  opaque: new Map(),
  outdated: new Map(),
  environments: new Map(),
  branches: false,
  complete: false,
};
