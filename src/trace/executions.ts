import { getOrMake } from '../grouped.ts';
import { definitionsAround } from '../python/definitions.ts';
import { statementsOf, type StatementFacts } from './statements.ts';
import { applyChanges, type Frame, type Step, type Trace, type Value } from './trace.ts';
import { isInert } from './values.ts';

/** One run of one statement, in one frame. */
export interface Execution {
  readonly frame: Frame;
  /** Its place among the frame's executions. */
  readonly position: number;
  readonly statement: StatementFacts;
  readonly steps: readonly Step[];
  /** The variables as it began, with those of the module that its function names. */
  readonly before: ReadonlyMap<string, Value>;
  /** The variables that it changed. */
  readonly effects: ReadonlyMap<string, Value | undefined>;
  /** The frames that it called or resumed. */
  readonly calls: readonly Frame[];
  /** Its return, yield or exception. */
  readonly result: Step | undefined;
  /** The line that the frame ran next. */
  readonly nextLine: number | undefined;
}

type Draft = { -readonly [Key in keyof Execution]: Execution[Key] } & {
  steps: Step[];
  calls: Frame[];
  effects: Map<string, Value | undefined>;
};

/** A trace's steps, grouped by statement. */
export class Executions {
  readonly #byFrame = new Map<Frame, Execution[]>();
  readonly #byStep = new Map<Step, Draft>();
  readonly #statements = new Map<string, ReadonlyMap<number, StatementFacts>>();
  readonly #names = new Map<string, string>();

  constructor(readonly trace: Trace) {
    for (const frame of trace.frames) this.#byFrame.set(frame, this.#group(frame));
    for (const { caller, frame } of trace.steps) {
      const calls = caller && this.#byStep.get(caller)?.calls;
      if (calls && calls.at(-1) !== frame) calls.push(frame);
    }
  }

  of(frame: Frame): readonly Execution[] {
    return this.#byFrame.get(frame)!;
  }

  at(step: Step | undefined): Execution | undefined {
    return step && this.#byStep.get(step);
  }

  statementsIn(path: string): ReadonlyMap<number, StatementFacts> {
    return getOrMake(this.#statements, path, () => {
      const source = this.trace.source(path);
      return source ? statementsOf(source) : new Map<number, StatementFacts>();
    });
  }

  /** `Cart.total` */
  nameOf({ path, line, name }: Frame): string {
    return getOrMake(this.#names, `${path}:${line}:${name}`, () => {
      const source = this.trace.source(path);
      const [own, outer] = (source ? definitionsAround(source.structure, line) : []).reverse();
      const isMethod = own?.firstLine === line && outer?.kind === 'class' && !name.startsWith('<');
      return isMethod ? `${outer.name.split('::').at(-1)}.${name}` : name;
    });
  }

  #group(frame: Frame): Execution[] {
    const statements = this.statementsIn(frame.path);
    const all: Draft[] = [];
    let variables = new Map<string, Value>();
    let open: Draft | undefined;
    for (const step of frame.steps) {
      const changes = step.globals.size > 0 ? new Map([...step.globals, ...step.changes]) : step.changes;
      if (changes.size > 0) applyChanges((variables = new Map(variables)), changes);
      // What changed while a generator was suspended is not its own doing.
      if (step.kind !== 'resume') for (const [name, value] of changes) open?.effects.set(name, value);
      const statement = statements.get(step.line);
      const isNew = !open || (step.kind === 'line' && statement !== open.statement);
      if (isNew && step.kind !== 'call' && statement) {
        if (open) open.nextLine = step.line;
        open = {
          ...{
            frame,
            statement,
            position: all.length,
            before: variables,
            result: undefined,
            nextLine: undefined,
          },
          ...{ steps: [], calls: [], effects: new Map() },
        };
        all.push(open);
      }
      if (!open) continue;
      open.steps.push(step);
      this.#byStep.set(step, open);
      if (step.kind === 'exception' || step.kind === 'yield' || step.kind === 'return') open.result ??= step;
    }
    return all;
  }
}

/** A comprehension, a generator expression or a lambda. */
export const isAnonymous = ({ name }: Frame): boolean => name.startsWith('<');

export const isGlobal = ({ steps }: Frame, name: string): boolean => steps[0]!.globals.has(name);

export const startOf = ({ steps }: Execution): number => steps[0]!.index;

/** What it returned, yielded or raised. A function that ends without `return` returns nothing to speak of. */
export function resultOf({ result, statement, frame }: Execution): Step | undefined {
  return result?.kind === 'return' && !/\breturn\b/.test(statement.key) && !isAnonymous(frame)
    ? undefined
    : result;
}

/** The values that a statement's text names, as it began: `self.rate`, where `rate` is a stored field. */
export function inputsOf({ statement, before }: Execution): Map<string, Value> {
  const inputs = new Map<string, Value>();
  for (const [name = '', ...attributes] of statement.reads) {
    let [label, value] = [name, before.get(name)];
    for (const attribute of attributes) {
      const part = value?.kind === 'object' && value.parts.find(([each]) => each === attribute);
      if (!part) break;
      [label, value] = [`${label}.${attribute}`, part[1]];
    }
    // `self.method(…)` says nothing about the rest of `self`.
    if (value && !isInert(value) && !(label === 'self' && attributes.length > 0)) inputs.set(label, value);
  }
  return inputs;
}

/** A call's arguments by parameter. Undefined where its start was not recorded. */
export function argumentsOf({ steps, parameters }: Frame): Map<string, Value> | undefined {
  const [first] = steps;
  if (first?.kind !== 'call') return undefined;
  return new Map(
    parameters.flatMap((name) => (first.changes.get(name) ? [[name, first.changes.get(name)!]] : [])),
  );
}
