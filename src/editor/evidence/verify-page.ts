import { counted } from '../../grouped.ts';
import type { SourceTree } from '../../python/structure-types.ts';
import { count } from '../../replies/text/reply.ts';
import { catchesNothing } from '../../verdicts/test-reports.ts';
import type { FunctionVerdict, MutantReport, Survivor, Verdict } from '../../verdicts/verdict.ts';
import type { Verification } from '../../verify/verify-tests.ts';
import { byDefinition } from '../engine/same-name.ts';
import { dotted } from '../wording.ts';
import { type Cell, lineLink, noticesOf, type Page, testLink } from './page.ts';

const WORST_FIRST: Verdict[] = [
  'pseudo-tested',
  'partly-checked',
  'executed',
  'import-only',
  'untested',
  'checked',
];

type Subject = ReturnType<typeof byDefinition>[number];

const nameOf = ({ name, accessor }: Subject): string => dotted(name) + (accessor ? ` (${accessor})` : '');
const wordFor = (verdict: Verdict): string => (verdict === 'executed' ? 'not verified' : verdict);
const caughtIn = ({ assertion, timeout }: FunctionVerdict['counts']): number => assertion + timeout;
const decidedIn = (counts: FunctionVerdict['counts']): number =>
  caughtIn(counts) + counts.survived + counts.blocked + counts.uncovered;

function changeOf({ operator, before, after, removed }: MutantReport): Cell {
  if (removed !== undefined) return [{ code: removed }, ' removed'];
  return operator === 'body'
    ? ['Body replaced by ', { code: after }]
    : [{ code: before }, ' → ', { code: after }];
}

function remedyOf({ assertion, whyNoAssertion }: Survivor): Cell {
  if (!assertion) return whyNoAssertion === 'same' ? 'Another input' : '';
  const { path, line, replaces, text } = assertion;
  return [
    { code: text.trim() },
    replaces ? ' in place of ' : ' after ',
    lineLink(path, line, `line ${line}`),
  ];
}

export function verifyPage(verification: Verification, sources: SourceTree): Page {
  const { byGivenTests, tests, hints, notes, depth, stopped } = verification;
  const functions = verification.functions
    .flatMap((each) => byDefinition(each, sources.read(each.path)))
    .sort((a, b) => WORST_FIRST.indexOf(a.verdict) - WORST_FIRST.indexOf(b.verdict));
  const place = (subject: Subject, { line }: MutantReport): Cell => [
    lineLink(subject.path, line, nameOf(subject)),
    `, line ${line}`,
  ];
  const hintOf = (test: string): string => {
    const hint = hints.find((each) => each.test === test);
    return hint ? `It ${hint.message}.` : '';
  };
  return {
    title: 'Verification',
    headline: headlineOf(verification, functions),
    notices: noticesOf([
      depth === 'quick' &&
        !stopped &&
        "Quick depth only removes each function's body, guards and filters. Verify a function or a file to try more changes.",
      ...notes,
    ]),
    tables: [
      {
        heading: 'Tests',
        columns: ['Test', 'By assertion', 'By crash or timeout', 'Missed', ''],
        rows: (byGivenTests ? tests : []).map(({ test, assertion, crash, timeout, missed }) => [
          testLink(test),
          ...[assertion, crash + timeout, missed].map(String),
          hintOf(test),
        ]),
      },
      {
        heading: 'Changes that no test noticed',
        columns: ['Where', 'Change', 'Test to strengthen', 'With'],
        rows: functions.flatMap((each) =>
          // Where the whole body can go, the smaller changes add nothing.
          each.survivors.slice(0, each.verdict === 'pseudo-tested' ? 1 : undefined).map((survivor) => {
            const test = survivor.assertion?.test ?? survivor.tests[0];
            return [
              place(each, survivor),
              changeOf(survivor),
              test ? [testLink(test), ` ${hintOf(test)}`] : '',
              remedyOf(survivor),
            ];
          }),
        ),
      },
      {
        heading: 'Changes that the sandbox stopped',
        columns: ['Where', 'Change', 'Why'],
        rows: functions.flatMap((each) =>
          each.mutants
            .filter(({ status }) => status === 'blocked')
            .map((mutant) => [place(each, mutant), changeOf(mutant), mutant.reason ?? '']),
        ),
      },
      {
        heading: 'Functions',
        columns: ['Verdict', 'Function', 'File', 'Changes noticed'],
        rows: (byGivenTests ? [] : functions).map((each) => [
          { verdict: each.verdict, label: wordFor(each.verdict) },
          lineLink(each.path, each.line, nameOf(each)),
          each.path,
          tallyOf(each),
        ]),
      },
    ],
  };
}

function tallyOf({ counts, reason }: Subject): string {
  const caught = caughtIn(counts);
  return [
    decidedIn(counts) > 0 && `${caught} of ${decidedIn(counts)}`,
    counts.crash > 0 &&
      `${counts.crash}${decidedIn(counts) > 0 ? ' more' : ''} only ${counts.crash === 1 ? 'crashes' : 'crash'}`,
    counts.uncovered > 0 && `${counts.uncovered} on lines that no test runs`,
    counts.pending > 0 && `${counts.pending} not tried`,
    reason,
  ]
    .filter(Boolean)
    .join('; ');
}

function headlineOf({ stopped, counts, byGivenTests, tests }: Verification, functions: Subject[]): string {
  if (stopped) {
    const why = { cancelled: 'was cancelled', edited: 'stopped because a file was saved' }[stopped as string];
    const left = counts.pending > 0 ? `, with ${count(counts.pending, 'change')} not tried` : '';
    return `Verifying ${why ?? 'ran out of time'}${left}.`;
  }
  const noticed = `noticed ${caughtIn(counts)} of ${count(decidedIn(counts), 'change')}`;
  if (byGivenTests) {
    const idle = tests.filter(catchesNothing).length;
    const checking = idle > 0 ? ` ${count(idle, 'test checks', 'tests check')} nothing.` : '';
    return `${count(tests.length, 'test')} ${noticed} to ${count(functions.length, 'function')}.${checking}`;
  }
  const [only] = functions;
  if (!only) return 'There is no function to verify.';
  const verdicts = [...counted(functions.map(({ verdict }) => wordFor(verdict)))].map(
    ([word, n]) => `${n} ${word}`,
  );
  const summary =
    functions.length === 1
      ? `${nameOf(only)} is ${wordFor(only.verdict)}.`
      : `${count(functions.length, 'function')}: ${verdicts.join(', ')}.`;
  return decidedIn(counts) > 0 ? `${summary} The tests ${noticed}.` : summary;
}
