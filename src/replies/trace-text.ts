import { printable } from '../printable.ts';
import { endOf } from '../trace/align.ts';
import { differences, firstDifferences, type Difference } from '../trace/differences.ts';
import { argumentsOf, inputsOf, resultOf, type Execution, type Executions } from '../trace/executions.ts';
import type { Frame, Trace, Value } from '../trace/trace.ts';
import { shortened, show } from '../trace/values.ts';
import { fit } from './text/fit.ts';
import { estimateTokens as estimate, isPaged, pageOf, type Paging } from './text/page.ts';
import { count, lines } from './text/reply.ts';

// The wording that the replies of trace_test share.

const TRACE_TOKENS = 400;
const FOOTER_TOKENS = 16;

/** The general estimate takes any sign outside ASCII for two tokens. These are one, with the space before them. */
const estimateTokens = (text: string): number =>
  estimate(text) - (text.match(/[→…×]| (?=[→…×])/g)?.length ?? 0);

/** One line of a reply. A default reply holds the heaviest that fit, in their order. */
export interface Row {
  readonly text: string;
  readonly weight: number;
  /** It makes no sense without this one. */
  readonly under?: Row | undefined;
}

/** `head` and `notes` are always shown. `limit` and `cursor` list all rows in order. */
export function fitRows(
  head: string,
  rows: readonly Row[],
  notes: readonly string[],
  paging: Paging,
  hint = '',
): string {
  const tail = fit(notes.join('\n'), 90);
  let room = TRACE_TOKENS - FOOTER_TOKENS - estimateTokens(`${head}\n${tail}\n${hint}`);
  if (isPaged(paging)) {
    const page = pageOf(rows, paging, room, ({ text }) => text);
    return printable(lines(head, ...page.rows, page.footer, tail));
  }
  const chosen = new Set<Row>();
  let misses = 0;
  for (const row of rows.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight)) {
    const needed: Row[] = [];
    for (let each: Row | undefined = row; each && !chosen.has(each); each = each.under) needed.push(each);
    const cost = needed.reduce((sum, { text }) => sum + estimateTokens(text) + 1, 0);
    if (cost <= room) {
      room -= cost;
      for (const each of needed) chosen.add(each);
    } else if (++misses > 30) break;
  }
  const left = rows.length - chosen.size;
  const footer = left > 0 && `+${count(left, 'row')}: cursor=0 lists all${hint}`;
  return printable(
    lines(head, ...rows.filter((row) => chosen.has(row)).map(({ text }) => text), footer, tail),
  );
}

/** `tests/test_cart.py::test_total fails` */
export function outcomeText({ test, status }: Trace): string {
  return `${fit(test, 50)} ${{ passed: 'passes', failed: 'fails', skipped: 'is skipped, or fails as expected', stopped: 'did not end in time' }[status]}`;
}

/** Words something with ever narrower values until it fits `budget` tokens. */
export function narrowed(width: number, budget: number, word: (width: number) => string): string {
  let text = word(width);
  while (width > 24 && estimateTokens(text) > budget) text = word((width = Math.floor(width * 0.65)));
  return estimateTokens(text) > budget ? fit(text, budget) : text;
}

/** `a=1, b='x'`, in about `width` characters. */
export function namedValues(values: Iterable<readonly [string, Value | undefined]>, width: number): string {
  const all = [...values];
  const shown = all.slice(0, Math.max(2, Math.floor(width / 14)));
  const text = ([name, value]: (typeof all)[number], room: number) =>
    value ? `${name}=${show(value, room - name.length)}` : `del ${name}`;
  // What the short values do not need goes to the long ones.
  const lengths = shown.map((each) => text(each, width).length);
  const fair = width / shown.length;
  const short = lengths.filter((length) => length <= fair);
  const room =
    (width - short.reduce((sum, length) => sum + length, 0)) / Math.max(1, shown.length - short.length);
  return [
    ...shown.map((each) => text(each, Math.floor(room))),
    ...(all.length > shown.length ? ['…'] : []),
  ].join(', ');
}

/** `Cart.total(rate=0.1) → 27.0` */
export function callText(executions: Executions, frame: Frame, width: number, withSelf = false): string {
  const given = argumentsOf(frame);
  const isNew = frame.name === '__init__';
  const shown = [...(given ?? [])].filter(([name, value]) => {
    // Among many arguments, these are most often defaults.
    const isUnused =
      (/^(kw)?args$/.test(name) || (!withSelf && given!.size > 3)) &&
      (value.size === 0 || value.text === 'None');
    return !isUnused && (name === 'self' ? withSelf && !isNew : name !== 'cls');
  });
  const name = executions.nameOf(frame).replace(/\.__init__$/, '');
  const yielded = frame.steps.flatMap(({ kind, value }) => (kind === 'yield' && value ? value : []));
  const end = endOf(frame);
  const isPassedOn = frame.children.some((child) => endOf(child)?.value === end?.value);
  const items = yielded
    .slice(0, 3)
    .map((value) => show(value, Math.floor(width / Math.min(3, yielded.length))));
  const endings = [
    yielded.length > 0 && `yields ${items.join(', ')}${yielded.length > 3 ? ` +${yielded.length - 3}` : ''}`,
    end?.value &&
      end.kind !== 'return' &&
      end.value.type !== 'GeneratorExit' &&
      `raises ${isPassedOn ? end.value.type : show(end.value, width)}`,
    end?.value &&
      end.kind === 'return' &&
      (end.value.text !== 'None' || !(isNew || yielded.length > 0)) &&
      `→ ${show(end.value, width)}`,
    frame.steps.at(-1)?.kind === 'await' && `waits at line ${frame.steps.at(-1)!.line}`,
  ];
  return [`${name}(${given ? namedValues(shown, width) : '…'})`, ...endings.filter(Boolean)].join(' ');
}

