import { MISSED, UNRECORDED, type ReportFile, type ReportTest } from '../../src/report/data.ts';
import { h, isShortcut, refill, type Child } from './dom.ts';
import { highlight } from './highlight.ts';
import {
  badge,
  breadcrumbs,
  empty,
  finding,
  growingList,
  mutation,
  sign,
  testRow,
  verdictBar,
} from './parts.ts';
import { functionsOf, isFailing, type Report } from './report.ts';
import { hrefOf, remember, type Route } from './routes.ts';
import { count, dotted, number, share } from './words.ts';

/** The source, with the tests of the chosen line beside it. With a test, the lines that it runs stand out. */
export function fileView(report: Report, { subject, options }: Route): Child {
  const file = [...report.data.files, ...report.data.templates].find(({ path }) => path === subject);
  if (!file) return empty(`This report has no file ${subject}.`);
  const followed = report.data.tests.findIndex(({ id }) => id === options.get('test'));
  const test = report.data.tests[followed]?.id;
  const rows = sourceRows(report, file, followed);
  const source = h(
    'div',
    {
      class: 'source card',
      tabindex: 0,
      role: 'group',
      'aria-label': 'Source. The arrow keys move between statements.',
    },
    rows,
  );
  const panel = h('aside', { class: 'panel card', 'aria-label': 'Tests of the chosen line' });
  const spoken = h('p', { class: 'unseen', role: 'status' });
  const gaps = gapsOf(file);
  let chosen = 0;

  const choose = (line: number | undefined, block?: ScrollLogicalPosition): void => {
    const row = line && rows[line - 1];
    if (!line || !row) return;
    rows[chosen - 1]?.classList.remove('chosen');
    row.classList.add('chosen');
    chosen = line;
    refill(panel, linePanel(report, file, line));
    spoken.textContent = `Line ${line}: ${row.querySelector('code')!.textContent}. ${panel.querySelector('.card-head p')!.textContent}`;
    remember(hrefOf('file', file.path, { line, test }), 'replaceState');
    if (block) row.scrollIntoView({ block });
  };
  source.onclick = ({ target }) => {
    const row = (target as Element).closest('.line');
    if (row && !(target as Element).closest('a')) choose(rows.indexOf(row as HTMLElement) + 1);
  };

  const after = (lines: readonly number[]): number | undefined => lines.find((line) => line > chosen);
  const before = (lines: readonly number[]): number | undefined => lines.findLast((line) => line < chosen);
  const moves: Record<string, () => void> = {
    j: () => choose(after(file.lines), 'nearest'),
    k: () => choose(before(file.lines), 'nearest'),
    n: () => choose(after(gaps) ?? gaps[0], 'center'),
    p: () => choose(before(gaps) ?? gaps.at(-1), 'center'),
  };
  const next = h(
    'button',
    { type: 'button', class: 'button', disabled: gaps.length === 0 },
    gaps.length > 0 ? `Next gap (${gaps.length})` : 'No gaps',
  );
  next.onclick = moves.n!;
  const page = h(
    'div',
    'file',
    h(
      'div',
      'file-head',
      breadcrumbs(report, file.path),
      !report.isTemplate(file) && verdictBar(functionsOf([file])),
      h('span', '', h('b', '', share(file.covered, file.total)), ' covered'),
      next,
    ),
    test &&
      h(
        'p',
        'notice',
        'Marked: the lines that ',
        h('a', { href: hrefOf('test', test) }, test),
        ' runs. ',
        h('a', { href: hrefOf('file', file.path) }, 'Show all tests'),
      ),
    h('div', 'split', source, panel),
    spoken,
  );
  page.onkeydown = (event) => {
    const arrow = event.target === source ? { ArrowDown: 'j', ArrowUp: 'k' }[event.key] : undefined;
    const move = isShortcut(event) && moves[arrow ?? event.key];
    if (!move) return;
    event.preventDefault();
    move();
    source.focus({ preventScroll: true });
  };
  refill(panel, outline(report, file, test));
  queueMicrotask(() => {
    source.focus({ preventScroll: true });
    choose(Number(options.get('line')), 'center');
  });
  return page;
}

function sourceRows(report: Report, file: ReportFile, followed: number): HTMLElement[] {
  const marks = new Map(file.lines.map((line, i) => [line, file.marks[i]!]));
  const headers = new Map(file.functions.map((fn) => [fn.line, fn]));
  const survivors = Map.groupBy(
    file.functions.flatMap((fn) => fn.survivors ?? []),
    ({ line }) => line,
  );
  const partial = new Set(file.partial);
  const starts = statementStarts(file);
  return highlight(file.text, report.isTemplate(file)).map((code, index) => {
    const line = index + 1;
    const [mark, fn] = [marks.get(starts.get(line) ?? line), headers.get(line)];
    const [kind, text] = gutterOf(report, mark);
    const classes = [
      'line',
      kind,
      partial.has(line) && 'partial',
      followed >= 0 && report.includes(mark ?? 0, followed) && 'followed',
    ];
    if (fn) code.append(badge(fn));
    if (partial.has(line)) code.append(h('span', 'badge partly-checked', 'Branch not taken'));
    return h(
      'div',
      classes.filter(Boolean).join(' '),
      h('span', 'no', line),
      h('span', 'hits', !starts.has(line) && text),
      code,
      survivors.get(line)?.map(mutation),
    );
  });
}

