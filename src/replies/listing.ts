import { byTestFunction, splitTestId } from '../attribution/test-ids.ts';
import { counted } from '../grouped.ts';
import type { Listing, ListRequest } from '../runs/list-tests.ts';
import { problemText } from './text/cause.ts';
import { fit, oneLine } from './text/fit.ts';
import { estimateTokens, pageOf, type Paging } from './text/page.ts';
import { count, lines, type Reply } from './text/reply.ts';
import { distinct } from './run.ts';

const BUDGET = 160;
const LONGEST_ROW = 60;
/** With more files than this, counts are given by folder. */
const MOST_FILES = 30;

/** Counts by file; the tests themselves once the request narrows them down. */
export function listingReply({ tests, problems }: Listing, request: ListRequest, paging: Paging): Reply {
  const files = counted(tests.map(({ id }) => splitTestId(id).path));
  const faults = distinct(problems.filter(({ warning }) => !warning));
  const head = lines(
    `${count(tests.length, 'test')} in ${count(files.size, 'file')}${faults.length > 0 ? '; not all could be collected' : ''}`,
    faults[0] && problemText(faults[0], 80),
    faults.length > 1 && `+${count(faults.length - 1, 'more problem')}`,
  );
  const budget = BUDGET - estimateTokens(head);
  const narrowed = Boolean(request.keyword || request.marker) || files.size === 1;
  const functions = byTestFunction(tests);
  const page =
    narrowed || (request.path && functions.size <= 20)
      ? testRows(functions, paging, budget)
      : countRows(
          files.size > MOST_FILES && !paging.limit && !paging.cursor ? byFolder(files) : files,
          paging,
          budget,
        );
  return {
    text: lines(head, ...page.rows, page.footer),
    data: {
      total: tests.length,
      tests: tests.map(({ id, location, markers }) => ({ id, ...location, markers })),
      problems,
    },
    unable: faults.length > 0 && tests.length === 0,
    failed: faults.length > 0,
  };
}

function testRows(functions: Map<string, { id: string }[]>, paging: Paging, budget: number) {
  const [only] = functions.size === 1 ? functions.values() : [];
  const folded = [...functions].map(([id, cases]) =>
    cases.length > 1 ? `${id}[×${cases.length}]` : cases[0]!.id,
  );
  return pageOf(only?.map(({ id }) => id) ?? folded, paging, budget, (id, previous) => {
    const { path } = splitTestId(id);
    const text = oneLine(previous && splitTestId(previous).path === path ? id.slice(path.length) : id);
    return paging.limit ? text : fit(text, LONGEST_ROW);
  });
}

function countRows(counts: Map<string, number>, paging: Paging, budget: number) {
  const page = pageOf([...counts], paging, budget, ([path, n]) => `${fit(oneLine(path), LONGEST_ROW)} ${n}`);
  const isByFolder = [...counts.keys()].some((path) => path.endsWith('/'));
  const left = counts.size - page.items.length;
  return isByFolder && page.footer
    ? { ...page, footer: `+${left} more: narrow by path, or give a limit` }
    : page;
}

/** The entries of the outermost folder that has several, the largest first. */
function byFolder(files: Map<string, number>): Map<string, number> {
  const paths = [...files.keys()];
  let stem = paths[0]!.replace(/[^/]*$/, '');
  while (!paths.every((path) => path.startsWith(stem))) stem = stem.replace(/[^/]*\/$/, '');
  const entries = new Map<string, number>();
  for (const [path, n] of files) {
    const entry = path.slice(0, path.indexOf('/', stem.length) + 1 || undefined);
    entries.set(entry, (entries.get(entry) ?? 0) + n);
  }
  return entries.size === files.size ? files : new Map([...entries].sort((a, b) => b[1] - a[1]));
}
