import type { Divergence } from '../trace/align.ts';
import type { Comparison } from '../trace/compare/compare.ts';
import { codeOf, type Hunk } from '../trace/compare/edits.ts';
import { inputsOf, type Execution, type Executions } from '../trace/executions.ts';
import { show } from '../trace/values.ts';
import { fit } from './text/fit.ts';
import type { Paging } from './text/page.ts';
import { count, type Reply } from './text/reply.ts';
import {
  differenceText,
  failureText,
  fitRows,
  namedValues,
  outcomeText,
  sourceText,
  type Row,
} from './trace-text.ts';

const HUNK_LINES = 4;

export function comparisonReply(comparison: Comparison, paging: Paging): Reply {
  const { failing, passing, breaking, notes } = comparison;
  const { test, status } = failing.trace;
  const head = outcomeText(failing.trace) + failureText(failing.trace).text;
  const differing = passing ? divergenceRows(comparison, passing) : [];
  const basis: Row[] = breaking
    ? editRows(failing, breaking)
    : [
        {
          weight: 10,
          text: passing
            ? `No earlier version passes. The nearest case that does: ${fit(passing.trace.test, 50)}`
            : 'No earlier version passes, and no similar test does. Trace it without compare.',
        },
      ];
  const edits = breaking?.hunks.map(({ path, name, line, then, now }) => {
    const [before, after] = [then, now].map((lines) => codeOf(lines).map(failing.trace.mask));
    return { path, name, line, then: before, now: after };
  });
  return {
    text: fitRows(head, [...basis, ...differing], notes, paging),
    data: {
      test,
      status,
      since: breaking?.since,
      edits,
      comparedWith: passing?.trace.test,
      differences: differing.slice(1).map(({ text }) => text.slice(1)),
      notes,
    },
  };
}

function editRows(
  { trace }: Executions,
  { hunks, edits, since, isCutShort }: NonNullable<Comparison['breaking']>,
): Row[] {
  const placeOf = ({ path, name, line }: Hunk) => (name ? `${path}::${name}` : `${path}:${line}`);
  const places = new Set(hunks.map(placeOf)).size;
  const which = edits === 1 ? 'The only edit' : `${places} of ${count(edits, 'edit')}`;
  const undone = isCutShort
    ? 'Time ran out before fewer were tried; with these undone it passes'
    : `With ${hunks.length > 1 ? 'these' : 'this'} undone it passes`;
  const title: Row = { text: `${which} since ${since} broke it. ${undone}:`, weight: 10 };
  const side = (sign: string, lines: readonly string[]) => {
    const code = codeOf(lines).map((line) => `\n ${sign} ${fit(trace.mask(line), 30)}`);
    return (
      code.slice(0, HUNK_LINES).join('') +
      (code.length > HUNK_LINES ? ` (+${count(code.length - HUNK_LINES, 'line')})` : '')
    );
  };
  return [
    title,
    ...hunks.flatMap((hunk, place) => {
      const row = { text: ` ${placeOf(hunk)}${hunk.name && `, line ${hunk.line}`}`, weight: 3, under: title };
      return [
        row,
        { text: (side('-', hunk.then) + side('+', hunk.now)).slice(1), weight: 2 / (1 + place), under: row },
      ];
    }),
  ];
}

/** The first of each place. Between two tests, inputs differ by design, so a branch tells most. */
function divergenceRows({ failing, breaking, divergences }: Comparison, passing: Executions): Row[] {
  const words = breaking ? ['then', 'now'] : ['passing', 'failing'];
  const seen = new Set<string>();
  const rows: Row[] = [];
  const title: Row = { text: `First differences, ${words.join(' → ')}:`, weight: 0 };
  let branches = 0;
  for (const each of divergences) {
    const { frame, statement } = each.right;
    const isOwnPath = frame.isTest && each.left.frame.line !== frame.line && !breaking;
    const key = `${frame.path}:${statement.first} ${each.kind === 'value' ? each.role + each.name : ''}`;
    if ((isOwnPath && each.kind === 'branch') || seen.has(key) || !seen.add(key)) continue;
    // An input that differs is passed along, which need not be said at every stop.
    const change =
      each.kind === 'value' &&
      JSON.stringify(each.differences.map(({ left, right }) => [left?.text, right?.text]));
    if (change && !breaking && (seen.has(change) || !seen.add(change))) continue;
    const isFirstBranch = each.kind === 'branch' && branches++ === 0;
    const weight =
      rows.length === 0 ? 2.5 : isFirstBranch ? 1.5 : rows.length < 6 ? 1 / (1 + rows.length) : 0;
    rows.push({ text: ` ${fit(divergenceText(each, passing, failing, words), 110)}`, weight, under: title });
  }
  return rows.length > 0 ? [title, ...rows] : [{ text: 'No recorded value or branch differs.', weight: 1 }];
}

function divergenceText(
  divergence: Divergence,
  passing: Executions,
  failing: Executions,
  [then, now]: string[],
): string {
  const { left, right } = divergence;
  const { path, line: start } = right.frame;
  const given = (execution: Execution) => namedValues(inputsOf(execution), 60);
  const statement = `${path}:${right.statement.first} ${sourceText(failing, right)}`;
  if (divergence.kind === 'branch') {
    const way = (executions: Executions, next: Execution | undefined) =>
      next ? `goes on to \`${sourceText(executions, next, 40)}\`` : 'ends the call';
    const [a, b] = [given(left), given(right)];
    const inputs = a === b ? [a && ` | ${a}`, '', ''] : ['', a && ` (${a})`, b && ` (${b})`];
    return `${statement}${inputs[0]}\n  ${then}${inputs[1]} ${way(passing, divergence.next[0])}; ${now}${inputs[2]} ${way(failing, divergence.next[1])}`;
  }
  const { role, name, values, differences } = divergence;
  const raises = values.map((value) => (role === 'result' && value.kind === 'error' ? 'raises ' : ''));
  const label = name || 'result';
  const isUnseen =
    differences[0]!.left?.text === differences[0]!.right?.text &&
    differences[0]!.left?.digest !== differences[0]!.right?.digest;
  const changes = isUnseen
    ? `${label}${differences[0]!.where} differs past the part that was kept`
    : differences[0]!.where === '' && differences[0]!.left === values[0]
      ? `${label}: ${raises[0]}${show(values[0], 60)} → ${raises[1]}${show(values[1], 60)}`
      : differences
          .slice(0, 3)
          .map((each) =>
            differenceText(
              { ...each, where: `${label}${/^[[.]|^$/.test(each.where) ? '' : ' '}${each.where}` },
              [`only ${then}`, `only ${now}`],
              '→',
            ),
          )
          .join('; ');
  if (role === 'argument') return `${path}:${start} ${failing.nameOf(right.frame)} is given ${changes}`;
  return `${statement}${given(right) && ` | ${given(right)}`}\n  ${changes}`;
}
