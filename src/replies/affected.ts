import { isUnder, splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { grouped } from '../grouped.ts';
import type { Affected, AffectedTest } from '../queries/affected.ts';
import { duration } from './text/fit.ts';
import { budgetBeside, isPaged, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, type Reply } from './text/reply.ts';

/** Tests that share a reason: one function's cases, or a whole file's tests where they are many. */
interface Group {
  readonly id: string;
  readonly reason: string;
  readonly tests: AffectedTest[];
}

const LONGEST = 160;
/** With more test functions than this, a default reply lists files. */
const MOST_FUNCTIONS = 12;

export function affectedReply(affected: Affected, paging: Paging): Reply {
  const listed = affected.all ? [] : withoutCoveredPrefixes(affected.tests);
  const byFunction = groupsOf(listed, withoutParameters);
  const isBrief = !isPaged(paging) && byFunction.length > MOST_FUNCTIONS;
  const groups = isBrief ? groupsOf(listed, (id) => splitTestId(id).path) : byFunction;
  const [problem] = affected.syntaxErrors;
  const head = lines(
    headline(affected, listed),
    problem && `Syntax error at ${clip(problem.path, LONGEST)}:${problem.line}: ${problem.message}.`,
  );
  const page = pageOf(groups, paging, budgetBeside(head), row);
  const hidden = groups.length - page.items.length;
  const footer = isBrief
    ? `${hidden > 0 ? `+${hidden} more. ` : ''}Set limit to list the tests.`
    : page.footer;
  return {
    text: lines(head, ...page.rows, footer),
    data: isPaged(paging)
      ? { ...affected, tests: page.items.flatMap(({ tests }) => tests), nextCursor: page.nextCursor }
      : affected,
  };
}

function headline(affected: Affected, listed: readonly AffectedTest[]): string {
  const { all, reason, total, seconds, totalSeconds, changed } = affected;
  if (all)
    return `All tests${totalSeconds > 0 ? ` (${total}, ${duration(totalSeconds)})` : ''}: ${clip(reason!, 240)}.`;
  if (listed.length === 0) {
    if (changed.length === 0) return 'No test is affected: nothing has changed.';
    const files = changed.length === 1 ? clip(changed[0]!, LONGEST) : count(changed.length, 'file');
    return `No test is affected: none depends on what changed in ${files}.`;
  }
  const unrecorded = listed.filter(({ prefix }) => prefix).length;
  if (unrecorded === listed.length) return 'Only tests that have not been recorded are affected.';
  const extra = unrecorded > 0 ? `, and ${unrecorded} not yet recorded` : '';
  const expected = totalSeconds > 0 ? `; about ${duration(seconds)} of ${duration(totalSeconds)}` : '';
  return `${listed.length - unrecorded} of ${count(total, 'test')} affected${extra}${expected}`;
}

/** Leaves out a prefix whose recorded tests are listed anyway. */
function withoutCoveredPrefixes(tests: readonly AffectedTest[]): AffectedTest[] {
  return tests.filter(
    ({ id, prefix }) => !prefix || !tests.some((other) => other.id !== id && isUnder(other.id, id)),
  );
}

/** In order of first appearance, with each reason's groups together. */
function groupsOf(tests: readonly AffectedTest[], keyOf: (id: string) => string): Group[] {
  return [...grouped(tests, ({ reason }) => [reason])].flatMap(([reason, own]) =>
    [...grouped(own, ({ id }) => [keyOf(id)])].map(([id, tests]) => ({ id, reason, tests })),
  );
}

function row({ id, reason, tests }: Group, previous: Group | undefined): string {
  const many = id.includes('::') ? `[×${tests.length}]` : ` (${tests.length})`;
  const name = tests.length === 1 ? clip(tests[0]!.id, LONGEST) : clip(id, LONGEST) + many;
  const failed = tests.some((test) => test.failed) ? ' (failed last time)' : '';
  return lines(reason !== previous?.reason && `${clip(reason, 200)}:`, `  ${name}${failed}`);
}
