import type { ReportFile } from '../../src/report/data.ts';
import { h, type Child } from './dom.ts';
import { card, growingList } from './parts.ts';
import { sum, type Report } from './report.ts';
import { hrefOf } from './routes.ts';
import { count, lastName, share } from './words.ts';

function templateRow({ path }: ReportFile, aside: string, test?: string): HTMLElement {
  return h(
    'a',
    { class: 'row', href: hrefOf('file', path, { test }) },
    h('span', 'sign'),
    h('span', 'named', h('code', '', lastName(path)), h('small', '', path)),
    h('span', 'aside', aside),
  );
}

/** The one with the most lines that no test renders comes first. */
export function templatesCard(templates: readonly ReportFile[]): Child {
  const [covered, total] = [sum(templates, (each) => each.covered), sum(templates, (each) => each.total)];
  const sorted = templates.toSorted((a, b) => b.total - b.covered - (a.total - a.covered));
  return (
    templates.length > 0 &&
    card(
      'Templates',
      `Tests render ${share(covered, total)} of their ${count(total, 'line')}, which the figures for Python leave out`,
      growingList(
        sorted,
        (each) => templateRow(each, `${share(each.covered, each.total)} of ${count(each.total, 'line')}`),
        10,
      ),
    )
  );
}

/** The templates that a test renders, by its index. */
export function renderedCard(report: Report, test: number): Child {
  const rows = report.data.templates.flatMap((template) => {
    const lines = template.marks.filter((set) => report.includes(set, test)).length;
    return lines > 0 ? templateRow(template, count(lines, 'line'), report.data.tests[test]!.id) : [];
  });
  return (
    rows.length > 0 &&
    card(
      `Renders ${count(rows.length, 'template')}`,
      '',
      growingList(rows, (row) => row, 30),
    )
  );
}