/** Maps each continuation line to the first line of its statement. */
function statementStarts({ spans }: ReportFile): Map<number, number> {
  return new Map(
    spans.flatMap(([first, last]) => Array.from({ length: last - first }, (_, i) => [first + 1 + i, first])),
  );
}

function gutterOf(report: Report, mark: number | undefined): [kind: string, text: string] {
  if (mark === undefined) return ['', ''];
  if (mark === MISSED) return ['missed', '0'];
  if (mark === UNRECORDED) return ['unrecorded', '?'];
  if (mark === 0) return report.data.perTest ? ['outside', '·'] : ['ran', '✓'];
  return ['ran', number(report.sizeOf(mark))];
}

/** The lines to step through: the start of each block that did not run, survivors, and missed branches. */
function gapsOf({ lines, marks, partial, functions }: ReportFile): number[] {
  const missed = lines.filter((_, i) => marks[i] === MISSED && marks[i - 1] !== MISSED);
  const survivors = functions.flatMap((fn) => fn.survivors?.map(({ line }) => line) ?? []);
  return [...new Set([...missed, ...partial, ...survivors])].sort((a, b) => a - b);
}

function outline(report: Report, file: ReportFile, test: string | undefined): Child {
  const key = (name: string): HTMLElement => h('kbd', '', name);
  const rows = file.functions.map((fn) =>
    h(
      'li',
      '',
      h(
        'a',
        { class: 'row', href: hrefOf('file', file.path, { line: fn.line, test }) },
        sign(fn),
        h('span', 'named', h('code', '', dotted(fn.name))),
      ),
    ),
  );
  const help = [
    'Choose a line to see its tests. ',
    key('j'),
    key('k'),
    ' move, ',
    key('n'),
    key('p'),
    ' jump between gaps.',
  ];
  return [
    h(
      'div',
      'card-head',
      h('h2', '', report.isTemplate(file) ? 'Template' : count(file.functions.length, 'function')),
      h('p', 'muted', help),
    ),
    h('ul', 'rows compact', rows),
  ];
}

function linePanel(report: Report, file: ReportFile, line: number): Child {
  const fn = file.functions.findLast((each) => each.line <= line && line <= each.lastLine);
  const start = statementStarts(file).get(line) ?? line;
  const own = file.marks[file.lines.indexOf(start)];
  // A header runs on import and a comment never runs, so for both show the tests of the function's body.
  const isHeader = fn !== undefined && (fn.line === start || own === undefined);
  const mark = isHeader ? fn.tests || undefined : own;
  const tests = mark !== undefined && mark > 0 ? report.testsOf(mark) : [];
  const word =
    fn?.name
      .split('::')
      .at(-1)!
      .replace(/^_+|_+$/g, '') ?? '';
  const isNamed = ({ id }: ReportTest): number =>
    Number(word.length > 2 && id.includes(word, id.indexOf('::')));
  tests.sort(
    (a, b) => Number(isFailing(b)) - Number(isFailing(a)) || isNamed(b) - isNamed(a) || a.size - b.size,
  );

  const describe = (): string => {
    if (tests.length > 0)
      return `${count(tests.length, 'test runs', 'tests run')} it${tests.length > 1 ? ', the most specific first' : ''}.`;
    if (mark === UNRECORDED || (isHeader && fn.state === 'unknown'))
      return 'It was written after the tests ran.';
    if (mark === MISSED || (isHeader && fn.state === 'untested')) return 'No test runs it.';
    if (mark === undefined && !isHeader) return 'No measured statement starts here.';
    return report.data.perTest
      ? 'It runs on import, outside every test.'
      : 'It ran. The coverage data does not say in which tests.';
  };
  const back =
    !report.isTemplate(file) && h('a', { class: 'back', href: hrefOf('file', file.path) }, 'All functions');
  return [
    h(
      'div',
      'card-head',
      h('h2', '', isHeader ? 'Function' : `Line ${line}`),
      back,
      h('p', 'muted', describe()),
    ),
    fn &&
      h(
        'div',
        'about',
        h('code', '', dotted(fn.name)),
        h('p', '', badge(fn), ' ', finding(report, { file, fn })),
        fn.note && h('p', 'muted', fn.note),
      ),
    growingList(tests, (test) => testRow(test), 30),
  ];
}
