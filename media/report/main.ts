import './theme.css';
import './page.css';
import './lists.css';
import './map.css';
import './source.css';
import { h, refill, type Child } from './dom.ts';
import { fileView } from './file-view.ts';
import { mapView } from './map-view.ts';
import { empty } from './parts.ts';
import { isFailing, Report, sum } from './report.ts';
import { canGoBack, go, goBack, hrefOf, remember, routeOf, type Route } from './routes.ts';
import { searchBox } from './search.ts';
import { survivorsView, testsView, testView } from './test-views.ts';
import { trendsView } from './trends-view.ts';
import { moment, number } from './words.ts';

/** Each view, and the tab that it belongs to. */
const VIEWS = new Map<string, [(report: Report, route: Route) => Child, string]>([
  ['map', [mapView, 'map']],
  ['file', [fileView, 'map']],
  ['survivors', [survivorsView, 'survivors']],
  ['tests', [testsView, 'tests']],
  ['test', [testView, 'tests']],
  ['trends', [trendsView, 'trends']],
]);

const view = document.getElementById('view')!;
const back = h('button', { type: 'button', class: 'button', 'aria-label': 'Back', title: 'Back' }, '←');
back.onclick = goBack;

function header(report: Report): Child {
  const { project, commit, time, tests } = report.data;
  const tab = (name: string, label: string, alerts = 0): HTMLElement =>
    h(
      'a',
      { id: `tab-${name}`, href: hrefOf(name) },
      label,
      alerts > 0 && h('span', 'count', number(alerts)),
    );
  const theme = h(
    'button',
    {
      type: 'button',
      class: 'button theme',
      'aria-label': 'Switch between light and dark',
      title: 'Light or dark',
    },
    '◑',
  );
  theme.onclick = () => {
    const scheme = getComputedStyle(document.body).colorScheme;
    const isDark =
      scheme === 'dark' || (scheme !== 'light' && matchMedia('(prefers-color-scheme: dark)').matches);
    document.body.style.colorScheme = isDark ? 'light' : 'dark';
  };
  return [
    back,
    h(
      'div',
      'project',
      h('b', '', project),
      h('small', '', `WhoTests · ${moment(time)}${commit ? ` · ${commit.slice(0, 7)}` : ''}`),
    ),
    h(
      'nav',
      { class: 'tabs', 'aria-label': 'Views' },
      tab('map', 'Map'),
      tab(
        'survivors',
        'Survivors',
        sum(report.functions, ({ fn }) => fn.survivors?.length ?? 0),
      ),
      tab('tests', 'Tests', tests.filter(isFailing).length),
      tab('trends', 'Trends'),
    ),
    searchBox(report),
    theme,
  ];
}

function show(report: Report, href: string): void {
  const route = routeOf(href);
  const [draw, tab] = VIEWS.get(route.view) ?? VIEWS.get('map')!;
  const focused = view.contains(document.activeElement) ? document.activeElement!.id : '';
  refill(view, draw(report, route));
  back.disabled = !canGoBack();
  for (const link of document.querySelectorAll('.tabs a'))
    link.ariaCurrent = link.id === `tab-${tab}` ? 'page' : null;
  document.title = `${route.subject || report.data.project} · WhoTests`;
  // Choosing a filter redraws the view, so keep the scroll position and give the focus back to that filter.
  const again = focused.startsWith('key-') && document.getElementById(focused);
  if (!again) scrollTo(0, 0);
  (again || view).focus({ preventScroll: true });
}

async function start(): Promise<void> {
  const report = await Report.load();
  refill(document.getElementById('top')!, header(report));
  addEventListener('route', (event) => show(report, (event as CustomEvent<string>).detail));
  addEventListener('popstate', () => {
    remember(location.hash, 'replaceState');
    show(report, location.hash);
  });
  // Links are followed here, because a VS Code webview takes a fragment for a place to scroll to.
  for (const area of [view, document.getElementById('top')!]) {
    area.addEventListener('click', (event) => {
      const href = (event.target as Element).closest('a')?.getAttribute('href');
      if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      event.stopPropagation();
      go(href);
    });
  }
  show(report, location.hash);
}

refill(view, empty('Loading…'));
start().catch((error: unknown) =>
  refill(
    view,
    empty(
      `This report could not be opened (${String(error)}). It may be incomplete, or the browser may be from before 2024.`,
    ),
  ),
);
