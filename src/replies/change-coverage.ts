import type { ChangeCoverage, ChangeGap } from '../queries/change-coverage.ts';
import { unenteredShortfall } from './coverage.ts';
import { doubtsText, some } from './text/coverage-caveats.ts';
import { budgetBeside, isPaged, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, rangesText, type Reply } from './text/reply.ts';

export function changeCoverageReply(coverage: ChangeCoverage, paging: Paging, failUnder?: number): Reply {
  const { statements, covered, display, gaps, unmeasured } = coverage;
  const since = clip(coverage.since, 60);
  const head =
    statements === 0
      ? `No measured statement has changed since ${since}.`
      : `${display}%: ${covered}/${count(statements, 'line')} changed since ${since} ran`;
  const gate = failUnder ? shortfall(coverage, failUnder) : undefined;
  const notes = lines(
    unmeasured.length > 0 && `Changed, but not among the measured files: ${some(unmeasured)}.`,
    doubtsText(coverage),
    gate ?? (failUnder !== undefined && statements === 0 && 'The gate had nothing to check.'),
  );
  const page = pageOf(gaps, paging, budgetBeside(head, notes), row);
  return {
    text: lines(head, ...page.rows, page.footer, notes),
    data: isPaged(paging) ? { ...coverage, gaps: page.items, nextCursor: page.nextCursor } : coverage,
    failed: gate !== undefined,
  };
}

function shortfall({ percent, unentered }: ChangeCoverage, required: number): string | undefined {
  // Unrounded, so that rounding up never lets a change through.
  if (percent < required) return `Below the required ${required}%.`;
  return unentered ? unenteredShortfall(required) : undefined;
}

function row({ id, missing, untested, nearest }: ChangeGap): string {
  const advice = nearest ? `; extend ${clip(nearest.id, 160)} (${nearest.how})` : '';
  return `${clip(id, 160)} ${untested ? 'untested:' : 'misses'} ${rangesText(missing)}${advice}`;
}
