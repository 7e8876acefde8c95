import { grouped } from '../grouped.ts';
import { Executions, inputsOf, isAnonymous, isGlobal, type Execution } from '../trace/executions.ts';
import type { ValuesAt } from '../trace/trace-test.ts';
import type { Frame, Step, Trace, Value } from '../trace/trace.ts';
import { isInert, shortened, show } from '../trace/values.ts';
import { fit } from './text/fit.ts';
import type { Paging } from './text/page.ts';
import { count, type Reply } from './text/reply.ts';
import {
  callText,
  effectText,
  fitRows,
  namedValues,
  narrowed,
  outcomeText,
  sourceText,
  type Row,
} from './trace-text.ts';

export function valuesReply(values: ValuesAt, paging: Paging): Reply {
  const { element, focus, expression, traces, others, notes } = values;
  const all = traces.map((trace) => new Executions(trace));
  const statement = focus.isFunction ? undefined : all[0]!.statementsIn(focus.path).get(focus.firstLine);
  const source =
    statement?.last === focus.lastLine ? ` ${shortened(traces[0]!.mask(statement.text), 100)}` : '';
  const when = focus.isFunction ? 'as each call ends' : 'before the line runs';
  const head = `${fit(element, 50)}${source}${expression ? `\n${fit(expression, 30)}, ${when}:` : ''}`;
  const sections = all.map((executions, place) => {
    const share = (executions.trace.status === 'passed' ? 0.5 : 1) * 0.7 ** place;
    return (focus.isFunction ? callRows : passRows)(values, executions, share);
  });
  const more = others > 0 ? [`${count(others, 'more test runs', 'more tests run')} it: name one.`] : [];
  const tests = traces.map(({ test, status }, place) => ({
    test,
    status,
    values: sections[place]!.slice(1).map(({ text }) => text.slice(1)),
  }));
  return {
    text: fitRows(head, sections.flat(), [...notes, ...more], paging),
    data: { element, expression, tests, others, notes },
  };
}

function titleOf(trace: Trace, amount: string): Row {
  return { text: `${outcomeText(trace)}: ${amount}`, weight: 10 };
}

/** The first and the last matter most; the last more so in a test that fails. */
function weightOf(place: number, total: number, { status }: Trace): number {
  const [fromStart, fromEnd] = [1 / (1 + place), 1 / (total - place)];
  return status === 'passed' ? Math.max(fromStart, 0.6 * fromEnd) : Math.max(0.6 * fromStart, fromEnd);
}

/** Numbers the texts, and folds those that repeat: `3-7: x=1`. */
function numbered(
  texts: readonly string[],
  numbers: readonly (number | undefined)[],
  total: number,
): { text: string; last: number }[] {
  const runs: { first: number; last: number }[] = [];
  for (const [place, text] of texts.entries()) {
    if (text === texts[place - 1] && numbers[place] === (numbers[place - 1] ?? NaN) + 1)
      runs.at(-1)!.last = place;
    else runs.push({ first: place, last: place });
  }
  return runs.map(({ first, last }) => {
    const number = first === last ? `#${numbers[first]} ` : `#${numbers[first]}-${numbers[last]} `;
    return { text: ` ${total > 1 && numbers[first] ? number : ''}${texts[first]}`, last };
  });
}

const widthFor = (rows: number): number => (rows <= 1 ? 420 : rows <= 3 ? 160 : 80);

