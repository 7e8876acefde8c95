import { withoutParameters } from '../attribution/test-ids.ts';
import { urgencyOf, type Assessment } from '../verdicts/assess.ts';
import { catchesNothing, type TestReport } from '../verdicts/test-reports.ts';
import type { FunctionVerdict, MutantReport, Survivor, Verdict } from '../verdicts/verdict.ts';
import type { Verification } from '../verify/verify-tests.ts';
import { budgetBeside, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, listed, type Reply } from './text/reply.ts';

type Counts = FunctionVerdict['counts'];

/** What is most worth a reader's time comes first. */
const VERDICTS: readonly Verdict[] = [
  'pseudo-tested',
  'partly-checked',
  'executed',
  'import-only',
  'untested',
  'checked',
];
const LONGEST_ID = 120;
const LONGEST_NOTE = 160;
/** Up to a view with its class and router. */
const FEW_FUNCTIONS = 3;

/** A line, under a heading that is printed when it changes. So is the test to strengthen. */
interface Row {
  readonly heading?: string;
  readonly text?: string;
  readonly test?: string;
  /** What it takes to catch the survivor. It is printed when it changes. */
  readonly remedy?: string;
  /** It stands before everything else in the reply. */
  readonly leads?: true;
}

export function verifyReply(verification: Verification, paging: Paging, failUnder?: number): Reply {
  const { functions, counts, stopped, byGivenTests } = verification;
  const score = scoreOf(counts);
  const gate = failUnder === undefined ? undefined : shortfall(verification, failUnder);
  const data = { ...verification, score };
  if (stopped === 'recording') {
    const text =
      'Nothing verified: the time ran out while the tests were being recorded. Ask again, or allow more time.';
    return { text: lines(text, ...verification.notes), data, failed: gate !== undefined };
  }
  const isSingle = functions.length === 1 && !byGivenTests;
  const head = isSingle ? undefined : headOf(verification);
  const notes = [
    leftText(verification),
    ...verification.notes.slice(0, 2).map((note) => clip(note, LONGEST_NOTE)),
    gate,
  ];
  const ranked = functions.toSorted((a, b) => rankOf(a) - rankOf(b));
  const rows = [
    ...leadingRows(functions),
    ...(byGivenTests ? testRows(verification) : []),
    ...ranked.flatMap((each) =>
      byGivenTests && each.survivors.length === 0 ? [] : rowsOf(each, isSingle, verification),
    ),
  ];
  const hints = new Map(verification.hints.map(({ test, message }) => [test, message]));
  const page = pageOf(rows, paging, budgetBeside(head ?? '', lines(...notes)), (row, previous) => {
    const isNewTest =
      row.test && row.test !== previous?.test && !(byGivenTests && verification.tests.length === 1);
    const hint = hints.has(row.test ?? '') ? `, which ${hints.get(row.test!)}` : '';
    const advice = isNewTest ? `; strengthen ${clip(row.test, LONGEST_ID)}${hint}` : '';
    const isSameRemedy = row.remedy === previous?.remedy && row.heading === previous?.heading;
    const remedy = row.remedy && (isSameRemedy ? '; likewise' : row.remedy);
    return lines(
      row.heading !== previous?.heading && row.heading,
      row.text && row.text + advice + (remedy ?? ''),
    );
  });
  const leading = page.items.filter(({ leads }) => leads).length;
  return {
    text: lines(...page.rows.slice(0, leading), head, ...page.rows.slice(leading), page.footer, ...notes),
    data,
    failed: gate !== undefined,
    unable: stopped === 'cancelled',
  };
}

const isAccessRule = ({ operator }: MutantReport): boolean => operator === 'guard' || operator === 'filter';
const passingText = ({ testCount }: Survivor): string =>
  `${count(testCount, 'test')} ${testCount === 1 ? 'passes' : 'pass'}`;

function adviceFor({ tests, assertion, whyNoAssertion }: Survivor): Pick<Row, 'test' | 'remedy'> {
  if (!assertion)
    return { test: tests[0], ...(whyNoAssertion === 'same' && { remedy: '; it takes another input' }) };
  const { test, path, line, replaces, text } = assertion;
  const place = `${replaces ? 'in place of' : 'after'} ${test.startsWith(`${path}::`) ? 'line ' : `${path}:`}${line}`;
  return { test: withoutParameters(test), remedy: `\n  ${place}: ${text.trim()}` };
}

