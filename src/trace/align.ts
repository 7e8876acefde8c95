import { diffArrays } from 'diff';
import { differences, firstDifferences, type Difference } from './differences.ts';
import { argumentsOf, type Execution, type Executions } from './executions.ts';
import { applyChanges, type Frame, type Step, type Value } from './trace.ts';

/** A point at which two runs of a test differ. `left` is of the first trace, and `right` of the second. */
export type Divergence =
  | {
      readonly kind: 'value';
      /** What had just run, on each side. Of an argument, the call's first statement. */
      readonly left: Execution;
      readonly right: Execution;
      readonly role: 'variable' | 'argument' | 'result';
      /** Of the variable or parameter. Empty for a result. */
      readonly name: string;
      /** A result that is an exception has the kind `error`. */
      readonly values: readonly [left: Value, right: Value];
      readonly differences: readonly Difference[];
    }
  | {
      readonly kind: 'branch';
      /** What chose the way, on each side. */
      readonly left: Execution;
      readonly right: Execution;
      /** Undefined where the call ended. */
      readonly next: readonly [left: Execution | undefined, right: Execution | undefined];
    };

/** Past this many unequal items in one frame, only what both start with is paired. */
const MOST_EDITS = 400;
const MOST_DIFFERENCES = 20;

/** Pairs two traces by call and by statement, though the code differs, and gives what differs in order. */
export function* divergences(left: Executions, right: Executions): Generator<Divergence> {
  const rootsOf = ({ trace }: Executions) => trace.frames.filter(({ parent }) => !parent);
  yield* new Alignment(left, right).ofCalls(rootsOf(left), rootsOf(right));
}

/** Those of `found` that are not among `noise`: what differs between two runs of the left side's code. */
export function* withoutNoise(
  found: Iterable<Divergence>,
  noise: Iterable<Divergence>,
): Generator<Divergence> {
  const placeOf = ({ left, kind }: Divergence) => `${left.frame.path}:${left.statement.first} ${kind}`;
  const varying = new Set<string>();
  for (const each of noise) {
    if (each.kind === 'branch') varying.add(placeOf(each));
    else for (const { where } of each.differences) varying.add(`${placeOf(each)} ${each.name} ${where}`);
  }
  for (const each of found) {
    if (each.kind === 'branch') {
      if (!varying.has(placeOf(each))) yield each;
      continue;
    }
    const steady = each.differences.filter(
      ({ where }) => !varying.has(`${placeOf(each)} ${each.name} ${where}`),
    );
    if (steady.length > 0) yield { ...each, differences: steady };
  }
}

class Alignment {
  readonly #paired = new Set<Frame>();

  constructor(
    private readonly left: Executions,
    private readonly right: Executions,
  ) {}

