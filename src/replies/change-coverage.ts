import type { ChangeCoverage, ChangeGap } from '../workspace/change-coverage.ts';
import { doubtsText } from './doubts.ts';
import { budgetBeside, pageOf, type Paging } from './page.ts';
import { rangesText } from './ranges.ts';
import { clip, count, lines, type Reply } from './reply.ts';

export function changeCoverageReply(coverage: ChangeCoverage, paging: Paging, failUnder?: number): Reply {
  const { statements, covered, percent, display, gaps } = coverage;
  const since = clip(coverage.since, 60);
  const head =
    statements === 0
      ? `No measured statement starts on a line changed since ${since}.`
      : `${display}%: ${covered}/${count(statements, 'line')} changed since ${since} ran`;
  // Unrounded, so that rounding up never lets a change through.
  const failed = failUnder !== undefined && percent < failUnder;
  const notes = lines(doubtsText(coverage), failed && `Below the required ${failUnder}%.`);
  const page = pageOf(gaps, paging, budgetBeside(head, notes), row);
  const isPaged = paging.limit !== undefined || paging.cursor !== undefined;
  return {
    text: lines(head, ...page.rows, page.footer, notes),
    data: isPaged ? { ...coverage, gaps: page.items, nextCursor: page.nextCursor } : coverage,
    failed,
  };
}

function row({ id, missing, untested, nearest }: ChangeGap): string {
  const advice = nearest ? `; extend ${clip(nearest.id, 160)} (${nearest.how})` : '';
  return `${clip(id, 160)} ${untested ? 'untested:' : 'misses'} ${rangesText(missing)}${advice}`;
}