/** Surviving guards and filters, in words. Where the whole body can go, the filters in it are no news. */
function leadingRows(functions: readonly Assessment[]): Row[] {
  return functions
    .flatMap(({ path, name, survivors, verdict }) =>
      survivors
        .filter((each) => (verdict === 'pseudo-tested' ? each.operator === 'guard' : isAccessRule(each)))
        .map((survivor) => ({ id: clip(`${path}::${name}`, LONGEST_ID), survivor })),
    )
    .sort((a, b) => urgencyOf(a.survivor) - urgencyOf(b.survivor))
    .map(({ id, survivor }) => ({
      text: `No test notices when \`${survivor.before}\` is removed from ${id} (line ${survivor.line})`,
      ...adviceFor(survivor),
      leads: true,
    }));
}

/** `a < b → a <= b`, what was removed, or what took the place of the body. */
export function survivorLine({ operator, before, after, removed }: MutantReport): string {
  if (removed !== undefined) return `\`${removed}\` removed`;
  return operator === 'body' ? `the body replaced by \`${after}\`` : `${before} → ${after}`;
}

const caughtIn = (counts: Counts): number => counts.assertion + counts.timeout;
const decidedIn = (counts: Counts): number =>
  caughtIn(counts) + counts.survived + counts.blocked + counts.uncovered;

/** The percentage of decided mutants that were caught, rounded down to a tenth. Crashes count on neither side. */
function scoreOf(counts: Counts): number | undefined {
  return decidedIn(counts) === 0 ? undefined : Math.floor((1000 * caughtIn(counts)) / decidedIn(counts)) / 10;
}

/** Why the gate fails, if it does. An undecided mutant counts as missed. */
function shortfall({ counts, stopped }: Verification, needed: number): string | undefined {
  const undecided = counts.pending + counts.unverified;
  const total = decidedIn(counts) + undecided;
  if (stopped !== 'recording' && total === 0 && needed > 0)
    return `The required ${needed}% is not shown: ${counts.crash > 0 ? 'the mutants only crash' : 'there is no mutant to measure'}.`;
  if (stopped !== 'recording' && 100 * caughtIn(counts) >= needed * total) return undefined;
  return `Below the required ${needed}%${undecided > 0 ? `, counting ${undecided} undecided as missed` : ''}.`;
}

function tally(parts: readonly (readonly [number, string])[]): string {
  return parts.flatMap(([n, label]) => (n > 0 ? `${n} ${label}` : [])).join(', ');
}

function caughtText(counts: Counts): string {
  const ways = tally([
    [counts.assertion, 'by assertion'],
    [counts.timeout, 'by timeout'],
  ]);
  const rest = tally([
    [counts.survived, 'survived'],
    [counts.blocked, 'blocked'],
    [counts.uncovered, 'not run by any test'],
    [counts.unverified, 'unverified'],
    [counts.pending, 'undecided'],
  ]);
  const crashes =
    counts.crash > 0 ? `; ${counts.crash} more only ${counts.crash === 1 ? 'crashes' : 'crash'}` : '';
  return `${caughtIn(counts)} of ${count(decidedIn(counts), 'mutant')} caught${ways && ` (${ways})`}${rest && `; ${rest}`}${crashes}`;
}

function headOf({ functions, counts, depth, tests, byGivenTests }: Verification): string {
  if (!byGivenTests && functions.length === 0) return 'There is no function to verify.';
  const verdicts = tally(
    VERDICTS.map((verdict) => [functions.filter((each) => each.verdict === verdict).length, verdict]),
  );
  const score = scoreOf(counts);
  const idle = tests.filter(catchesNothing).length;
  return lines(
    byGivenTests
      ? `${count(tests.length, 'test')} against ${count(functions.length, 'function')}, ${depth} depth${idle > 0 && tests.length > 1 ? `: ${idle} checking nothing` : ''}`
      : `${count(functions.length, 'function')}, ${depth} depth: ${verdicts}`,
    score === undefined ? counts.crash > 0 && caughtText(counts) : `${score}%: ${caughtText(counts)}`,
  );
}

function leftText({ counts, functions, stopped }: Verification): string | undefined {
  if (counts.pending === 0) return undefined;
  const left = `${count(counts.pending, 'mutant')} in ${count(functions.filter((each) => each.counts.pending > 0).length, 'function')} left`;
  return stopped === 'budget' ? `Out of time: ${left}. Ask again to go on.` : `Stopped: ${left}.`;
}

