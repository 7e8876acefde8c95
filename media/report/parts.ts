import type { ReportFunction, ReportSurvivor, ReportTest } from '../../src/report/data.ts';
import { h, refill, type Child } from './dom.ts';
import { countStates, isFailing, type FunctionInFile, type Report } from './report.ts';
import { hrefOf } from './routes.ts';
import { ALL_STATES, count, dotted, number, QUICK, STATES } from './words.ts';

/** A check at quick depth tried few changes, so it must not pass for one at full depth. */
export const isQuick = ({ state, quick }: ReportFunction): boolean => state === 'checked' && quick === true;
export const classOf = (fn: ReportFunction): string => (isQuick(fn) ? `${fn.state} quick` : fn.state);
const wordsOf = (fn: ReportFunction): typeof QUICK => (isQuick(fn) ? QUICK : STATES[fn.state]);

export function sign(fn: ReportFunction): HTMLElement {
  const { label, sign: mark } = wordsOf(fn);
  return h('span', { class: `sign ${classOf(fn)}`, role: 'img', 'aria-label': label, title: label }, mark);
}

export function badge(fn: ReportFunction): HTMLElement {
  const { sign: mark, label, meaning } = wordsOf(fn);
  return h(
    'span',
    { class: `badge ${classOf(fn)}`, title: meaning },
    h('span', { 'aria-hidden': 'true' }, `${mark} `),
    label,
  );
}

export function verdictBar(functions: readonly FunctionInFile[]): HTMLElement {
  const counts = countStates(functions);
  const present = ALL_STATES.filter((state) => counts.has(state));
  const label =
    present.map((state) => `${counts.get(state)} ${STATES[state].label.toLowerCase()}`).join(', ') ||
    'No functions';
  const parts = present.map((state) =>
    h('span', { class: `paint ${state}`, style: `flex-grow:${counts.get(state)}` }),
  );
  return h('div', { class: 'bar', role: 'img', 'aria-label': label, title: label }, parts);
}

export function card(title: Child, note: Child, ...content: Child[]): HTMLElement {
  return h(
    'section',
    'card',
    h('div', 'card-head', h('h2', '', title), note && h('p', 'muted', note)),
    content,
  );
}

export const empty = (...content: Child[]): HTMLElement => h('p', 'empty', content);
export const command = (text: string): HTMLElement => h('code', 'command', text);

/** The first few of a long list, and a button for the next. */
export function growingList<T>(
  items: readonly T[],
  row: (item: T) => Child,
  first: number,
  kind = 'rows',
): Child {
  const [list, more] = [h('ul', kind), h('button', { class: 'more', type: 'button' })];
  const grow = (by: number): Element | undefined => {
    const added = items
      .slice(list.childElementCount, list.childElementCount + by)
      .map((item) => h('li', '', row(item)));
    list.append(...added);
    const left = items.length - list.childElementCount;
    more.hidden = left === 0;
    refill(more, `Show more (${number(left)})`);
    return added[0];
  };
  grow(first);
  more.onclick = () => grow(Math.max(100, list.childElementCount))?.querySelector('a')?.focus();
  return [list, more];
}

export function breadcrumbs(report: Report, path: string): HTMLElement {
  const parts = path.split('/').filter(Boolean);
  const crumbs = [report.data.project, ...parts].map((name, i) =>
    i === parts.length
      ? h('h1', { 'aria-current': 'page' }, name)
      : [
          h('a', { href: hrefOf('map', parts.slice(0, i).join('/')) }, name),
          h('span', { 'aria-hidden': 'true' }, '/'),
        ],
  );
  return h('nav', { class: 'crumbs', 'aria-label': 'Path' }, crumbs);
}

/** What there is to say about a function, in a few words. */
export function finding(report: Report, { fn }: FunctionInFile): string {
  const tests = count(report.sizeOf(fn.tests), 'test');
  if (fn.state === 'pseudo-tested')
    return `${count(report.sizeOf(fn.tests), 'test passes', 'tests pass')} without its body`;
  if (fn.survivors) return `${count(fn.survivors.length, 'change')} unnoticed by ${tests}`;
  if (fn.tests === 0) return count(fn.statements, 'statement');
  return fn.missed > 0 ? `${tests}; ${fn.missed} of ${fn.statements} statements not run` : tests;
}

export function functionRow(placed: FunctionInFile, aside: Child, test?: string): HTMLElement {
  const { file, fn } = placed;
  const href = hrefOf('file', file.path, { line: fn.line, test });
  return h(
    'a',
    { class: 'row', href },
    sign(fn),
    h('span', 'named', h('code', '', dotted(fn.name)), h('small', '', `${file.path}:${fn.line}`)),
    h('span', 'aside', aside),
  );
}

export function outcomeSign(test: ReportTest): HTMLElement {
  const [kind, mark] = isFailing(test)
    ? ['untested', '✕']
    : test.outcome === 'passed'
      ? ['checked', '✓']
      : ['import-only', '–'];
  const label = test.outcome ?? 'outcome not recorded';
  return h('span', { class: `sign ${kind}`, role: 'img', 'aria-label': label, title: label }, mark);
}

export function testRow(test: ReportTest, aside?: Child): HTMLElement {
  // Show the class name with the file, since in a narrow list it would hide the test's name. Parameters may hold `::`.
  const [, holder, name = test.id] = /^(.*?)::([^:[]+(?:\[.*)?)$/s.exec(test.id) ?? [];
  const named = h('span', 'named', h('code', '', name), holder && h('small', '', holder));
  return h(
    'a',
    { class: 'row', href: hrefOf('test', test.id), title: test.id },
    outcomeSign(test),
    named,
    aside && h('span', 'aside', aside),
  );
}

export function mutation({ before, after, testCount, best }: ReportSurvivor): HTMLElement {
  const passes =
    testCount === 1 ? 'Its one test still passes.' : `All ${count(testCount, 'test')} still pass.`;
  const advice = best && [
    ' Strengthen ',
    h('a', { href: hrefOf('test', best), title: best }, best.split('::').slice(1).join('::') || best),
  ];
  return h(
    'div',
    'mutation',
    h('del', '', before),
    h('span', { role: 'img', 'aria-label': 'changed to' }, '→'),
    h('ins', '', after),
    h('span', 'muted', passes, advice),
  );
}
