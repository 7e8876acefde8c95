import type { CoveringTest } from '../attribution/attribution.ts';
import { byTestFunction } from '../attribution/test-ids.ts';
import type { Covering } from '../workspace/covering.ts';
import { doubtsText } from './doubts.ts';
import { budgetBeside, pageOf, type Paging } from './page.ts';
import { rangesText } from './ranges.ts';
import { clip, count, lines, type Reply } from './reply.ts';

const LONGEST_ID = 160;

export function coveringReply(covering: Covering, paging: Paging): Reply {
  const head = `${covering.element}: ${covering.verdict}; ${summary(covering)}`;
  const doubts = doubtsText(covering);
  const page = pageOf([...byTestFunction(covering.tests)], paging, budgetBeside(head, doubts), row);
  const isPaged = paging.limit !== undefined || paging.cursor !== undefined;
  const tests = isPaged ? page.items.flatMap(([, cases]) => cases) : covering.tests;
  return {
    text: lines(head, ...page.rows, page.footer, doubts),
    data: {
      ...covering,
      testCount: covering.tests.length,
      tests,
      nextCursor: isPaged ? page.nextCursor : undefined,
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

function row([id, cases]: [string, CoveringTest[]]): string {
  const [only] = cases;
  const name =
    cases.length === 1 && only!.id.length <= LONGEST_ID
      ? only!.id
      : `${clip(id, LONGEST_ID)}[×${cases.length}]`;
  const roles = new Set(cases.flatMap((each) => each.roles));
  return roles.has('run') ? name : `${name} (${[...roles].join(', ')})`;
}
