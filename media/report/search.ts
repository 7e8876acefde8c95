import { h, isShortcut, refill } from './dom.ts';
import { functionRow, testRow } from './parts.ts';
import type { Report } from './report.ts';
import { hrefOf } from './routes.ts';
import { dotted, lastName, number, share } from './words.ts';

const SHOWN = 30;

interface Entry {
  /** In lower case: its own name, and the whole text that a search matches against. */
  readonly name: string;
  readonly text: string;
  readonly row: () => HTMLElement;
}

function entriesOf({ data, functions }: Report): Entry[] {
  const entry = (name: string, text: string, row: Entry['row']): Entry => ({
    name: name.toLowerCase(),
    text: text.toLowerCase(),
    row,
  });
  return [
    ...[...data.files, ...data.templates].map(({ path, covered, total }) =>
      entry(lastName(path).replace(/\.py$/, ''), path, () =>
        h(
          'a',
          { class: 'row', href: hrefOf('file', path) },
          h('span', 'sign'),
          h('span', 'named', h('code', '', lastName(path)), h('small', '', path)),
          h('span', 'aside', `file, ${share(covered, total)}`),
        ),
      ),
    ),
    ...functions.map((placed) => {
      const { file, fn } = placed;
      return entry(
        fn.name.split('::').at(-1)!,
        `${file.path}::${fn.name} ${dotted(fn.name)} ${fn.state}`,
        () => functionRow(placed, 'function'),
      );
    }),
    ...data.tests.map((test) => entry(test.id.split('::').at(-1)!, test.id, () => testRow(test, 'test'))),
  ];
}

/** One box for files, functions and tests. `/` reaches it from anywhere. */
export function searchBox(report: Report): HTMLElement {
  const label = 'Search files, functions and tests';
  const input = h('input', {
    type: 'search',
    role: 'combobox',
    placeholder: label,
    'aria-label': label,
    'aria-controls': 'matches',
    'aria-expanded': 'false',
    autocomplete: 'off',
    spellcheck: 'false',
  });
  const list = h('div', {
    id: 'matches',
    class: 'matches',
    role: 'listbox',
    'aria-label': 'Matches',
    tabindex: -1,
    hidden: true,
  });
  let entries: Entry[] | undefined;
  let rows: HTMLElement[] = [];
  let active = 0;

  function show(open: boolean): void {
    list.hidden = !open;
    input.ariaExpanded = String(open);
  }

  function activate(index: number): void {
    active = (index + rows.length) % (rows.length || 1);
    rows.forEach((row, i) => (row.ariaSelected = String(i === active)));
    input.setAttribute('aria-activedescendant', rows[active]?.id ?? '');
    rows[active]?.scrollIntoView({ block: 'nearest' });
  }

  function find(): void {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    show(words.length > 0);
    if (words.length === 0) return;
    const closeness = ({ name }: Entry): number =>
      Math.max(
        ...words.map((word) => (name === word ? 3 : name.startsWith(word) ? 2 : Number(name.includes(word)))),
      );
    const found = (entries ??= entriesOf(report)).filter(({ text }) =>
      words.every((word) => text.includes(word)),
    );
    const best = [3, 2, 1, 0].flatMap((level) => found.filter((entry) => closeness(entry) === level));
    rows = best
      .slice(0, SHOWN)
      .map(({ row }, i) => Object.assign(row(), { id: `match-${i}`, role: 'option', tabIndex: -1 }));
    const rest =
      found.length === 0
        ? 'Nothing matches.'
        : found.length > SHOWN && `${number(found.length - SHOWN)} more. Add a word to narrow them.`;
    refill(list, rows, rest && h('p', 'empty', rest));
    activate(0);
  }

  input.oninput = input.onfocus = find;
  input.onblur = () => show(false);
  // Keep the focus in the box, or the list would close before the click arrives.
  list.onmousedown = (event) => event.preventDefault();
  input.onkeydown = (event) => {
    if (event.key === 'ArrowDown' || event.key === 'ArrowUp')
      activate(active + (event.key === 'ArrowDown' ? 1 : -1));
    else if (event.key === 'Enter' && !list.hidden) rows[active]?.click();
    else if (event.key === 'Escape') document.getElementById('view')!.focus({ preventScroll: true });
    else return;
    event.preventDefault();
  };
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || !isShortcut(event)) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
  return h('div', { class: 'search', role: 'search' }, input, h('kbd', { 'aria-hidden': 'true' }, '/'), list);
}
