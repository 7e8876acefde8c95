import type { HealthKind } from '../history/health-kinds.ts';
import type { Health } from '../health/test-health.ts';
import { duration, fit, oneLine } from './text/fit.ts';
import { estimateTokens, pageOf, type Paging } from './text/page.ts';
import { count, lines, listed, type Reply } from './text/reply.ts';

const BUDGET = 290;
const LONGEST_ID = 32;

interface Section {
  readonly title: string;
  readonly total: number;
  readonly row: (index: number) => string;
}

/** Without a kind: the worst of each. With one: that list, paged. */
export function healthReply(health: Health, kind: HealthKind | undefined, paging: Paging): Reply {
  const name = (id: string): string => (paging.limit ? oneLine(id) : fit(oneLine(id), LONGEST_ID));
  const sections = sectionsOf(health, name);
  const check = checkLine(health);
  if (kind) {
    const { title, total, row } = sections[kind];
    const page = pageOf([...Array(total).keys()], paging, BUDGET - 70, row);
    const head = health[kind]
      ? `${title}: ${total || 'none'}`
      : `${title}: unknown until tests have been recorded`;
    const text = lines(head, ...page.rows, page.footer, (kind === 'flaky' || kind === 'order') && check);
    return { text, data: { [kind]: health[kind], check: health.check } };
  }
  const failing = health.failing > 0 ? `, ${health.failing} failing` : '';
  const head = `${count(health.tests, 'test')}${failing}, ${duration(health.seconds)} in all`;
  const ranked = (
    ['missed', 'order', 'flaky', 'slower', 'slow', 'fixtures', 'idle', 'identical', 'shared'] as const
  )
    .map((each) => {
      const { title, total } = sections[each];
      const isRanking = each === 'slow' || each === 'fixtures';
      return {
        ...sections[each],
        heading: `${title}${isRanking ? '' : `: ${total}`} (kind=${each})`,
        rows: [] as string[],
      };
    })
    .filter(({ total }) => total > 0);
  let left = BUDGET - estimateTokens(lines(head, check, ...ranked.map(({ heading }) => heading)));
  for (let depth = 0; depth < (paging.limit ?? 3); depth++) {
    for (const { total, row, rows } of ranked) {
      const text = depth < total && rows.length === depth && ` ${row(depth)}`;
      const cost = text && !paging.limit ? estimateTokens(text) + 1 : 0;
      if (!text || cost > left) continue;
      rows.push(text);
      left -= cost;
    }
  }
  return {
    text: lines(head, ...ranked.flatMap(({ heading, rows }) => [heading, ...rows]), check),
    data: health,
  };
}

function checkLine({ check }: Health): string {
  if (!check) return 'Flaky tests are from past runs alone: give repeat to check, in shuffled orders.';
  const seeds =
    check.repeat > 1 ? `seeds ${check.seed}-${check.seed + check.repeat - 1}` : `seed ${check.seed}`;
  return [
    `Checked ${count(check.tests, 'test')} in order, reversed and shuffled (${seeds}).`,
    check.untried > 0 && `${check.untried} that always failed were not tried alone.`,
    check.stale && 'The code has changed since.',
  ]
    .filter(Boolean)
    .join(' ');
}

function sectionsOf(health: Health, name: (id: string) => string): Record<HealthKind, Section> {
  const section = <T>(title: string, items: readonly T[] | undefined, row: (item: T) => string): Section => {
    return { title, total: items?.length ?? 0, row: (index) => row(items![index]!) };
  };

  const seeded = (seed: number | undefined): string => (seed === undefined ? '' : ` (seed ${seed})`);
  return {
    slow: section('Slowest tests', health.slow, ({ id, seconds }) => `${duration(seconds)} ${name(id)}`),
    fixtures: section('Slowest fixtures', health.fixtures, (fixture) => {
      const place = fixture.location ? ` ${fixture.location.path}:${fixture.location.line}` : '';
      return `${duration(fixture.seconds)} ${name(fixture.name + place)} (${fixture.scope}, ×${fixture.setups})`;
    }),
    slower: section('Slower than before', health.slower, ({ id, seconds, usual }) => {
      return `${name(id)} ${duration(seconds)}, was ${duration(usual)}`;
    }),
    flaky: section('Flaky', health.flaky, ({ id, kind, passed, failed }) => {
      return `${name(id)} failed ${failed} of ${passed + failed} runs${kind === 'flaky' ? '' : ', maybe by order'}`;
    }),
    order: section('Order-dependent', health.order, ({ id, kind, others, seed }) => {
      const when =
        others.length > 0 ? `after ${listed(others, 2, name)}` : 'when other test files are imported';
      return `${name(id)} ${kind === 'polluted' ? 'fails' : 'passes only'} ${when}${seeded(seed)}`;
    }),
    missed: section(
      'Missed by selection',
      health.missed,
      ({ id, files }) => `${name(id)} now depends on ${listed(files, 2, name)}`,
    ),
    shared: section('Not recorded alone', health.shared, ({ id, cause }) => `${name(id)} ${cause}`),
    idle: section('Run no project code', health.idle, name),
    identical: section(
      'Groups with identical coverage (a hint, no reason to delete)',
      health.identical,
      (ids) => listed(ids, 3, name),
    ),
  };
}
