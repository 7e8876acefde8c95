import type { CoveredBy, CoveredFunction } from '../queries/covered-by.ts';
import { doubtsText } from './text/coverage-caveats.ts';
import { budgetBeside, isPaged, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, type Reply } from './text/reply.ts';

/** A file in which only the module's own level runs. */
type Entry = CoveredFunction | { readonly path: string; readonly name?: undefined };

export function coveredByReply(covered: CoveredBy, paging: Paging): Reply {
  const { test, testCount, functions, classes, files } = covered;
  const what = [
    count(functions.length, 'function'),
    ...(classes.length ? [count(classes.length, 'class', 'classes')] : []),
  ];
  const runs =
    files.length > 0 ? `${what.join(', ')} in ${count(files.length, 'file')}` : 'no code outside the tests';
  const head = `${clip(test, 200)}${testCount > 1 ? ` (${testCount} tests)` : ''} runs ${runs}`;
  const withFunctions = new Set(functions.map(({ path }) => path));
  const entries: Entry[] = [...functions, ...files.filter(({ path }) => !withFunctions.has(path))];
  const doubts = doubtsText(covered);
  const page = pageOf(entries, paging, budgetBeside(head, doubts), row);
  return {
    text: lines(head + page.rows.join(''), page.footer, doubts),
    data: isPaged(paging)
      ? {
          ...covered,
          functions: page.items.filter(({ name }) => name !== undefined),
          nextCursor: page.nextCursor,
        }
      : covered,
  };
}

function row(entry: Entry, previous: Entry | undefined): string {
  if (entry.name === undefined) return `\n${entry.path} (module level)`;
  const name = entry.indirect ? `${entry.name} (indirect)` : entry.name;
  return previous?.path === entry.path ? `, ${name}` : `\n${entry.path}::${name}`;
}
