import { grouped } from '../grouped.ts';
import { groupByCause, type Cause } from '../history/causes.ts';
import { failuresOf, statusOf, tally, type Run, type RunProblem } from '../history/run.ts';
import type { Scope } from '../queries/scope.ts';
import { causeText, hasContext, problemText } from './text/cause.ts';
import { seedsText } from './text/failure-context.ts';
import { duration, fitAll, oneLine } from './text/fit.ts';
import { estimateTokens } from './text/page.ts';
import { count, lines, rangesText, type Reply } from './text/reply.ts';
import { scopeText } from './text/scope.ts';

const BUDGET = 290;
const FOOTER = 20;
/** With less than this, a cause would lose the values that make it worth reading. */
const SMALLEST_CAUSE = 85;
const LARGEST_CAUSE = 140;
const WITH_CONTEXT = 150;

/**
 * Counts first, then what went wrong by cause, within one budget at any size of suite.
 * With `terminal`, it points to more in the command line's words rather than by a tool's name.
 */
export function runReply(run: Run, { terminal = false } = {}): Reply {
  const status = statusOf(run);
  const causes = groupByCause(failuresOf(run));
  const problems = distinct(run.problems);
  const head = headline(run, terminal);
  const seeds = causes.flatMap(([{ failure }]) => (failure && !failure.outside && seedsText(failure)) || []);
  const asides = [...seeds.slice(0, 1), ...run.notes, ...remarkTexts(run, terminal)].map(
    (note) => [note.split('\n').map(oneLine).join('\n'), 1] as const,
  );
  let left = BUDGET * (terminal ? 5 : 1) - estimateTokens(head) - FOOTER;
  const asideBudget = Math.floor(left * (causes.length + problems.length > 0 ? 0.3 : 0.8));
  const aside = fitAll(asides, asideBudget - asides.length).join('\n');
  left -= estimateTokens(aside);

  // A request and the server's exception are worth a cause more.
  const roomFor = ([{ failure }]: Cause, share: number): number =>
    failure && hasContext(failure)
      ? Math.max(share, Math.min(left - 1, WITH_CONTEXT), SMALLEST_CAUSE)
      : share;
  const writers = [
    ...problems.filter(({ warning }) => !warning).map((each) => (n: number) => problemText(each, n)),
    ...causes.map((each) => (n: number) => causeText(each, roomFor(each, n))),
    ...problems.filter(({ warning }) => warning).map((each) => (n: number) => problemText(each, n)),
  ];
  const blocks: string[] = [];
  for (const write of writers) {
    const share =
      left / Math.min(writers.length - blocks.length, Math.max(1, Math.floor(left / SMALLEST_CAUSE)));
    const block = write(
      Math.floor(Math.min(Math.max(share, SMALLEST_CAUSE), LARGEST_CAUSE * (terminal ? 2 : 1))),
    );
    left -= estimateTokens(block) + 1;
    if (left < 0 && blocks.length > 0) break;
    blocks.push(block);
  }
  const omitted = writers.length - blocks.length;
  const footer =
    omitted > 0 && `+${count(omitted, 'more cause')}: ${terminal ? 'whotests failure' : 'get_failure'}`;
  return {
    text: lines(head, ...blocks, footer, aside),
    data: dataOf(run),
    failed: status === 'failed',
    unable: status === 'incomplete',
  };
}

/** Problems that differ only in the file concerned, as when one import breaks them all, are told once. */
export function distinct(problems: readonly RunProblem[]): RunProblem[] {
  const groups = grouped(problems, ({ code, failure, cause }) => [
    `${code} ${failure?.outside?.cause ?? failure?.message ?? cause}`,
  ]);
  return [...groups.values()].map(([first, ...rest]) => {
    return rest.length === 0 ? first! : { ...first!, cause: `${first!.cause} (+${rest.length} alike)` };
  });
}

const ENDINGS: Partial<Record<Run['ending'], string>> = {
  stopped: 'stopped early',
  cancelled: 'cancelled',
  timeout: 'timed out',
  crashed: 'crashed',
};

function headline(run: Run, terminal: boolean): string {
  const status = statusOf(run);
  if (status === 'needless') return 'No test needed to run.';
  const earlier = run.earlierFailures?.length ?? 0;
  const still = earlier > 0 && `${earlier} still failing`;
  if (run.ending === 'needless') return `${still || 'Not a pass'}; no test needed to run.`;
  const counts = Object.entries(tally(run.results))
    .filter(([, n]) => n > 0)
    .map(([outcome, n]) => (outcome === 'error' ? count(n, 'error') : `${n} ${outcome}`));
  if (status === 'running') {
    const progress = run.selected > 0 ? `${run.results.length} of ${run.selected} tests` : 'starting';
    const sofar = counts.length > 0 ? ` (${counts.join(', ')})` : '';
    const next = terminal ? '' : ` Call run_tests with run_id=${run.id} for the result.`;
    return `Still running after ${duration(run.seconds)}: ${progress}${sofar}; run ${run.id}.${next}`;
  }
  const unrun = run.selected - run.results.length;
  if (counts.length > 0 && unrun > 0) counts.push(`${unrun} not run`);
  const outcome = counts.length > 0 ? `${counts.join(', ')} in ${duration(run.seconds)}` : 'no test ran';
  const { coverage, shard, seed } = run;
  return [
    still,
    status === 'incomplete' ? `Not a pass: ${outcome}` : outcome,
    ENDINGS[run.ending],
    coverage &&
      `coverage ${coverage.display}%${coverage.missing?.length ? ` (not ${rangesText(coverage.missing)})` : ''}`,
    shard && `shard ${shard.index}/${shard.count}`,
    seed !== undefined && `seed ${seed}`,
    `run ${run.id}`,
  ]
    .filter(Boolean)
    .join('; ');
}

function remarkTexts({ remarks: { stillFailing, scope, change } = {} }: Run, terminal: boolean): string[] {
  const again = terminal ? '--last-failed' : 'last_failed';
  const gaps = change?.gaps.slice(0, 3).map(({ path, missing }) => `${path}:${rangesText(missing, 3)}`);
  return [
    stillFailing
      ? `${count(stillFailing, 'test')} failed when last run and did not run now: ${again} runs them.`
      : '',
    scope ? scopeText(scope as Scope) : '',
    change
      ? `No test runs ${change.missed} of ${count(change.statements, 'line')} changed since ${change.since}: ${gaps!.join('; ')}${change.gaps.length > 3 ? '; …' : ''}`
      : '',
  ].filter(Boolean);
}

function dataOf(run: Run): object {
  const { id, time, seconds, ending, selected, coverage, problems, notes, shard, seed, results } = run;
  const outcome = { status: statusOf(run), ending, selected, counts: tally(results) };
  return {
    id,
    time,
    seconds,
    ...outcome,
    coverage,
    shard,
    seed,
    problems,
    notes,
    ...run.remarks,
    failures: failuresOf(run),
  };
}
