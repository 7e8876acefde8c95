import { grouped } from '../grouped.ts';
import { differences, firstDifferences } from './differences.ts';
import { isAnonymous, isGlobal, resultOf, startOf, type Execution, type Executions } from './executions.ts';
import type { Frame, Place, Value } from './trace.ts';

/** What led to a failure, found by going back from it through returns, assignments and conditions. */
export interface Origin {
  /** Where it was raised, or where the test was when it was stopped. */
  readonly failing: Execution;
  /** From 1 for `failing` down towards 0: how directly each execution led to it. */
  readonly weights: ReadonlyMap<Execution, number>;
  /** The constants that those executions read, by `path:line`. */
  readonly constants: ReadonlyMap<string, Place & { readonly weight: number }>;
  /** The executions that passed the wrong value on, the latest first. The last one made it. */
  readonly carriers: readonly Execution[];
}

/** What a weight is multiplied by at each link. */
const FACTORS = { wrongValue: 0.97, decisive: 0.95, value: 0.8, rightValue: 0.45, condition: 0.6 };
const LIGHTEST = 0.02;
const MOST_EXECUTIONS = 1500;
/** Of a loop's changes to one value, or of its calls, only the last few are followed. */
const MOST_OF_A_KIND = 6;

export function originOf(executions: Executions): Origin | undefined {
  const failing = failingExecution(executions);
  return failing && new Search(executions).from(failing);
}

function failingExecution(executions: Executions): Execution | undefined {
  const { steps, failure, status } = executions.trace;
  if (status === 'stopped') return executions.at(steps.findLast(({ kind }) => kind === 'stopped'));
  if (!failure?.place) return undefined;
  const { path, line } = failure.place;
  const raised = steps.filter(
    (step) =>
      step.kind === 'exception' &&
      step.line === line &&
      step.frame.path === path &&
      step.frame.phase === failure.phase,
  );
  // In a recursion, the exception passes that line at every level.
  while (raised.length > 1 && isBeneath(raised.at(-2)!.frame, raised.at(-1)!.frame)) raised.pop();
  return executions.at(raised.at(-1));
}

function isBeneath(frame: Frame, outer: Frame): boolean {
  const hasRaised = frame.steps.at(-1)?.kind === 'unwind';
  return (
    hasRaised && frame.parent !== undefined && (frame.parent === outer || isBeneath(frame.parent, outer))
  );
}

class Search {
  readonly #weights = new Map<Execution, number>();
  readonly #constants = new Map<string, Place & { weight: number }>();
  readonly #stores: Map<string, Execution[]>;
  readonly #globalWriters: Map<string, Execution[]>;
  /** The value that a comparison found wrong, and its parts that differ. */
  readonly #wrong: { readonly name: string; readonly value: Value }[] = [];
  readonly #right: Value | undefined;

  constructor(private readonly executions: Executions) {
    const { frames, failure } = executions.trace;
    const all = frames.flatMap((frame) => executions.of(frame)).sort((a, b) => startOf(a) - startOf(b));
    this.#stores = grouped(all, ({ statement }) => statement.stores);
    this.#globalWriters = grouped(all, ({ frame, effects }) =>
      [...effects.keys()].filter((name) => isGlobal(frame, name)),
    );
    if (!failure?.compared) return;
    const { left, right, operator } = failure.compared;
    const [actual, expected] = /in$/.test(operator) ? [right, left] : [left, right];
    this.#right = expected;
    this.#wrong.push({ name: '', value: actual });
    if (operator !== '==') return;
    for (const { where, left: value, right: other } of firstDifferences(differences(left, right, true), 3)
      .shown) {
      // Under a key that should not be there, it is the key that is wrong.
      const isOfKey = !other && /['"]\]$/.test(where);
      if (value?.type && where && !isOfKey)
        this.#wrong.push({ name: /(\w+)\W*$/.exec(where)?.[1] ?? '', value });
    }
    this.#addContainers(left, right);
  }

