import type { CoveredBy, CoveredFunction, RenderedTemplate } from '../queries/covered-by.ts';
import { doubtsText } from './text/coverage-caveats.ts';
import { budgetBeside, isPaged, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, listed, rangesText, type Reply } from './text/reply.ts';

const MOST_ROUTES = 3;

/** Without a name it is a template, or a file in which only the module's own level runs. */
type Entry =
  CoveredFunction | (Partial<RenderedTemplate> & { readonly path: string; readonly name?: undefined });

export function coveredByReply(covered: CoveredBy, paging: Paging): Reply {
  const { test, testCount, functions, classes, files, templates = [], routes = [] } = covered;
  const what = [
    count(functions.length, 'function'),
    ...(classes.length ? [count(classes.length, 'class', 'classes')] : []),
  ];
  const runs =
    files.length > 0 ? `${what.join(', ')} in ${count(files.length, 'file')}` : 'no code outside the tests';
  const rendered = templates.length > 0 ? `, and renders ${count(templates.length, 'template')}` : '';
  const answers = routes.map(({ id, statuses }) => `${clip(id, 80)} (${statuses.join(', ')})`);
  const requested = answers.length > 0 ? `\nRequests ${listed(answers, MOST_ROUTES)}` : '';
  const head = `${clip(test, 200)}${testCount > 1 ? ` (${testCount} tests)` : ''} runs ${runs}${rendered}${requested}`;
  const withFunctions = new Set(functions.map(({ path }) => path));
  // What only shared fixtures run, such as migrations, follows the templates.
  const direct = new Set(functions.flatMap(({ path, indirect }) => (indirect ? [] : path)));
  const entries: Entry[] = [
    ...functions.filter(({ path }) => direct.has(path)),
    ...templates,
    ...functions.filter(({ path }) => !direct.has(path)),
    ...files.filter(({ path }) => !withFunctions.has(path)),
  ];
  const doubts = doubtsText(covered);
  const page = pageOf(entries, paging, budgetBeside(head, doubts), row);
  return {
    text: lines(head + page.rows.join(''), page.footer, doubts),
    data: isPaged(paging)
      ? {
          ...covered,
          functions: page.items.filter(({ name }) => name !== undefined),
          ...(covered.templates && { templates: templates.filter((each) => page.items.includes(each)) }),
          nextCursor: page.nextCursor,
        }
      : covered,
  };
}

function row(entry: Entry, previous: Entry | undefined): string {
  if (entry.name === undefined)
    return entry.ranges ? `\n${entry.path}:${rangesText(entry.ranges, 4)}` : `\n${entry.path} (module level)`;
  const name = entry.indirect ? `${entry.name} (indirect)` : entry.name;
  return previous?.path === entry.path ? `, ${name}` : `\n${entry.path}::${name}`;
}
