import type { Frame, Status, Step, Value } from './trace.ts';

// What a job is asked to trace, and what it answers. whotests_trace/protocol.py explains the request, and
// encoding.py writes the answer.

export interface Request {
  readonly focus: Focus | null;
  readonly expression: string | null;
  readonly head: number;
  readonly tailFrom: number;
  readonly tail: number;
  readonly seconds: number;
  readonly items: number;
}

/** Only the steps on these lines are recorded, and the step after each. They must be whole statements. */
export interface Focus {
  readonly path: string;
  readonly firstLine: number;
  readonly lastLine: number;
  /** The lines are a whole function. An expression is then evaluated as each call ends, not as a pass begins. */
  readonly isFunction: boolean;
}

/** Its place in `Answer.values`. */
type ValueIndex = number;

export interface Answer {
  /** Why the expression does not compile. Nothing else is then given. */
  readonly badExpression?: string;
  readonly status: Status;
  readonly count: number;
  readonly passes: number;
  readonly tooDeep: boolean;
  readonly isWhole: boolean;
  /** Parts come before what holds them. */
  readonly values: readonly (readonly [
    kind: Value['kind'],
    type: string,
    text: string,
    size?: number | null,
    digest?: string | null,
    names?: readonly string[],
    parts?: readonly ValueIndex[],
  ])[];
  /** Parents come first. */
  readonly frames: readonly (Omit<Frame, 'index' | 'parent' | 'depth' | 'steps' | 'children'> & {
    readonly parent?: number;
  })[];
  readonly steps: readonly (readonly [
    kind: Step['kind'],
    frame: number,
    line: number,
    // The name of a module's variable starts with a dot.
    changes: Readonly<Record<string, ValueIndex | null>>,
    more: {
      readonly value?: ValueIndex;
      readonly expression?: ValueIndex;
      readonly caller?: number;
      readonly skipped?: number;
      readonly pass?: number;
      readonly name?: string;
      readonly before?: ValueIndex;
    },
  ])[];
  readonly secretLiterals: readonly string[];
  readonly failure: {
    readonly type: string;
    readonly message: string;
    readonly phase: Frame['phase'];
    /** How many steps had been taken. */
    readonly at: number;
    readonly place?: { readonly path: string; readonly line: number };
    readonly compared?: readonly [operator: string, left: ValueIndex, right: ValueIndex];
  } | null;
}
