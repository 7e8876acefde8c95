import { displayPercent } from '../../src/attribution/percentage.ts';
import type { ReportRun } from '../../src/report/data.ts';
import { h, svg, type Child } from './dom.ts';
import { card, command, empty } from './parts.ts';
import type { Report } from './report.ts';
import { count, duration, moment, number } from './words.ts';

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [420, 170, 56, 14, 14, 26];

interface Series {
  readonly title: string;
  readonly note: string;
  readonly value: (run: ReportRun) => number | undefined;
  readonly format: (value: number) => string;
  readonly range: (low: number, high: number) => [number, number];
}

const seriesWith = (percent: Series['format']): Series[] => [
  {
    title: 'Coverage',
    note: 'Of the project, after each run',
    value: (run) => run.percent,
    format: percent,
    range: (low, high) => [
      Math.max(0, 2 * Math.ceil(low / 2) - 2),
      Math.min(100, 2 * Math.floor(high / 2) + 2),
    ],
  },
  {
    title: 'Failures',
    note: 'In each run',
    value: (run) => run.failed,
    format: number,
    range: (_, high) => [0, Math.max(2, high + (high % 2))],
  },
  {
    title: 'Time',
    note: 'Of each run of the whole suite',
    value: (run) => (run.whole ? run.seconds : undefined),
    format: (seconds) => (seconds === 0 ? '0' : duration(seconds * 1000)),
    range: (_, high) => [0, Math.ceil(high * 1.1)],
  },
];

export function trendsView({ data }: Report): Child {
  const { runs } = data;
  // Rounded like the summary's figure.
  const percent = (value: number): string =>
    `${displayPercent(value, data.percent.split('.')[1]?.length ?? 0)}%`;
  const title = h('h1', '', 'Trends');
  if (runs.length === 0)
    return [title, empty('Trends come from WhoTests’ own runs. Start with ', command('whotests run'), '.')];
  const rows = runs
    .toReversed()
    .map((run) => [
      moment(run.time),
      `${run.whole ? 'Whole suite' : 'Selection'}${run.status === 'incomplete' ? ', incomplete' : ''}`,
      number(run.passed),
      run.failed > 0 ? h('b', 'ink untested', number(run.failed)) : '0',
      run.percent === undefined ? '' : percent(run.percent),
      duration(run.seconds * 1000),
    ]);
  const head = ['When', 'Tests', 'Passed', 'Failed', 'Coverage', 'Time'].map((name) =>
    h('th', { scope: 'col' }, name),
  );
  const table = h(
    'table',
    'runs',
    h('thead', '', h('tr', '', head)),
    h(
      'tbody',
      '',
      rows.map((cells) =>
        h(
          'tr',
          '',
          cells.map((cell) => h('td', '', cell)),
        ),
      ),
    ),
  );
  return [
    title,
    h(
      'div',
      'charts',
      seriesWith(percent).map((series) => chart(runs, series)),
    ),
    card(count(runs.length, 'run'), 'The latest first', table),
  ];
}

/** Runs are evenly spaced, whatever the time between them. */
function chart(runs: readonly ReportRun[], { title, note, value, format, range }: Series): Child {
  const points = runs.flatMap((run) =>
    value(run) === undefined ? [] : { time: run.time, amount: value(run)! },
  );
  if (points.length === 0) return undefined;
  const amounts = points.map(({ amount }) => amount);
  const [low, high] = range(Math.min(...amounts), Math.max(...amounts));
  const x = (i: number): number =>
    LEFT + (WIDTH - LEFT - RIGHT) * (points.length > 1 ? i / (points.length - 1) : 0.5);
  const y = (amount: number): number =>
    TOP + (HEIGHT - TOP - BOTTOM) * (1 - (amount - low) / (high - low || 1));
  const grid = [low, (low + high) / 2, high].map((amount) => [
    svg('line', { x1: LEFT, x2: WIDTH - RIGHT, y1: y(amount), y2: y(amount) }),
    svg('text', { x: LEFT - 10, y: y(amount) + 4, 'text-anchor': 'end' }, format(amount)),
  ]);
  const label = `${title}: from ${format(amounts[0]!)} to ${format(amounts.at(-1)!)} in ${count(points.length, 'run')}`;
  const drawing = svg(
    'svg',
    { class: 'chart', viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'img', 'aria-label': label },
    grid,
    points.length > 1 && svg('text', { x: LEFT, y: HEIGHT - 5 }, moment(points[0]!.time)),
    svg('text', { x: WIDTH - RIGHT, y: HEIGHT - 5, 'text-anchor': 'end' }, moment(points.at(-1)!.time)),
    svg('polyline', { points: amounts.map((amount, i) => `${x(i)},${y(amount)}`).join(' ') }),
    points.map(({ time, amount }, i) =>
      svg(
        'circle',
        { cx: x(i), cy: y(amount), r: 3.5 },
        svg('title', {}, `${format(amount)}, ${moment(time)}`),
      ),
    ),
  );
  return card(`${title}: ${format(amounts.at(-1)!)}`, note, drawing);
}
