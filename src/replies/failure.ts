import { structuredPatch } from 'diff';
import type { Cause } from '../history/causes.ts';
import { tally } from '../history/run.ts';
import type { Failure, Frame, Related } from '../runner/types.ts';
import type { Failures } from '../repair/get-failure.ts';
import { causeText, problemText } from './text/cause.ts';
import { printable } from '../printable.ts';
import { contextLines, seedsText } from './text/failure-context.ts';
import { fit, oneLine } from './text/fit.ts';
import { estimateTokens, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, type Reply } from './text/reply.ts';
import { distinct } from './run.ts';

export const DETAILS = ['brief', 'stack', 'full'] as const;
export type Detail = (typeof DETAILS)[number];

const BUDGETS = { brief: 150, stack: 700, full: 2500 };
const FOOTER = 16;
const SUSPECTS = 24;
const RELATED_VALUES = 4;
const STALE = 'The code has changed since: run it again.';

/** `brief` pages through causes; `stack` and `full` through the lines of the first. */
export function failureReply(failures: Failures, detail: Detail, paging: Paging): Reply {
  const { causes, others, stale, suspects } = failures;
  const problems = distinct(failures.problems);
  const data = { causes, problems, stale, suspects: suspects.slice(0, 10) };
  const tail = stale ? STALE : '';
  if (causes.length + problems.length === 0) {
    const counts = Object.entries(tally(others)).flatMap(([outcome, n]) => (n > 0 ? `${n} ${outcome}` : []));
    const reason = others.length === 1 && others[0]!.reason ? `: ${fit(oneLine(others[0]!.reason), 60)}` : '';
    const text =
      counts.length > 0 ? `No failure: ${counts.join(', ')} when last run${reason}` : 'No test has a result.';
    return { text: lines(text, tail), data };
  }
  const budget = BUDGETS[detail] - estimateTokens(tail);
  if (detail === 'brief') {
    const room = budget - (causes.length + problems.length > 1 ? FOOTER : 0);
    const page = pageOf([...causes, ...problems], paging, room, (item) => {
      if ('code' in item) return problemText(item, room);
      const seeds = item[0].failure ? seedsText(item[0].failure) : '';
      const hint = lines(seeds && ` ${seeds}`, item === causes[0] && suspectsLine(suspects));
      return lines(causeText(item, room - estimateTokens(hint) - 1), hint);
    });
    return { text: lines(...page.rows, page.footer, tail), data };
  }
  const [cause] = causes;
  const problem = problems[0]!;
  const all = cause
    ? causeLines(cause, detail, suspects)
    : [
        `${problem.code}: ${problem.cause}`,
        ...(problem.failure ? failureLines(problem.failure, detail) : []),
        problem.fix,
      ];
  const page = pageOf(
    all.flatMap((text) => printable(text).split('\n')),
    paging,
    budget,
    (line) => clip(line, 600),
  );
  const more = causes.length + problems.length - 1;
  return {
    text: lines(...page.rows, page.footer, more > 0 && `+${count(more, 'other cause')}: name a test`, tail),
    data,
  };
}

/** The top three, with a path said once. */
function suspectsLine(suspects: Failures['suspects']): string {
  const places = suspects
    .slice(0, 3)
    .map(({ path, line }, i) => (path === suspects[i - 1]?.path ? `:${line}` : `${path}:${line}`));
  while (places.length > 1 && estimateTokens(places.join(', ')) > SUSPECTS) places.pop();
  return places.length > 0 ? ` Suspects: ${fit(places.join(', '), SUSPECTS)}` : '';
}

function causeLines([first, ...rest]: Cause, detail: Detail, suspects: Failures['suspects']): string[] {
  const failures = [first.failure ?? [], first.otherFailures ?? []].flat();
  return [
    first.id,
    ...failures.flatMap((failure) => failureLines(failure, detail)),
    ...(suspects.length > 0 ? ['Suspects:'] : []),
    ...suspects.slice(0, 5).map(({ path, line, source }) => ` ${path}:${line}: ${source}`),
    ...(rest.length > 0 ? ['With the same cause:', ...rest.map(({ id }) => ` ${id}`)] : []),
  ];
}

function failureLines(failure: Failure, detail: Detail): string[] {
  const { phase, subtest, type, message, frames, locals, comparison, output } = failure;
  const section = (title: string, rows: readonly string[]) => (rows.length > 0 ? [`${title}:`, ...rows] : []);
  const shown = frames.filter(
    (frame, index) => frame.user || detail === 'full' || index === frames.length - 1,
  );
  const frameText = (frame: Frame) => `${frame.path}:${frame.line} in ${frame.function}: ${frame.source}`;
  const detailsOf = (related: Related): string[] => [
    ...related.frames
      .filter(({ user }, index, all) => user || (detail === 'full' && index === all.length - 1))
      .map(frameText),
    ...Object.entries(related.locals ?? {})
      .slice(0, detail === 'full' ? undefined : RELATED_VALUES)
      .map(([name, value]) => ` ${name} = ${value}`),
  ];
  return [
    [phase !== 'run' && `In ${phase}`, subtest, type, message].filter(Boolean).join(': '),
    ...contextLines(failure, detailsOf),
    ...section('Differences', comparison?.differences.map((text) => ` ${text}`) ?? []),
    ...section(
      'Stack, deepest last',
      shown.map((frame) => ` ${frameText(frame)}`),
    ),
    ...section(
      'Values',
      Object.entries(locals).map(([name, value]) => ` ${name} = ${value}`),
    ),
    ...(detail === 'full' && comparison
      ? section('- expected, + actual', diffLines(comparison.expected, comparison.actual))
      : []),
    ...(detail === 'full'
      ? Object.entries(output ?? {}).flatMap(([name, text]) => section(`Captured ${name}`, [text.trimEnd()]))
      : []),
  ];
}

function diffLines(expected: string, actual: string): string[] {
  const { hunks } = structuredPatch('', '', `${expected}\n`, `${actual}\n`, '', '', { context: 2 });
  return hunks.flatMap((hunk, index) => [...(index > 0 ? ['…'] : []), ...hunk.lines]);
}
