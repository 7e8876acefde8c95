import type { LineRange } from '../../attribution/lines.ts';
import { groupByCause } from '../../history/causes.ts';
import { deepestUserFrame, type Run } from '../../history/run.ts';
import type { ChangeCoverage } from '../../queries/change-coverage.ts';
import type { FunctionVerdict, Survivor } from '../../verdicts/verdict.ts';
import type { Annotation } from './workflow-commands.ts';
import { codeBlock, codeSpan, fitting, paragraphs } from '../markdown.ts';
import { resultsMarkdown, resultsOfRun } from '../comments/results-text.ts';

/** GitHub accepts 1 MiB from a step. Five sections of this many characters fit, even at three bytes a character. */
const SECTION_LIMIT = 60_000;
const LISTED = 50;

/** What a job has found out about a change, or about the whole project. */
export interface Review {
  readonly run: Run | undefined;
  /** Absent without a ref to compare with. */
  readonly change?: ChangeCoverage;
  /** Verdicts that hold now, of the changed functions or of all. */
  readonly verdicts: readonly FunctionVerdict[];
  /** How many of those functions are run by tests and have no current verdict. */
  readonly unverified: number;
  readonly warnings: readonly string[];
}

const span = ([first, last]: LineRange): string =>
  first === last ? `line ${first}` : `lines ${first}–${last}`;
const mutation = ({ before, after }: Survivor): string => `${before} → ${after}`;
const having = (verdicts: Review['verdicts'], wanted: string): FunctionVerdict[] =>
  verdicts.filter(({ verdict }) => verdict === wanted);

function list(items: readonly string[]): string {
  const rest = items.length > LISTED ? `\n\n… and ${items.length - LISTED} more in the report.` : '';
  const shown = items.slice(0, LISTED).map((item) => `- ${item}`);
  return fitting(shown, SECTION_LIMIT) + rest;
}

export function reviewMarkdown(review: Review): string {
  const { run, change, warnings } = review;
  return paragraphs(
    '## WhoTests',
    run ? resultsMarkdown(resultsOfRun(run), SECTION_LIMIT) : 'No run of this code is on record.',
    warnings.length > 0 && codeBlock(warnings.join('\n'), SECTION_LIMIT / 10),
    change && changeMarkdown(change),
    verdictsMarkdown(review),
  );
}

function changeMarkdown({ since, statements, covered, display, gaps }: ChangeCoverage): string {
  const items = gaps.map(({ id, missing, nearest }) => {
    const lines = missing.slice(0, 8).map(span).join(', ') + (missing.length > 8 ? ', …' : '');
    return `${codeSpan(id)}: ${lines}${nearest ? `. Extend ${codeSpan(nearest.id)}` : ''}`;
  });
  return paragraphs(
    `### ${gaps.length > 0 ? '⚠️ Changed lines that no test runs' : statements === 0 ? 'Changed lines' : '✅ Changed lines'}`,
    statements === 0
      ? `No measured statement has changed since ${codeSpan(since)}.`
      : `Tests run ${covered} of the ${statements} statements changed since ${codeSpan(since)} (${display}%).`,
    list(items),
  );
}

function verdictsMarkdown({ verdicts, unverified, change }: Review): string | undefined {
  const pseudo = having(verdicts, 'pseudo-tested');
  const partly = having(verdicts, 'partly-checked');
  const counts = Object.entries({
    checked: having(verdicts, 'checked').length,
    'partly checked': partly.length,
    'pseudo-tested': pseudo.length,
    'not verified': unverified,
  }).flatMap(([name, n]) => (n > 0 ? `${n} ${name}` : []));
  if (counts.length === 0) return undefined;
  const advice = ({ tests: [best] }: Survivor): string => (best ? `. Strengthen ${codeSpan(best)}` : '');
  const weak = ({ path, name, survivors: [first] }: FunctionVerdict): string =>
    `${codeSpan(`${path}::${name}`)}${first ? `: ${codeSpan(mutation(first))}${advice(first)}` : ''}`;
  const missed = partly.flatMap(({ path, survivors }) =>
    survivors.map((one) => `${codeSpan(`${path}:${one.line}`)}: ${codeSpan(mutation(one))}${advice(one)}`),
  );
  return paragraphs(
    `### ${pseudo.length + partly.length > 0 ? '⚠️ ' : unverified > 0 ? '' : '✅ '}Would the tests notice a break?`,
    `${change ? 'Changed functions' : 'Functions'} that tests run: ${counts.join(', ')}.`,
    pseudo.length > 0 &&
      `**Pseudo-tested.** The body can go, and every test passes:\n\n${list(pseudo.map(weak))}`,
    missed.length > 0 && `**Changes that no test notices:**\n\n${list(missed)}`,
  );
}

/** The most pressing first within each level, since GitHub shows few. Paths are the workspace's. */
export function reviewAnnotations({ run, change, verdicts }: Review): Annotation[] {
  const failures = groupByCause(run?.results ?? []).map(
    ([{ id, failure, location }, ...others]): Annotation => {
      const { path, line } = (failure && deepestUserFrame(failure)) ?? location;
      const also = others.length > 0 ? ` and ${others.length} more` : '';
      return {
        level: 'error',
        path,
        line,
        title: 'Test failed',
        message: `${id}${also}\n${failure?.type}: ${failure?.message}`,
      };
    },
  );
  const strengthen = (survivor: Survivor | undefined): string =>
    survivor?.tests[0] ? ` Strengthen ${survivor.tests[0]}.` : '';
  const pseudo = having(verdicts, 'pseudo-tested').map(
    ({ path, name, line, survivors: [first] }): Annotation => {
      const message = `Every test passes without the body of ${name}.${strengthen(first)}`;
      return { level: 'warning', path, line, title: 'Pseudo-tested function', message };
    },
  );
  const gaps = (change?.gaps ?? []).flatMap(({ path, missing, nearest }) =>
    missing.map((range): Annotation => {
      const message = `No test runs ${span(range)}.${nearest ? ` Extend ${nearest.id}.` : ''}`;
      return {
        level: 'warning',
        path,
        line: range[0],
        endLine: range[1],
        title: 'Changed and not tested',
        message,
      };
    }),
  );
  const survivors = having(verdicts, 'partly-checked').flatMap(({ path, survivors: all }) =>
    all.map((one): Annotation => {
      const message = `No test notices ${mutation(one)}.${strengthen(one)}`;
      return { level: 'notice', path, line: one.line, title: 'Unnoticed change', message };
    }),
  );
  // GitHub shows ten warnings, so keep room for uncovered lines as well as pseudo-tested functions.
  return [...failures, ...pseudo.slice(0, 5), ...gaps, ...pseudo.slice(5), ...survivors];
}
