import { ROUTES, type Coverage, type Gap } from '../queries/coverage.ts';
import { doubtsText } from './text/coverage-caveats.ts';
import { budgetBeside, estimateTokens, isPaged, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, listed, rangesText, type Reply } from './text/reply.ts';

/** Agents ask for the project's figure after every change, so that reply is kept to about 50 tokens. */
const GLANCE_TOKENS = 30;

export function coverageReply(coverage: Coverage, paging: Paging, failUnder?: number): Reply {
  const { element, display, covered, statements, branches, coveredBranches, templates } = coverage;
  if (element.startsWith(ROUTES)) return routesReply(coverage, paging, failUnder);
  // A line of markup holds less than a line of code, so templates follow the code under test.
  const [code, minor] = [coverage.gaps.filter((gap) => !gap.minor), coverage.gaps.filter((gap) => gap.minor)];
  const gaps = [...code, ...(templates?.gaps ?? []), ...minor];
  const isGlance = element === './' && !isPaged(paging);
  const figures =
    statements === 0
      ? 'No statement is measured.'
      : `${display}%: ${covered}/${statements} lines${branches ? `, ${coveredBranches}/${branches} branches` : ''}`;
  const head = element === './' ? figures : `${element}${statements === 0 ? ':' : ''} ${figures}`;
  const doubts = doubtsText(coverage);
  const application = lines(
    templates && templatesLine(templates, isGlance),
    routesLine(coverage, isGlance ? 2 : 5),
  );
  const budget = isGlance ? GLANCE_TOKENS - (branches ? 8 : 0) : budgetBeside(head, application, doubts);
  const page = pageOf(gaps, paging, budget, isGlance ? briefRow : row);
  const fits = !isGlance || estimateTokens(page.rows[0] ?? '') <= budget;
  const glanceFooter = `+${count(gaps.length - (fits ? page.rows.length : 0), 'gap')}: set limit`;
  const gate = failUnder ? shortfall(coverage, failUnder) : undefined;
  return {
    text: lines(
      head,
      application,
      ...(fits ? page.rows : []),
      isGlance ? (page.footer ?? !fits) && glanceFooter : page.footer,
      doubts,
      gate,
    ),
    data: isPaged(paging)
      ? {
          ...coverage,
          gaps: coverage.gaps.filter((gap) => page.items.includes(gap)),
          ...(templates && {
            templates: { ...templates, gaps: templates.gaps.filter((gap) => page.items.includes(gap)) },
          }),
          nextCursor: page.nextCursor,
        }
      : coverage,
    failed: gate !== undefined,
  };
}

function templatesLine(
  { display, covered, statements, gaps: [largest] }: NonNullable<Coverage['templates']>,
  isGlance: boolean,
): string {
  return `Templates ${display}%: ${covered}/${statements} lines${largest && !isGlance ? `; ${briefRow(largest)}` : ''}`;
}

function routesFigure({ routes }: Coverage): string | undefined {
  return routes && `Routes: ${routes.total - routes.unrequested.length}/${routes.total} requested`;
}

function routesLine(coverage: Coverage, most: number): string | undefined {
  const ids = coverage.routes?.unrequested.map(({ id }) => clip(id, 80)) ?? [];
  if (ids.length === 0) return routesFigure(coverage);
  return `${routesFigure(coverage)}; not ${listed(ids, most)}${ids.length > most ? ` (path ${ROUTES})` : ''}`;
}

function routesReply(coverage: Coverage, paging: Paging, failUnder?: number): Reply {
  const { routes } = coverage;
  const head = routesFigure(coverage) ?? "No route with a view of the project's is recorded there.";
  const doubts = doubtsText(coverage);
  const page = pageOf(
    routes?.unrequested ?? [],
    paging,
    budgetBeside(head, doubts),
    ({ id, view }) => `${id} ${view}`,
  );
  const gate = failUnder ? shortfall(coverage, failUnder) : undefined;
  const shown =
    routes && isPaged(paging)
      ? { routes: { ...routes, unrequested: page.items }, nextCursor: page.nextCursor }
      : {};
  return {
    text: lines(
      head + (page.rows.length > 0 ? '; no test requests:' : ''),
      ...page.rows,
      page.footer,
      doubts,
      gate,
    ),
    data: { ...coverage, ...shown },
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