  /** The containers on the way to the first difference. */
  #addContainers(left: Value, right: Value): void {
    const others = new Map(right.parts);
    const [name, value] =
      left.parts.find(
        ([each, part]) => others.has(each) && !differences(part, others.get(each)!, true).next().done,
      ) ?? [];
    if (name === undefined || !value?.size) return;
    this.#wrong.push({ name: name.replace(/\W/g, ''), value });
    this.#addContainers(value, others.get(name)!);
  }

  from(failing: Execution): Origin {
    const open = new Map([[failing, 1]]);
    const carriers: Execution[] = [];
    let tip = failing;
    while (open.size > 0 && this.#weights.size < MOST_EXECUTIONS) {
      let [execution, weight] = [failing, 0];
      for (const [each, heavy] of open) if (heavy > weight) [execution, weight] = [each, heavy];
      open.delete(execution);
      this.#weights.set(execution, weight);
      const offer = (source: Execution | undefined, factor: number): void => {
        if (source && !this.#weights.has(source) && weight * factor > (open.get(source) ?? LIGHTEST))
          open.set(source, weight * factor);
      };
      const sources = [...new Set(this.#sourcesOf(execution, weight))].filter(
        (each) => !this.#weights.has(each),
      );
      const carrier = execution === tip ? this.#carrierAmong(sources) : undefined;
      if (carrier) carriers.push((tip = carrier));
      // What is raised, and a constant, are explained by the condition that led there.
      const { keyword, reads } = execution.statement;
      const isDecided = !carrier && (keyword === 'raise' || (keyword === 'return' && reads.length === 0));
      for (const source of sources) {
        const isRight =
          execution === failing &&
          this.#right &&
          this.#products(source).some(([, value]) => looksSame(value, this.#right!));
        offer(
          source,
          source === carrier
            ? FACTORS.wrongValue
            : carrier || isRight || isDecided
              ? FACTORS.rightValue
              : FACTORS.value,
        );
      }
      for (const condition of this.#conditionsOf(execution))
        offer(
          condition,
          isDecided
            ? FACTORS.decisive * (condition.statement === execution.statement.control ? 1 : FACTORS.value)
            : carrier
              ? FACTORS.rightValue
              : FACTORS.condition,
        );
    }
    return { failing, weights: this.#weights, constants: this.#constants, carriers };
  }

  /** Of those that made the wrong value appear, the one that ended last. */
  #carrierAmong(sources: readonly Execution[]): Execution | undefined {
    const holds = (value: Value | undefined, name: string, depth = 0): boolean =>
      value !== undefined &&
      (this.#wrong.some(
        (wrong) =>
          looksSame(value, wrong.value) &&
          (depth === 0 || isDistinct(value) || name.replace(/\W/g, '') === wrong.name),
      ) ||
        (depth < 3 && value.parts.some(([part, inner]) => holds(inner, part, depth + 1))));
    const carries = (source: Execution): boolean =>
      this.#products(source).some(([name, value]) => {
        const isNew = source.statement.binds.includes(name) || !holds(source.before.get(name), name);
        return isNew && holds(value, name);
      });
    const ended = ({ steps }: Execution) => steps.at(-1)!.index;
    return sources.filter(carries).sort((a, b) => ended(b) - ended(a))[0];
  }

  #products(execution: Execution): [string, Value][] {
    const result = resultOf(execution)?.value;
    const changed = [...execution.effects].flatMap(([name, value]): [string, Value][] =>
      value ? [[name, value]] : [],
    );
    return result ? [['', result], ...changed] : changed;
  }

  /** The executions that made what this one used. */
  *#sourcesOf(execution: Execution, weight: number): Generator<Execution> {
    const { frame, statement, before, calls } = execution;
    for (const called of lastOfEach(calls, ({ path, line }) => `${path}:${line}`)) {
      yield* this.executions
        .of(called)
        .filter(({ result }) => result)
        .slice(-MOST_OF_A_KIND)
        .filter((each) => resultOf(each) ?? each.result?.kind === 'return');
      yield* this.#changersIn(called);
    }
    for (const [name = '', ...attributes] of statement.reads) {
      if (isGlobal(frame, name)) {
        this.#noteConstant(frame.path, name, weight);
        const earlier = this.#globalWriters.get(name)?.filter((each) => startOf(each) < startOf(execution));
        yield* lastOfEach(earlier ?? [], (each) => each.statement, 2);
      } else if (before.has(name)) yield* this.#writersOf(execution, name, attributes[0]);
      for (const attribute of attributes) {
        const earlier = this.#stores.get(attribute)?.filter((each) => startOf(each) < startOf(execution));
        yield* lastOfEach(earlier ?? [], (each) => each.statement, 2);
        if (!earlier?.length) this.#noteConstant(frame.path, attribute, weight);
      }
    }
  }

  /** Back to where the variable was bound, with every change to its value since. */
  *#writersOf(
    { frame, position }: Execution,
    name: string,
    attribute: string | undefined,
  ): Generator<Execution> {
    const all = this.executions.of(frame);
    const fieldOf = (value: Value | undefined) => value?.parts.find(([each]) => each === attribute)?.[1];
    let changes = 0;
    for (let at = position - 1; at >= 0; at--) {
      const earlier = all[at]!;
      if (earlier.statement.binds.includes(name)) {
        yield earlier;
        return;
      }
      const [old, changed] = [earlier.before.get(name), earlier.effects.get(name)];
      const isOtherField = fieldOf(changed) !== undefined && fieldOf(changed) === fieldOf(old);
      if (changed && !isOtherField && changes++ < MOST_OF_A_KIND) yield earlier;
    }
    const caller = this.executions.at(frame.steps[0]!.caller);
    if (caller) yield caller;
    // pytest passes a fixture's result under the fixture's name.
    const fixture =
      !frame.parent && this.executions.trace.frames.find((each) => each.name === name && !each.parent);
    const given =
      fixture && this.executions.of(fixture).find(({ result }) => result && result.kind !== 'exception');
    if (given) yield given;
  }

  /** The executions by which a call changed an object that it was given. */
  #changersIn(frame: Frame): Execution[] {
    const changers = this.executions
      .of(frame)
      .filter(({ effects, statement }) =>
        frame.parameters.some((name) => effects.has(name) && !statement.binds.includes(name)),
      );
    return lastOfEach(changers, ({ statement }) => statement, 2);
  }

  /** The header that let it run, and the earlier conditions whose blocks, had they run, could have changed the result. */
  #conditionsOf({ frame, position, statement }: Execution): Execution[] {
    if (isAnonymous(frame)) return [];
    const earlier = this.executions.of(frame).slice(Math.max(0, position - 200), position);
    const statements = this.executions.statementsIn(frame.path);
    const used = new Set(statement.reads.flat());
    const matters = ({ statement: header }: Execution): boolean => {
      if (header === statement.control) return true;
      for (let line = header.last + 1; line <= header.blockEnd; line++) {
        const { keyword = '', binds = [], stores = [], reads = [] } = statements.get(line) ?? {};
        const changed = keyword === '' ? [...binds, ...stores, reads[0]?.[0] ?? ''] : [];
        if (/^(return|raise|break|continue)$/.test(keyword) || changed.some((name) => used.has(name)))
          return true;
      }
      return false;
    };
    const headers = earlier.filter((each) =>
      /^(if|elif|while|for|except|case)$/.test(each.statement.keyword),
    );
    return lastOfEach(headers, (each) => each.statement, 1).filter(matters);
  }

  #noteConstant(path: string, name: string, weight: number): void {
    for (const { first: line, keysAround, keyword, key } of this.executions.statementsIn(path).values()) {
      const isIt = !keysAround && keyword === '' && key.startsWith(`${name} `) && /^\S+ (: .* )?= /.test(key);
      if (isIt && !this.#constants.has(`${path}:${line}`))
        this.#constants.set(`${path}:${line}`, { path, line, weight: weight * FACTORS.value });
    }
  }
}

function lastOfEach<T>(items: readonly T[], kindOf: (item: T) => unknown, most = MOST_OF_A_KIND): T[] {
  return [...grouped(items, (item) => [kindOf(item)]).values()].flatMap((same) =>
    same.slice(-most).reverse(),
  );
}

/** The sides of a comparison are kept at greater length than the values at a step. */
function looksSame(a: Value, b: Value): boolean {
  return (
    a.type === b.type && a.size === b.size && a.kind !== 'opaque' && differences(a, b).next().done === true
  );
}

/** Unlikely to be found inside another value by chance. */
function isDistinct({ text, size }: Value): boolean {
  return size !== 0 && !/^(None|True|False|-?[012](\.0)?|'')$/.test(text);
}
