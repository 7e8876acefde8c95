import type { ReportTest } from '../../src/report/data.ts';
import { h, type Child } from './dom.ts';
import { card, command, empty, functionRow, growingList, mutation, outcomeSign, testRow } from './parts.ts';
import { isFailing, sum, type Report } from './report.ts';
import type { Route } from './routes.ts';
import { renderedCard } from './templates.ts';
import { count, duration, share } from './words.ts';

const flakiness = ({ flaky }: ReportTest): string | undefined =>
  flaky && `passed ${flaky.passed}, failed ${flaky.failed}`;

export function testsView({ data }: Report): Child {
  const timed = data.tests.filter(({ milliseconds }) => milliseconds !== undefined);
  const title = h('h1', '', count(data.tests.length, 'test'));
  if (timed.length === 0) {
    const advice = [
      'A coverage file holds no outcomes or times. Run ',
      command('whotests run'),
      ' for those.',
    ];
    return [
      title,
      card(
        'All tests',
        advice,
        growingList(data.tests, (test) => testRow(test), 50),
      ),
    ];
  }
  timed.sort((a, b) => b.milliseconds! - a.milliseconds!);
  const [longest, total] = [timed[0]!.milliseconds!, sum(timed, ({ milliseconds }) => milliseconds!)];
  const time = ({ milliseconds = 0 }: ReportTest): Child => [
    h('span', 'meter', h('span', { style: `width:${(100 * milliseconds) / (longest || 1)}%` })),
    h('span', 'time', duration(milliseconds)),
  ];
  const failing = data.tests.filter(isFailing);
  const flaky = data.tests.filter((test) => test.flaky);
  const skipped = data.tests.filter(({ outcome }) => outcome === 'skipped' || outcome === 'xfailed');
  const slower = timed.filter((test) => test.usualMilliseconds !== undefined);
  const topShare = share(
    sum(timed.slice(0, 10), ({ milliseconds }) => milliseconds!),
    total,
  );
  return [
    title,
    failing.length > 0 &&
      card(
        'Failing',
        'In their latest run',
        growingList(
          failing,
          (test) => [testRow(test), test.failure && h('pre', 'failure', test.failure)],
          10,
        ),
      ),
    h(
      'div',
      'columns',
      card(
        'Slowest',
        timed.length > 10
          ? `Ten of them take ${topShare} of ${duration(total)}`
          : `${duration(total)} in all`,
        growingList(timed, (test) => testRow(test, time(test)), 15),
      ),
      h(
        'div',
        'stack',
        card(
          'Flaky',
          'Different outcomes on the same code',
          flaky.length > 0
            ? growingList(flaky, (test) => testRow(test, flakiness(test)), 10)
            : empty('None seen so far.'),
        ),
        skipped.length > 0 &&
          card(
            'Skipped',
            `${count(skipped.length, 'test')}, with those that are expected to fail`,
            growingList(skipped, (test) => testRow(test, test.reason || test.outcome), 10),
          ),
        slower.length > 0 &&
          card(
            'Got slower',
            'Against their usual time',
            growingList(
              slower,
              (test) =>
                testRow(test, `${duration(test.usualMilliseconds!)} → ${duration(test.milliseconds!)}`),
              10,
            ),
          ),
      ),
    ),
  ];
}

export function testView(report: Report, { subject }: Route): Child {
  const index = report.data.tests.findIndex(({ id }) => id === subject);
  const test = report.data.tests[index];
  if (!test) return empty(`This report has no test ${subject}.`);
  const functions = report.functions.filter(({ fn }) => report.includes(fn.tests, index));
  functions.sort((a, b) => report.sizeOf(a.fn.tests) - report.sizeOf(b.fn.tests));
  const company = (set: number): string =>
    report.sizeOf(set) === 1 ? 'only this test' : count(report.sizeOf(set), 'test');
  const facts = [
    test.outcome,
    test.reason,
    test.milliseconds !== undefined && duration(test.milliseconds),
    test.flaky && `flaky: ${flakiness(test)}`,
  ];
  const survivors = functions.flatMap(
    (placed) =>
      placed.fn.survivors?.filter(({ best }) => best === subject).map((survivor) => ({ placed, survivor })) ??
      [],
  );
  return [
    h('h1', 'test-id', outcomeSign(test), h('code', '', test.id)),
    h('p', 'muted', facts.filter(Boolean).join(' · ')),
    test.failure && card('Failure', '', h('pre', 'failure', test.failure)),
    survivors.length > 0 &&
      card(
        'Changes that it lets through',
        'It is the best test to strengthen for these',
        growingList(
          survivors,
          ({ placed, survivor }) => [functionRow(placed, ''), mutation({ ...survivor, best: undefined })],
          10,
        ),
      ),
    card(
      `Runs ${count(functions.length, 'function')}`,
      'Those that the fewest other tests run come first',
      functions.length > 0
        ? growingList(functions, (placed) => functionRow(placed, company(placed.fn.tests), subject), 30)
        : empty('No function of the project was recorded for it.'),
    ),
    renderedCard(report, index),
  ];
}

export function survivorsView(report: Report): Child {
  const weak = report.functions.filter(({ fn }) => fn.survivors);
  const rank = ({ fn }: (typeof weak)[number]): number =>
    fn.state === 'pseudo-tested' ? 1e6 + fn.statements : fn.survivors!.length;
  weak.sort((a, b) => rank(b) - rank(a));
  const verified = report.functions.filter(({ fn }) => fn.state === 'checked').length;
  const none =
    verified > 0
      ? `None, in the ${count(verified, 'function')} verified.`
      : ['Nothing has been verified. Run ', command('whotests verify'), ', then make the report again.'];
  return [
    h('h1', '', 'Survivors'),
    card(
      'Changes that no test noticed',
      'Each was made in memory, and every test that runs the line still passed',
      weak.length > 0
        ? growingList(
            weak,
            (placed) => [
              functionRow(placed, count(placed.fn.survivors!.length, 'survivor')),
              placed.fn.survivors!.map(mutation),
            ],
            40,
          )
        : empty(none),
    ),
  ];
}