function rankOf({ verdict, counts }: FunctionVerdict): number {
  const isUnexplained = counts.unverified === 0 && (counts.crash === 0 || counts.pending > 0);
  return verdict === 'executed' && isUnexplained ? VERDICTS.length : VERDICTS.indexOf(verdict);
}

function rowsOf(assessment: Assessment, isSingle: boolean, { depth: asked, functions }: Verification): Row[] {
  const { path, name, verdict, depth, counts, survivors, mutants, reason } = assessment;
  const detail =
    isSingle && depth ? ` at ${counts.pending > 0 ? asked : depth} depth; ${caughtText(counts)}` : '';
  const heading = `${clip(`${path}::${name}`, LONGEST_ID)}: ${verdict}${detail}`;
  const bodyCanGo = /^(pseudo-tested|import-only)$/.test(verdict) && survivors[0]?.operator === 'body';
  const shown = bodyCanGo ? survivors.slice(0, 1) : survivors.filter((each) => !isAccessRule(each));
  const rows: Row[] = shown.map((survivor) => {
    const passing = passingText(survivor);
    const text =
      survivor.operator === 'body'
        ? ` ${passing} with ${survivorLine(survivor)}`
        : ` ${survivor.line}: ${survivorLine(survivor)}; ${passing}`;
    return { heading, text, ...(verdict !== 'import-only' && adviceFor(survivor)) };
  });
  for (const mutant of mutants.filter(({ status }) => status === 'blocked')) {
    const change = `${mutant.operator === 'body' ? '' : `${mutant.line}: `}${survivorLine(mutant)}`;
    rows.push({ heading, text: ` ${change}; blocked: ${clip(mutant.reason ?? '', LONGEST_NOTE)}` });
  }
  const unrun = [...new Set(mutants.filter(({ status }) => status === 'uncovered').map(({ line }) => line))];
  if (verdict === 'partly-checked' && unrun.length > 0) {
    rows.push({ heading, text: ` no test runs the code at ${clip(unrun.join(', '), 60)}` });
  }
  if (functions.length <= FEW_FUNCTIONS)
    rows.push(...mutants.flatMap((mutant) => guardText(mutant) ?? []).map((text) => ({ heading, text })));
  const label = verdict === 'partly-checked' && counts.unverified === 0 ? '' : 'not verified: ';
  if (reason) rows.push({ heading, text: ` ${label}${clip(reason, LONGEST_NOTE)}` });
  return rows.length > 0 ? rows : [{ heading }];
}

/** Says what became of a guard that did not survive, since silence would leave the question open. */
function guardText({ operator, line, before, status, killer }: MutantReport): string | undefined {
  if (operator !== 'guard') return undefined;
  if (status === 'pending')
    return ` ${line}: not yet known whether a test notices when \`${before}\` is removed`;
  if (!killer) return undefined;
  return ` ${line}: without \`${before}\`, ${clip(killer, LONGEST_ID)} ${status === 'crash' ? 'crashes, which may not be a check' : 'fails'}`;
}

function testRows({ tests, hints }: Verification): Row[] {
  return tests
    .toSorted((a, b) => a.assertion - b.assertion)
    .map((report) => {
      const hint = hints.find(({ test }) => test === report.test);
      return {
        text: `${clip(report.test, LONGEST_ID)}: ${catchText(report)}${hint ? `; hint: it ${hint.message}` : ''}`,
      };
    });
}

function catchText(report: TestReport): string {
  const { assertion, crash, timeout, missed, untried, checks } = report;
  const tried = assertion + crash + timeout + missed;
  if (tried === 0) return untried > 0 ? 'undecided' : 'runs no code that can be mutated';
  const indirect = tally([
    [crash, 'by crash'],
    [timeout, 'by timeout'],
  ]);
  if (catchesNothing(report)) {
    return indirect
      ? `checks nothing: of ${count(tried, 'mutant')} it only notices ${indirect}`
      : `catches nothing of ${count(tried, 'mutant')}`;
  }
  const names = checks.map((id) => id.slice(id.indexOf('::') + 2));
  const where = names.length > 0 ? ` in ${listed(names, 2)}` : '';
  return `of ${count(tried, 'mutant')} it catches ${assertion} by assertion${where}${indirect && `; ${indirect}`}`;
}
