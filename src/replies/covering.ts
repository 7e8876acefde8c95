import { byTestFunction } from '../attribution/test-ids.ts';
import { counted } from '../grouped.ts';
import type { Covering } from '../queries/covering.ts';
import type { RequestingTest } from '../queries/routes.ts';
import { coversElement } from '../verdicts/verdict.ts';
import { doubtsText } from './text/coverage-caveats.ts';
import { fit } from './text/fit.ts';
import { budgetBeside, isPaged, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, rangesText, type Reply } from './text/reply.ts';
import { survivorLine } from './verify.ts';

const LONGEST_ID = 160;

export function coveringReply(covering: Covering, paging: Paging): Reply {
  const head = `${covering.element}: ${covering.verdict}; ${covering.kind === 'route' ? routeSummary(covering) : summary(covering)}`;
  const doubts = lines(findings(covering), doubtsText(covering));
  const page = pageOf([...byTestFunction(covering.tests)], paging, budgetBeside(head, doubts), row);
  const tests = isPaged(paging) ? page.items.flatMap(([, cases]) => cases) : covering.tests;
  return {
    text: lines(head, ...page.rows, page.footer, doubts),
    data: {
      ...covering,
      testCount: covering.tests.length,
      tests,
      nextCursor: isPaged(paging) ? page.nextCursor : undefined,
    },
  };
}

function summary({ verdict, kind, tests, testsRecorded, statements, covered, missing }: Covering): string {
  const share = `${covered} of ${count(statements, 'line')}${missing.length > 0 && covered > 0 ? ` (not ${rangesText(missing)})` : ''}`;
  if (verdict === 'unknown') return 'the recording cannot tell';
  if (tests.length > 0)
    return `${count(tests.length, 'test')} ${tests.length === 1 ? 'runs' : 'run'} ${share}`;
  if (verdict === 'import-only') return `${share} ran, but only outside tests, as at import`;
  if (statements === 0) return 'there is no statement to run there';
  if (!testsRecorded) return `${share} ran`;
  return kind === 'function' || kind === 'method'
    ? `no test runs its body (${count(statements, 'line')})`
    : `no test runs its ${count(statements, 'line')}`;
}

function routeSummary({ tests, view, statements, covered, missing }: Covering): string {
  const statuses = [...counted(tests.flatMap((test) => test.statuses ?? []).sort())];
  const seen = statuses.map(([status, n]) => (n > 1 ? `${status} ×${n}` : status)).join(', ');
  const requests =
    tests.length > 0
      ? `${count(tests.length, 'test')} ${tests.length === 1 ? 'requests' : 'request'} it (${seen})`
      : 'no test requests it';
  if (!view) return requests;
  const gaps = missing.length > 0 && covered > 0 ? ` (not ${rangesText(missing)})` : '';
  const ran =
    view.tests > 0
      ? `${count(view.tests, 'test')} ${view.tests === 1 ? 'runs' : 'run'} ${covered} of ${count(statements, 'line')}${gaps}`
      : 'no test runs it';
  return `${requests}\nView ${view.element}: ${ran}`;
}

function row([id, cases]: [string, RequestingTest[]]): string {
  const [only] = cases;
  const name =
    cases.length === 1 && only!.id.length <= LONGEST_ID
      ? only!.id
      : `${clip(id, LONGEST_ID)}[×${cases.length}]`;
  const roles = new Set(cases.flatMap((each) => each.roles));
  const statuses = [...new Set(cases.flatMap((each) => each.statuses ?? []))].sort();
  const notes = [...statuses, ...(roles.has('run') ? [] : roles)];
  return notes.length > 0 ? `${name} (${notes.join(', ')})` : name;
}

/** What mutation testing found: a function's first survivor, or for a class or file the count of each verdict. */
function findings({ element, view, verified }: Covering): string | undefined {
  const own = verified
    .filter(coversElement)
    .find(({ path, name }) => (view?.element ?? element) === `${path}::${name}`);
  if (!own) {
    const labels = counted(verified.map(({ verdict, stale }) => (stale ? 'stale' : verdict)));
    const counts = [...labels].map(([label, n]) => `${n} ${label}`);
    return counts.length > 0 ? `Verified functions: ${counts.join(', ')}.` : undefined;
  }
  const [survivor, ...others] = own.survivors;
  if (own.stale) return `It was ${own.verdict}, which may no longer hold; verify it again.`;
  if (!survivor && own.reason) return `Not checked: ${own.reason}.`;
  if (!survivor)
    return own.verdict === 'checked' && own.depth === 'quick' ? 'Verified at quick depth only.' : undefined;
  const more = others.length > 0 ? ` (${others.length} more: verify_tests)` : '';
  const advice = survivor.tests[0] ? ` Strengthen ${fit(survivor.tests[0], 30)}.` : '';
  return `All pass with ${fit(survivorLine(survivor), 40)}${more}.${advice}`;
}