/** Each pass over some lines: the values that they read, and what they did. */
function passRows({ focus, expression }: ValuesAt, executions: Executions, share: number): Row[] {
  const { trace } = executions;
  const isInner = (frame: Frame) =>
    isAnonymous(frame) && frame.calledAt?.path === focus.path && isInFocus(frame.calledAt.line);
  const isInFocus = (line: number) => focus.firstLine <= line && line <= focus.lastLine;
  const started = (step: Step) => (executions.at(step)?.steps[0] === step ? executions.at(step)! : []);
  const passes = trace.steps
    .flatMap(started)
    .filter(
      ({ statement, frame, steps }) =>
        isInFocus(statement.first) && !isInner(frame) && (!expression || steps[0]!.expression),
    );
  const title = titleOf(
    trace,
    passes.length > 0 ? count(trace.passes, 'pass', 'passes') : 'it does not reach the line',
  );
  if (passes.length === 0) return [title];
  const width = widthFor(passes.length * (share < 0.5 ? 3 : 1));
  const isOneLine = passes.every(({ statement }) => statement === passes[0]!.statement);
  const inputs = passes.map((pass) => (expression ? new Map<string, Value>() : inputsOf(pass)));
  const fixed = [...inputs[0]!].filter(
    ([name, value]) => passes.length > 2 && inputs.every((each) => each.get(name) === value),
  );
  const texts = passes.map((pass, place) => {
    if (expression) return show(pass.steps[0]!.expression!, width);
    const given = namedValues(
      [...inputs[place]!].filter(([name]) => !fixed.some(([each]) => each === name)),
      width,
    );
    const effect = effectText(pass, width).replace(/^returns /, '');
    return (
      [!isOneLine && `line ${pass.statement.first}:`, given, effect && `→ ${effect}`]
        .filter(Boolean)
        .join(' ') || 'no change'
    );
  });
  const folded = numbered(
    texts,
    passes.map(({ steps }) => steps[0]!.pass),
    trace.passes,
  );
  const rows = folded.map(({ text }, place): Row => ({
    text: fit(text, 250),
    weight: share * weightOf(place, folded.length, trace),
    under: title,
  }));
  const last = passes.at(-1)!;
  const unnamed = [...last.before].filter(
    ([name, value]) =>
      !isInert(value) && !inputs.at(-1)!.has(name) && !last.effects.has(name) && !isGlobal(last.frame, name),
  );
  const [always, rest] = [namedValues(fixed, 160), expression ? '' : namedValues(unnamed, 160)];
  return [
    title,
    ...(always ? [{ text: fit(` always ${always}`, 100), weight: share, under: title }] : []),
    ...rows,
    ...(rest
      ? [
          {
            text: fit(` other locals${passes.length > 1 ? ' at the last' : ''}: ${rest}`, 100),
            weight: share / 4,
            under: title,
          },
        ]
      : []),
  ];
}

/** Each call of a function, and under it what its lines did. */
function callRows({ expression, focus }: ValuesAt, executions: Executions, share: number): Row[] {
  const { trace } = executions;
  const frames = trace.frames.filter((frame) => !isAnonymous(frame) && frame.line >= focus.firstLine);
  const title = titleOf(trace, frames.length > 0 ? count(trace.passes, 'call') : 'it does not call it');
  const width = Math.min(200, widthFor(frames.length * (share < 0.5 ? 3 : 1)));
  const texts = frames.map((frame) => {
    if (!expression) return narrowed(width, 150, (each) => callText(executions, frame, each, true));
    const found = frame.steps.flatMap((step) => (step.expression ? show(step.expression, width) : []));
    return `${callText(executions, frame, 40)}: ${found.slice(-3).join(', ') || 'the call did not end'}`;
  });
  const folded = numbered(
    texts,
    frames.map(({ steps }) => steps[0]?.pass),
    trace.passes,
  );
  return [
    title,
    ...folded.flatMap(({ text, last }, place) => {
      const weight = share * weightOf(place, folded.length, trace);
      const row: Row = { text: fit(text, 200), weight, under: title };
      // The lines of one call say more than many calls do.
      const inner = weight >= share ? weight / 2.5 : weight / 8;
      return [row, ...(expression ? [] : lineRows(executions, frames[last]!, row, inner))];
    }),
  ];
}

function lineRows(executions: Executions, frame: Frame, under: Row, weight: number): Row[] {
  const byStatement = [...grouped(executions.of(frame), ({ statement }) => [statement]).values()];
  return byStatement.flatMap((passes, place) => {
    const effects = narrowed(passes.length > 1 ? 40 : 110, 90, (width) => folded(passes, width));
    const [first] = passes as [Execution];
    const repeats = passes.length > 1 ? ` ×${passes.length}` : '';
    const text = `  ${first.statement.first} ${sourceText(executions, first, 64)}${effects && `${repeats} → ${effects}`}`;
    return effects || first.result?.kind === 'return'
      ? { text, weight: weight * (1 + place / 1000), under }
      : [];
  });
}

/** The effects of a statement's passes: the first two and the last two. A variable's name is said once. */
function folded(passes: readonly Execution[], width: number): string {
  const ends = passes.length > 5 ? [...passes.slice(0, 2), undefined, ...passes.slice(-2)] : passes;
  const effects = ends
    .map((pass) => (pass ? effectText(pass, width).replace(/^returns /, '') : '…'))
    .filter(Boolean);
  if (effects.every((each) => each === '…')) return '';
  const name = /^[\w.]+=/.exec(effects[0]!)?.[0] ?? '';
  const isOne = passes.every(({ effects }) => effects.size <= 1);
  return effects
    .map((each, place) => (place > 0 && isOne && each.startsWith(name) ? each.slice(name.length) : each))
    .join('; ');
}
