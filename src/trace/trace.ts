import type { SourceFile } from '../python/structure-types.ts';

/** One run of one test, as a flat list of steps. It lives in memory only: nothing stores or exports it. */
export interface Trace {
  readonly test: string;
  readonly status: Status;
  readonly failure?: TraceFailure | undefined;
  /** In the order of their happening, with all threads together. */
  readonly steps: readonly Step[];
  /** A parent comes before its children. */
  readonly frames: readonly Frame[];
  /** How many steps the test took, recorded or not. */
  readonly count: number;
  /** With a focus: how often its function was called, or its lines were reached, recorded or not. */
  readonly passes: number;
  /** What the trace lacks, as sentences for the user. */
  readonly notes: readonly string[];
  /** A file as it ran: with changed text where the trace was given some. */
  readonly source: (path: string) => SourceFile | undefined;
  /** Hides the secrets that are written in the source. Values and messages are masked already. */
  readonly mask: (sourceText: string) => string;
}

/** `stopped`: it ran out of time. An expected failure is `skipped`. */
export type Status = 'passed' | 'failed' | 'skipped' | 'stopped';

export interface TraceFailure {
  readonly type: string;
  readonly message: string;
  readonly phase: Frame['phase'];
  /** The deepest line of the project's on its stack. */
  readonly place?: Place | undefined;
  /** The two sides of a failed comparison, at length. */
  readonly compared?: { readonly operator: string; readonly left: Value; readonly right: Value } | undefined;
}

export interface Place {
  readonly path: string;
  readonly line: number;
}

/** One call of one of the project's functions. A generator or coroutine is one frame, however often it resumes. */
export interface Frame extends Place {
  readonly index: number;
  /** Without its class: `total`, `<lambda>`. `line` is that of its first decorator, or of its `def`. */
  readonly name: string;
  readonly parameters: readonly string[];
  /** The nearest traced caller; libraries may lie between. A thread, a task or a fixture may have none. */
  readonly parent?: Frame | undefined;
  readonly depth: number;
  /** The nearest line of the project's on the stack when it was called. */
  readonly calledAt?: Place;
  /** 0 is the test's own. */
  readonly thread: number;
  readonly phase: 'setup' | 'call' | 'teardown';
  /** It is the test function itself. */
  readonly isTest?: true;
  readonly steps: readonly Step[];
  readonly children: readonly Frame[];
}

export interface Step {
  readonly index: number;
  /**
   * - `line`: the line is about to run. A statement over several lines has a step for each change of line.
   * - `call`, `resume`: the frame is entered. `return`, `yield`, `await`: it is left.
   * - `exception`: one is raised in the frame, or reaches it. `unwind`: it leaves the frame.
   * - `link`: a library's method, one of a chain perhaps, has made `value` from `link.before`.
   * - `stopped`: the frame was on the stack when time ran out.
   */
  readonly kind:
    'call' | 'resume' | 'line' | 'link' | 'return' | 'yield' | 'await' | 'exception' | 'unwind' | 'stopped';
  readonly frame: Frame;
  readonly line: number;
  /** The locals that differ from the frame's previous step, so what that step's line did. Undefined: deleted. */
  readonly changes: ReadonlyMap<string, Value | undefined>;
  /** The same for the variables of its module that the function names, other than functions and classes. */
  readonly globals: ReadonlyMap<string, Value | undefined>;
  /** What is returned, yielded or raised. */
  readonly value?: Value | undefined;
  /** The value of the trace's expression. */
  readonly expression?: Value | undefined;
  readonly link?: { readonly name: string; readonly before: Value } | undefined;
  /** For `call` and `resume`: the step that the calling frame was at. */
  readonly caller?: Step | undefined;
  /** How many steps before this one were not recorded. */
  readonly skipped: number;
  /** With a focus: the number of the pass that it begins, from 1. */
  readonly pass?: number | undefined;
}

/** A bounded copy of a value as it was at one step. Within one trace, equal copies are one object. */
export interface Value {
  /** `raised` is the result of an expression that failed; its one part is the exception. */
  readonly kind:
    | 'plain'
    | 'text'
    | 'secret'
    | 'list'
    | 'set'
    | 'dict'
    | 'object'
    | 'error'
    | 'array'
    | 'table'
    | 'opaque'
    | 'raised';
  readonly type: string;
  /** Of `plain` and `text`, as Python writes it; of `array` and `table`, the shape. `show` in values.ts words any value. */
  readonly text: string;
  /** Its items, fields or rows, kept or not; the characters of a text that was shortened. */
  readonly size?: number | undefined;
  /** A checksum of more than was kept. */
  readonly digest?: string | undefined;
  /** By index, key or field name. A table has `columns`, with their types, and then its first rows by label. */
  readonly parts: readonly (readonly [name: string, value: Value])[];
}

/** The locals of a step's frame as they were at that step. */
export function variablesAt(step: Step): Map<string, Value> {
  const variables = new Map<string, Value>();
  for (const { index, changes } of step.frame.steps) {
    if (index > step.index) break;
    applyChanges(variables, changes);
  }
  return variables;
}

export function applyChanges(variables: Map<string, Value>, changes: Step['changes']): void {
  for (const [name, value] of changes) {
    if (value) variables.set(name, value);
    else variables.delete(name);
  }
}
