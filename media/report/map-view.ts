import type { State } from '../../src/report/data.ts';
import { h, refill, type Child } from './dom.ts';
import {
  breadcrumbs,
  card,
  command,
  empty,
  finding,
  functionRow,
  growingList,
  isQuick,
  verdictBar,
} from './parts.ts';
import {
  countStates,
  filesOf,
  functionsOf,
  isFailing,
  isFolder,
  sum,
  type Folder,
  type FunctionInFile,
  type Report,
} from './report.ts';
import { hrefOf, type Route } from './routes.ts';
import { templatesCard } from './templates.ts';
import { treemap } from './treemap.ts';
import { ALL_STATES, count, number, QUICK, share, STATES } from './words.ts';

export function mapView(report: Report, { subject, options }: Route): Child {
  const folder = report.folder(subject);
  const templates = templatesCard(report.folder(subject, report.data.templates).files);
  if (folder.files.length === 0) {
    return templates
      ? [breadcrumbs(report, subject), templates]
      : empty(`This report has no source files${subject && ` in ${subject}`}.`);
  }
  const functions = functionsOf(folder.files);
  const only = ALL_STATES.find((state) => state === options.get('only'));
  const isWhole = folder.files.length === report.data.files.length;
  return [
    report.data.warnings.map((warning) => h('p', 'notice warning', warning)),
    !isWhole && breadcrumbs(report, folder.path),
    summary(report, folder, functions, isWhole),
    functions.length > 0 &&
      h('section', 'card map', legend(subject, functions, only), treemap(report, folder, only)),
    h('div', 'columns', attention(report, functions, only), contents(folder)),
    templates,
  ];
}

function summary(
  report: Report,
  { files }: Folder,
  functions: readonly FunctionInFile[],
  isWhole: boolean,
): HTMLElement {
  const { data } = report;
  const counts = countStates(functions);
  const of = (...states: State[]): number => sum(states, (state) => counts.get(state) ?? 0);
  const [verified, weak] = [
    of('checked', 'partly-checked', 'pseudo-tested'),
    of('partly-checked', 'pseudo-tested'),
  ];
  const quick = functions.filter(({ fn }) => fn.quick && fn.state !== 'executed').length;
  const percent = isWhole
    ? `${data.percent}%`
    : share(
        sum(files, ({ covered }) => covered),
        sum(files, ({ total }) => total),
      );
  const failing = data.tests.filter(isFailing).length;
  const flaky = data.tests.filter((test) => test.flaky).length;
  const passing = data.tests.filter(({ outcome }) => outcome === 'passed').length;
  const others = data.tests.length - failing - passing;
  const rest = [
    failing > 0 && `${number(passing)} pass`,
    flaky > 0 && `${number(flaky)} flaky`,
    others > 0 && `${number(others)} skipped or other`,
  ].filter(Boolean);
  const hasOutcomes = data.tests.some(({ outcome }) => outcome);
  const figure = (value: string, label: Child, detail: Child, kind = ''): HTMLElement =>
    h('div', `figure ${kind}`, h('p', '', h('strong', '', value), ' ', label), h('p', 'muted', detail));
  return h(
    'section',
    { class: 'figures', 'aria-label': 'Summary' },
    isWhole && h('h1', 'unseen', `Tests of ${data.project}`),
    figure(
      percent,
      'of the code runs',
      `${data.branches ? 'Statements and branches' : 'Statements'} in ${count(files.length, 'file')}${isWhole && data.countsTests ? ', and in the tests' : ''}`,
    ),
    verified > 0
      ? figure(
          number(weak),
          `${weak === 1 ? 'function' : 'functions'} can break unnoticed`,
          `Of ${number(verified)} verified${quick > 0 ? `, ${number(quick)} at quick depth` : ' at full depth'}`,
          weak > 0 ? 'pseudo-tested' : 'checked',
        )
      : figure(
          '0',
          'functions verified',
          ['Run ', command('whotests verify'), ' for verdicts'],
          'import-only',
        ),
    figure(
      number(of('untested')),
      `${of('untested') === 1 ? 'function' : 'functions'} that no test runs`,
      `Of ${number(functions.length)} in all`,
      of('untested') > 0 ? 'untested' : 'checked',
    ),
    isWhole &&
      hasOutcomes &&
      figure(
        number(failing || passing),
        failing > 0
          ? failing === 1
            ? 'test fails'
            : 'tests fail'
          : passing === 1
            ? 'test passes'
            : 'tests pass',
        h('a', { href: hrefOf('tests') }, rest.join(', ') || 'See their times'),
        failing > 0 ? 'untested' : 'checked',
      ),
  );
}

