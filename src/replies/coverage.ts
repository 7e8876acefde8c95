import type { Coverage, Gap } from '../queries/coverage.ts';
import { doubtsText } from './text/coverage-caveats.ts';
import { budgetBeside, estimateTokens, isPaged, pageOf, type Paging } from './text/page.ts';
import { count, lines, rangesText, type Reply } from './text/reply.ts';

/** Agents ask for the project's figure after every change, so that reply is kept to about 50 tokens. */
const GLANCE_TOKENS = 30;

export function coverageReply(coverage: Coverage, paging: Paging, failUnder?: number): Reply {
  const { element, display, covered, statements, branches, coveredBranches, gaps } = coverage;
  const isGlance = element === './' && !isPaged(paging);
  const figures =
    statements === 0
      ? 'No statement is measured.'
      : `${display}%: ${covered}/${statements} lines${branches ? `, ${coveredBranches}/${branches} branches` : ''}`;
  const head = element === './' ? figures : `${element}${statements === 0 ? ':' : ''} ${figures}`;
  const doubts = doubtsText(coverage);
  const budget = isGlance ? GLANCE_TOKENS - (branches ? 8 : 0) : budgetBeside(head, doubts);
  const page = pageOf(gaps, paging, budget, isGlance ? briefRow : row);
  const fits = !isGlance || estimateTokens(page.rows[0] ?? '') <= budget;
  const glanceFooter = `+${count(gaps.length - (fits ? page.rows.length : 0), 'gap')}: set limit`;
  const gate = failUnder ? shortfall(coverage, failUnder) : undefined;
  return {
    text: lines(
      head,
      ...(fits ? page.rows : []),
      isGlance ? (page.footer ?? !fits) && glanceFooter : page.footer,
      doubts,
      gate,
    ),
    data: isPaged(paging) ? { ...coverage, gaps: page.items, nextCursor: page.nextCursor } : coverage,
    failed: gate !== undefined,
  };
}

/** As with coverage.py's own gate, the figure as shown counts, and having nothing to report fails. */
function shortfall({ display, statements, unentered }: Coverage, required: number): string | undefined {
  if (statements === 0) return `The required ${required}% is not shown: there is nothing to measure.`;
  if (Number(display) < required) return `Below the required ${required}%.`;
  return unentered ? unenteredShortfall(required) : undefined;
}

export function unenteredShortfall(required: number): string {
  return `The required ${required}% is not shown, since the tests never entered that code.`;
}

function briefRow({ id, missed }: Gap): string {
  return `${id} misses ${missed}`;
}

function row({ id, missed, missing, untested }: Gap): string {
  return untested ? `${id} untested, ${count(missed, 'line')}` : `${id} misses ${rangesText(missing)}`;
}