  *ofCalls(lefts: readonly Frame[], rights: readonly Frame[]): Generator<Divergence> {
    const unpaired = (frames: readonly Frame[]) =>
      [...new Set(frames)].filter((each) => !this.#paired.has(each));
    const keyOf = ({ path, name, isTest }: Frame) => (isTest ? '' : `${path} ${name}`);
    for (const [[a], [b], isSame] of stretches(unpaired(lefts), unpaired(rights), keyOf)) {
      if (!isSame) continue;
      this.#paired.add(a!).add(b!);
      yield* this.#ofFrames(a!, b!);
    }
  }

  *#ofFrames(leftFrame: Frame, rightFrame: Frame): Generator<Divergence> {
    const [lefts, rights] = [this.left.of(leftFrame), this.right.of(rightFrame)];
    if (!lefts[0] || !rights[0]) return;
    let last = { left: lefts[0], right: rights[0] };
    for (const [name, value] of argumentsOf(leftFrame) ?? [])
      yield* ofValues(last, 'argument', name, value, argumentsOf(rightFrame)?.get(name));

    const [leftValues, rightValues] = [new Map(lefts[0].before), new Map(rights[0].before)];
    let [leftAt, rightAt] = [0, 0];
    for (const [a, b, isSame] of stretches(lefts, rights, ({ statement }) => statement.key)) {
      // Across steps that were not recorded, nothing can be paired.
      if ([...a, ...b].some(({ steps }) => steps.some(({ skipped }) => skipped > 0))) return;
      // A statement that both versions have, and only one ran, shows a branch. The others are edits.
      const edits = (own: readonly Execution[], other: Execution) => {
        const at = own.findIndex(
          ({ statement }) => !isSame && other.statement.keysAround?.has(statement.key),
        );
        return at < 0 ? own.length : at;
      };
      const [leftEdits, rightEdits] = [edits(a, rights[0]), edits(b, lefts[0])];
      for (const [from, to] of [
        [a.slice(0, leftEdits), b.slice(0, rightEdits)],
        [a.slice(leftEdits), b.slice(rightEdits)],
      ] as const) {
        if (from.length + to.length === 0) continue;
        const isBranch = from[0] === a[leftEdits] && to[0] === b[rightEdits];
        const hasRaised = last.left.result?.kind === 'exception' || last.right.result?.kind === 'exception';
        if (isBranch && !hasRaised) yield { kind: 'branch', ...last, next: [lefts[leftAt], rights[rightAt]] };
        yield* this.ofCalls(
          from.flatMap(({ calls }) => calls),
          to.flatMap(({ calls }) => calls),
        );
        last = { left: from.at(-1) ?? last.left, right: to.at(-1) ?? last.right };
        [leftAt, rightAt] = [leftAt + from.length, rightAt + to.length];
        for (const { effects } of from) applyChanges(leftValues, effects);
        for (const { effects } of to) applyChanges(rightValues, effects);
        for (const name of new Set([...from, ...to].flatMap(({ effects }) => [...effects.keys()]))) {
          const writer = (each: readonly Execution[]) => each.findLast(({ effects }) => effects.has(name));
          const writers = { left: writer(from) ?? last.left, right: writer(to) ?? last.right };
          yield* ofValues(writers, 'variable', name, leftValues.get(name), rightValues.get(name));
        }
        if (last.left.result?.kind === 'yield' && last.right.result?.kind === 'yield')
          yield* ofValues(last, 'result', '', last.left.result.value, last.right.result.value);
      }
    }
    if (!rightFrame.isTest)
      yield* ofValues(last, 'result', '', endOf(leftFrame)?.value, endOf(rightFrame)?.value);
  }
}

/** The step with what a call returned or raised. */
export function endOf({ steps }: Frame): Step | undefined {
  const last = steps.at(-1);
  if (last?.kind === 'unwind') return last.value ? last : steps.findLast(({ kind }) => kind === 'exception');
  return last?.kind === 'return' ? last : undefined;
}

function* ofValues(
  place: { left: Execution; right: Execution },
  role: 'variable' | 'argument' | 'result',
  name: string,
  left: Value | undefined,
  right: Value | undefined,
): Generator<Divergence> {
  if (!left || !right) return;
  const shown = firstDifferences(differences(left, right), MOST_DIFFERENCES).shown.filter(
    (each) => !isOfAddress(each),
  );
  if (shown.length > 0)
    yield { kind: 'value', ...place, role, name, values: [left, right], differences: shown };
}

/** An `id()`, which two processes do not share, though two forks of one do. */
function isOfAddress({ where, left, right }: Difference): boolean {
  const without = (text = '') => text.replace(/\b0x[\da-f]{9,}|\b\d{14,15}\b/gi, '');
  return (
    /\[\d{14,15}\]/.test(where) ||
    (left?.text !== right?.text && !!left && !!right && without(left.text) === without(right.text))
  );
}

/** Single items that both lists have, and between them the items that they do not share. */
function* stretches<T>(
  lefts: readonly T[],
  rights: readonly T[],
  keyOf: (item: T) => string,
): Generator<readonly [readonly T[], readonly T[], isSame: boolean]> {
  let [leftAt, rightAt] = [0, 0];
  while (leftAt < Math.min(lefts.length, rights.length) && keyOf(lefts[leftAt]!) === keyOf(rights[rightAt]!))
    yield [[lefts[leftAt++]!], [rights[rightAt++]!], true];
  const keys = [lefts, rights].map((items) => items.slice(leftAt).map(keyOf));
  let [leftEnd, rightEnd] = [leftAt, rightAt];
  for (const { added, removed, count } of diffArrays(keys[0]!, keys[1]!, { maxEditLength: MOST_EDITS }) ??
    []) {
    if (added) rightEnd += count;
    else if (removed) leftEnd += count;
    else {
      if (leftEnd > leftAt || rightEnd > rightAt)
        yield [lefts.slice(leftAt, leftEnd), rights.slice(rightAt, rightEnd), false];
      for (let i = 0; i < count; i++) yield [[lefts[leftEnd++]!], [rights[rightEnd++]!], true];
      [leftAt, rightAt] = [leftEnd, rightEnd];
    }
  }
  if (leftAt < lefts.length || rightAt < rights.length)
    yield [lefts.slice(leftAt), rights.slice(rightAt), false];
}