function legend(subject: string, functions: readonly FunctionInFile[], only: State | undefined): HTMLElement {
  const counts = countStates(functions);
  const keys: HTMLElement[] = ALL_STATES.filter((state) => counts.has(state)).map((state) =>
    h(
      'a',
      {
        id: `key-${state}`,
        class: 'key',
        href: hrefOf('map', subject, { only: state === only ? undefined : state }),
        'aria-current': state === only && 'true',
      },
      h('span', `swatch paint ${state}`),
      h(
        'span',
        '',
        h('b', '', number(counts.get(state)!)),
        ` ${STATES[state].label}`,
        h('small', '', STATES[state].meaning),
      ),
    ),
  );
  const hasGaps = functions.some(({ fn }) => fn.missed > 0 && fn.missed < fn.statements);
  const gap = h(
    'span',
    'key plain',
    h('span', 'swatch paint executed', h('span', { class: 'gap', style: 'height:55%' })),
    h('span', '', 'Lines not run', h('small', '', 'Their share of a function')),
  );
  const quick = functions.filter(({ fn }) => isQuick(fn)).length;
  const quickKey = h(
    'span',
    'key',
    h('span', 'swatch paint checked quick'),
    h('span', '', h('b', '', number(quick)), ' of them at quick depth', h('small', '', QUICK.meaning)),
  );
  // The key of checked functions is the first.
  if (quick > 0) keys.splice(1, 0, quickKey);
  return h('nav', { class: 'legend', 'aria-label': 'Functions by verdict' }, keys, hasGaps && gap);
}

/** Sort order: pseudo-tested functions first, because they look safe, then the least covered. */
function urgency({ fn }: FunctionInFile): number {
  if (fn.state === 'pseudo-tested') return 1e6 + fn.statements;
  return fn.missed + 2 * (fn.survivors?.length ?? 0);
}

function attention(
  report: Report,
  functions: readonly FunctionInFile[],
  only: State | undefined,
): HTMLElement {
  const listed = functions.filter((placed) => (only ? placed.fn.state === only : urgency(placed) > 0));
  listed.sort((a, b) => urgency(b) - urgency(a));
  const rows = growingList(listed, (placed) => functionRow(placed, finding(report, placed)), 10);
  const note = only ? STATES[only].meaning : 'Where a test would help most';
  return card(
    only ? STATES[only].label : 'Start here',
    note,
    listed.length > 0 ? rows : empty('Nothing here needs a test, by what has been measured.'),
  );
}

function contents(folder: Folder): HTMLElement {
  const entries = folder.children.map((child) => {
    const files = filesOf(child);
    const [covered, total] = [sum(files, (file) => file.covered), sum(files, (file) => file.total)];
    const name = child.path.slice(folder.path.length).replace(/^\//, '') + (isFolder(child) ? '/' : '');
    return {
      name,
      href: hrefOf(isFolder(child) ? 'map' : 'file', child.path),
      covered,
      total,
      functions: functionsOf(files),
    };
  });
  type Entry = (typeof entries)[number];
  const untested = ({ functions }: Entry): number =>
    functions.filter(({ fn }) => fn.state !== 'checked' && fn.state !== 'executed').length;
  const columns: [string, (a: Entry, b: Entry) => number][] = [
    ['Name', (a, b) => a.name.localeCompare(b.name)],
    ['Functions', (a, b) => untested(a) - untested(b)],
    ['Not run', (a, b) => a.total - a.covered - (b.total - b.covered)],
    ['Covered', (a, b) => a.covered / a.total - b.covered / b.total],
  ];
  const body = h('tbody');
  const heads = columns.map(([name], i) => {
    const button = h('button', { type: 'button' }, name);
    button.onclick = () => sortBy(i, heads[i]!.ariaSort !== 'ascending');
    return h('th', { scope: 'col' }, button);
  });
  function sortBy(column: number, ascending: boolean): void {
    heads.forEach(
      (head, i) => (head.ariaSort = i !== column ? null : ascending ? 'ascending' : 'descending'),
    );
    entries.sort((a, b) => columns[column]![1](a, b) * (ascending ? 1 : -1));
    const rows = entries.map(({ name, href, covered, total, functions }) =>
      h(
        'tr',
        '',
        h('td', '', h('a', { href }, name)),
        h('td', '', verdictBar(functions)),
        h('td', '', number(total - covered)),
        h('td', '', share(covered, total)),
      ),
    );
    refill(body, rows);
  }
  sortBy(2, false);
  return card(
    'Files',
    folder.path && `In ${folder.path}/`,
    h('table', 'files', h('thead', '', h('tr', '', heads)), body),
  );
}
