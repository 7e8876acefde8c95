import type { Location } from '../../runner/types.ts';
import type { Advice } from '../advice.ts';
import type { Cell, Page, Part, Table } from './page.ts';

/** The addresses that only the editor can give. */
export interface Links {
  /** What the page may load styles and images from. */
  readonly source: string;
  media(path: string): string;
  command(name: string, element: string, location?: Location): string;
}

const MOST_ROWS = 500;

const escaped = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** The page has no script, and loads nothing but our own style sheet and marks. */
export function htmlOf(page: Page, links: Links): string {
  const part = (each: Part): string => {
    if (typeof each === 'string') return escaped(each);
    if ('code' in each) return `<code>${escaped(each.code)}</code>`;
    if ('verdict' in each) {
      const mark = escaped(links.media(`marks/${each.verdict}.svg`));
      return `<span class="verdict"><img alt="" src="${mark}">${escaped(each.label)}</span>`;
    }
    const href = escaped(links.command('whotests.goTo', each.element, each.location));
    return `<a href="${href}" title="${escaped(each.element)}">${escaped(each.label)}</a>`;
  };
  const cell = (content: Cell): string => [content].flat().map(part).join('');
  const notice = ({ text, buttons }: Advice): string => {
    const offered = buttons.map(({ label, command, location }) => {
      const href = escaped(links.command(command, '.', location));
      return `<a class="button" href="${href}" title="${escaped(label)}">${escaped(label)}</a>`;
    });
    return `<div class="notice"><p>${escaped(text)}</p>${offered.join('')}</div>`;
  };
  const table = ({ heading, columns, rows }: Table): string => {
    const head = columns
      ? `<tr>${columns.map((name) => `<th scope="col">${escaped(name)}</th>`).join('')}</tr>`
      : '';
    const body = rows.slice(0, MOST_ROWS).map((row) => {
      const cells = row.map((each, i) =>
        columns || i > 0 ? `<td>${cell(each)}</td>` : `<th scope="row">${cell(each)}</th>`,
      );
      return `<tr>${cells.join('')}</tr>`;
    });
    const more = rows.length > MOST_ROWS ? `<p>The first ${MOST_ROWS} of ${rows.length}.</p>` : '';
    return `<h2>${escaped(heading)}</h2><table>${head}${body.join('')}</table>${more}`;
  };
  const policy = `default-src 'none'; style-src ${links.source}; img-src ${links.source}`;
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${escaped(policy)}">`,
    `<link rel="stylesheet" href="${escaped(links.media('evidence.css'))}">`,
    `<h1>${escaped(page.title)}</h1><p class="headline">${escaped(page.headline)}</p>`,
    ...page.notices.map(notice),
    ...page.tables.filter(({ rows }) => rows.length > 0).map(table),
  ].join('\n');
}
