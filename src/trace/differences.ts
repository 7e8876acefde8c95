import type { Value } from './trace.ts';
import { isSame } from './values.ts';

/** One place at which two values differ. A side that lacks the place is undefined. */
export interface Difference {
  /** `['a'][0].price`, or `row 3, price` in a table. Empty for the values as a whole. */
  readonly where: string;
  readonly left: Value | undefined;
  readonly right: Value | undefined;
}

const NUMBER = /^(int|float|bool|u?int\d+|float\d+)$/;
/** The tolerance of `pytest.approx`. */
const CLOSE = 1e-6;
const CONTEXT = 20;

/**
 * The keys, items, fields, rows and cells that differ, as far as both values were kept. `asPython` takes numbers
 * that are equal or close for the same, whatever their types.
 */
export function* differences(
  left: Value,
  right: Value,
  asPython = false,
  where = '',
): Generator<Difference, void> {
  if (left === right) return;
  if (right.type === 'approx' && right.parts[0])
    return yield* differences(left, right.parts[0][1], true, where);
  if (asPython && NUMBER.test(left.type) && NUMBER.test(right.type)) {
    const [a, b] = [Number(left.text), Number(right.text)];
    const isClose = /float/.test(left.type + right.type) && Math.abs(a - b) <= CLOSE * Math.abs(b);
    if (isClose) return;
  }
  const isAlike =
    left.type === right.type || (asPython && left.kind === right.kind && left.kind !== 'object');
  if (isAlike && (left.kind === 'opaque' || right.kind === 'opaque')) return;
  const inner = isAlike && left.kind === right.kind ? INNER[left.kind] : undefined;
  let found = false;
  for (const difference of inner?.(left, right, asPython, where) ?? []) {
    found = true;
    yield difference;
  }
  const isOtherBeyond =
    !asPython && left.digest !== undefined && right.digest !== undefined && left.digest !== right.digest;
  if (!found && (!isAlike || left.text !== right.text || left.size !== right.size || isOtherBeyond))
    yield { where, left, right };
}

type Inner = (left: Value, right: Value, asPython: boolean, where: string) => Iterable<Difference, void>;

const isWhole = ({ parts, size = parts.length }: Value): boolean => parts.length >= size;
const plain = (text: string): Value => ({ kind: 'plain', type: '', text, parts: [] });

function byName(label: (where: string, name: string) => string): Inner {
  return function* (left, right, asPython, where) {
    const [lefts, rights] = [new Map(left.parts), new Map(right.parts)];
    for (const [name, part] of lefts) {
      const other = rights.get(name);
      if (other) yield* differences(part, other, asPython, label(where, name));
      else if (isWhole(right)) yield { where: label(where, name), left: part, right: undefined };
    }
    for (const [name, part] of isWhole(left) ? rights : [])
      if (!lefts.has(name)) yield { where: label(where, name), left: undefined, right: part };
  };
}

const byKey = byName((where, name) => `${where}[${name}]`);
const byField = byName((where, name) => (/^\d/.test(name) ? `${where}.args[${name}]` : `${where}.${name}`));

/** After an insertion every item would differ, so the items that both lists end with are left out. */
const ofLists: Inner = function* (left, right, asPython, where) {
  if (left.size === right.size || !isWhole(left) || !isWhole(right))
    return yield* byKey(left, right, asPython, where);
  const shorter = Math.min(left.parts.length, right.parts.length);
  let [head, tail] = [0, 0];
  while (head < shorter && isSame(left.parts[head]![1], right.parts[head]![1])) head++;
  while (head + tail < shorter && isSame(left.parts.at(-1 - tail)![1], right.parts.at(-1 - tail)![1])) tail++;
  const cut = (value: Value): Value => {
    const parts = value.parts.slice(0, value.parts.length - tail);
    return { ...value, parts, size: parts.length };
  };
  yield* byKey(cut(left), cut(right), asPython, where);
};