/** What a statement did: `total=25`, `→ 27.0`, `raises KeyError('a')`, `true`. */
export function effectText(execution: Execution, width: number): string {
  const { statement, effects, before, nextLine } = execution;
  const result = resultOf(execution);
  const links = linksText(execution);
  // A variable that is given the value that it had shows no change.
  const bound =
    result || nextLine === undefined
      ? []
      : statement.binds.flatMap((name) =>
          before.has(name) && !effects.has(name) && statement.keyword === ''
            ? [[name, before.get(name)] as const]
            : [],
        );
  const changes = [...effects, ...bound].flatMap(
    ([name, value]): (readonly [string, Value | undefined])[] => {
      const old = before.get(name);
      if (!old || !value || statement.binds.includes(name) || value.kind !== 'object') return [[name, value]];
      const fields = value.parts.filter(
        ([field, part]) => old.parts.find(([each]) => each === field)?.[1] !== part,
      );
      return fields.map(([field, part]) => [`${name}.${field}`, part]);
    },
  );
  const decides =
    /^(if|elif|while)$/.test(statement.keyword) &&
    statement.blockEnd > statement.last &&
    result?.kind !== 'exception';
  const isTaken = nextLine !== undefined && statement.last < nextLine && nextLine <= statement.blockEnd;
  const isKnown = nextLine !== undefined || execution.result !== undefined;
  const verb = { exception: 'raises', yield: 'yields' }[result?.kind as string] ?? 'returns';
  return [
    links,
    decides && isKnown && String(isTaken),
    changes.length > 0 && namedValues(changes, width),
    result?.value && `${verb} ${show(result.value, width)}`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** `merge: 240 → 160 rows, dropna: 160 → 150 rows` */
export function linksText({ steps }: Execution): string {
  const links = steps.flatMap(({ link, value }) => {
    if (!link || !value) return [];
    const { name, before } = link;
    if (value.kind !== 'table') return `${name}: ${show(value, 30)}`;
    const missingIn = ({ parts }: Value) =>
      (parts[0]?.[1].parts ?? []).reduce(
        (sum, [, { text }]) => sum + Number(/(\d+) missing/.exec(text)?.[1] ?? 0),
        0,
      );
    const columnsOf = ({ text }: Value) => /(\d+) columns/.exec(text)?.[1];
    const [from, to] = [before, value].map(missingIn);
    const isResized = before.size !== value.size;
    // Picking a column, or a group, is no link worth naming.
    if (!isResized && (name === '[…]' || name === 'groupby')) return [];
    const isReshaped =
      !isResized && columnsOf(before) && columnsOf(value) && columnsOf(before) !== columnsOf(value);
    const rows = isResized
      ? `${before.size} → ${value.size} rows`
      : isReshaped
        ? `${columnsOf(before)} → ${columnsOf(value)} columns`
        : `${value.size} rows`;
    return `${name}: ${rows}${from !== to && before.parts[0] && value.parts[0] ? ` (${from} → ${to} missing)` : ''}`;
  });
  return [...links.slice(0, 8), ...(links.length > 8 ? ['…'] : [])].join(', ');
}

export function sourceText({ trace }: Executions, { statement }: Execution, width = 100): string {
  return shortened(trace.mask(statement.text), width);
}

/** `total += price [total=20, price=5] → total=25` */
export function executionText(executions: Executions, execution: Execution, width: number): string {
  const effect = effectText(execution, width);
  const inputs = [...inputsOf(execution)].filter(([, value]) => value !== resultOf(execution)?.value);
  const given = namedValues(inputs, width);
  return `${sourceText(executions, execution)}${given && ` | ${given}`}${effect && ` → ${effect.replace(/^returns /, '')}`}`;
}

/** `['a']: 1 != 2`. `words` name the two sides where one lacks the place. */
export function differenceText(
  { where, left, right }: Difference,
  words = ['unexpected', 'missing'],
  between = '!=',
): string {
  const sides =
    left && right
      ? `${show(left, 50)} ${between} ${show(right, 50)}`
      : `${words[left ? 0 : 1]} ${show((left ?? right)!, 70)}`;
  return `${where && `${shortened(where, 60)}: `}${sides}`;
}

/** The failure on one line, and the places at which the two sides of its comparison differ. */
export function failureText({ failure }: Trace): { text: string; differences: string[] } {
  if (!failure) return { text: '', differences: [] };
  const { type, message, compared, place, phase } = failure;
  const where = `${phase === 'call' ? '' : ` in ${phase}`}${place ? ` at ${place.path}:${place.line}` : ''}`;
  if (!compared) {
    const first = message
      .trim()
      .split('\n')
      .slice(0, message.startsWith('assert') ? 1 : 3)
      .map((line) => line.trim())
      .join(' ');
    return { text: `${where}: ${fit([type, first].filter(Boolean).join(': '), 50)}`, differences: [] };
  }
  const { left, operator, right } = compared;
  const { shown, total } = firstDifferences(operator === '==' ? differences(left, right, true) : [], 3);
  const inner = shown.filter((each) => each.left !== left).map((each) => differenceText(each));
  const width = inner.length > 0 ? 30 : 70;
  const more = total > shown.length ? [`+${total - shown.length} more`] : [];
  return {
    text: `${where}: ${fit(`assert ${show(left, width)} ${operator} ${show(right, width)}`, 60)}`,
    differences: inner.length > 0 ? [...inner, ...more] : [],
  };
}