const ofSets: Inner = function* (left, right, _, where) {
  if (!isWhole(left) || !isWhole(right)) return;
  const only = (one: Value, other: Value) =>
    one.parts.flatMap(([, item]) => (other.parts.some(([, each]) => isSame(item, each)) ? [] : item));
  for (const item of only(left, right)) yield { where, left: item, right: undefined };
  for (const item of only(right, left)) yield { where, left: undefined, right: item };
};

const ofTexts: Inner = function* (left, right, _, where) {
  if (left.text === right.text || Math.max(left.text.length, right.text.length) <= 3 * CONTEXT) return;
  let at = 0;
  while (left.text[at] === right.text[at]) at++;
  const start = Math.max(0, at - CONTEXT);
  const near = (value: Value): Value => {
    const text = value.text.slice(start, at + CONTEXT);
    return plain(`${start > 0 ? '…' : ''}${text}${at + CONTEXT < value.text.length ? '…' : ''}`);
  };
  yield { where, left: near(left), right: near(right) };
};

const ofArrays: Inner = function* (left, right, asPython, where) {
  const shapeOf = ({ text }: Value) => text.split(',')[0]!;
  if (shapeOf(left) !== shapeOf(right))
    yield { where: `${where}.shape`, left: plain(shapeOf(left)), right: plain(shapeOf(right)) };
  yield* byKey(left, right, asPython, where);
};

const ofTables: Inner = function* (left, right, asPython, where) {
  const at = (text: string) => `${where} ${text}`.trim();
  if (left.size !== right.size)
    yield { where: at('rows'), left: plain(`${left.size}`), right: plain(`${right.size}`) };
  const [[, leftColumns] = [], ...leftRows] = left.parts;
  const [[, rightColumns] = [], ...rightRows] = right.parts;
  if (!leftColumns || !rightColumns) return;
  const columns = [...byName((_, name) => at(`column ${name}`))(leftColumns, rightColumns, false, '')];
  const isOfMissing = ({ left, right }: Difference) => left?.text.split(',')[0] === right?.text.split(',')[0];
  yield* columns.filter((each) => !isOfMissing(each));
  // Where rows were dropped or added, the labels of those that follow say little.
  if (left.size !== right.size && leftRows.length === left.size && rightRows.length === right.size) {
    const keyOf = ([, row]: Value['parts'][number]) => row.parts.map(([, cell]) => cell.text).join();
    const [lefts, rights] = [new Set(leftRows.map(keyOf)), new Set(rightRows.map(keyOf))];
    for (const row of leftRows)
      if (!rights.has(keyOf(row))) yield { where: at(`row ${row[0]}`), left: row[1], right: undefined };
    for (const row of rightRows)
      if (!lefts.has(keyOf(row))) yield { where: at(`row ${row[0]}`), left: undefined, right: row[1] };
    return;
  }
  for (const [place, [label, row]] of leftRows.slice(0, rightRows.length).entries()) {
    const [otherLabel, other] = rightRows[place]!;
    if (label !== otherLabel)
      yield { where: at(`label of row ${place}`), left: plain(label), right: plain(otherLabel) };
    for (const cell of byName((_, name) => at(`row ${label}, ${name}`))(row, other, asPython, ''))
      if (cell.left && cell.right) yield cell;
  }
  yield* columns.filter(isOfMissing);
};

const INNER: Partial<Record<Value['kind'], Inner>> = {
  list: ofLists,
  set: ofSets,
  dict: byKey,
  object: byField,
  error: byField,
  text: ofTexts,
  array: ofArrays,
  table: ofTables,
};

/** The first few, and how many there are, up to a thousand. */
export function firstDifferences(
  all: Iterable<Difference>,
  most: number,
): { shown: Difference[]; total: number } {
  const found: Difference[] = [];
  for (const difference of all) if (found.push(difference) >= 1000) break;
  return { shown: found.slice(0, most), total: found.length };
}
