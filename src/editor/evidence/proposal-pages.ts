import type { Generated } from '../../generate/generate-tests.ts';
import type { Fix } from '../../repair/fix.ts';
import { fixReply } from '../../replies/fix.ts';
import { generatedReply } from '../../replies/generate.ts';
import { count, rangesText } from '../../replies/text/reply.ts';
import { dotted, pathOfElement } from '../wording.ts';
import { lineLink, noticesOf, type Page, testLink } from './page.ts';

const MOST_SUSPECTS = 10;

export function generatedPage(generated: Generated): Page {
  const { subject, tests, lines, mutants, suspectedBugs, blocked, gaps, notes, model } = generated;
  const path = pathOfElement(subject);
  const bugs = suspectedBugs.length > 0 ? ` ${count(suspectedBugs.length, 'suspected bug')} found.` : '';
  const gains = [
    ['Lines run', `${lines.before} before, ${lines.after} after, of ${lines.total}`],
    ['Changes noticed', `${mutants.killed} of the ${mutants.open} that no test noticed before`],
  ];
  return {
    title: 'Generated tests',
    headline: generatedReply(generated).text.split('\n', 1)[0]! + bugs,
    notices: noticesOf([
      model && model.rounds > 0 && `${model.name} proposed ${count(model.proposed, 'test')}.`,
      ...notes,
    ]),
    tables: [
      { heading: 'What they add', rows: tests.length > 0 ? gains : [] },
      {
        heading: 'Suspected bugs',
        columns: ['Where', 'Problem'],
        rows: suspectedBugs.map(({ line, problem }) => [lineLink(path, line), problem]),
      },
      {
        heading: 'Calls that the sandbox stopped',
        columns: ['Function', 'Kind', 'Call'],
        rows: blocked.map(({ definition, kind, detail }) => [
          dotted(definition) || 'The import',
          kind,
          { code: detail },
        ]),
      },
      {
        heading: 'Gaps left',
        columns: ['Function', 'Lines not run', 'A change that goes unnoticed'],
        rows: gaps.map(({ definition, line, reason, missing, survivors: [first] }) => [
          lineLink(path, line, dotted(definition)),
          reason ? `No test: it ${reason}` : rangesText(missing),
          first ? [{ code: first.before }, ' → ', { code: first.after }] : '',
        ]),
      },
    ],
  };
}

export function fixPage(fix: Fix): Page {
  const { cause, bugs, fixedTests, stillFailing, suspects, notes, status } = fix;
  const isSettled = status === 'verified' || status === 'passing';
  return {
    title: 'Suggested fix',
    headline: fixReply({ ...fix, cause: undefined }).text.split('\n', 1)[0]!,
    notices: [...(cause ? [{ text: `Cause: ${cause}`, buttons: [] }] : []), ...noticesOf(notes)],
    tables: [
      {
        heading: 'Changes',
        columns: ['Where', 'Bug', 'Before', 'After'],
        rows: bugs.map(({ path, line, kind, before, after }) => [
          lineLink(path, line),
          kind,
          { code: before },
          { code: after },
        ]),
      },
      {
        heading: 'Tests',
        columns: ['Test', 'Outcome'],
        rows: [
          ...stillFailing.map((id) => [testLink(id), 'Still fails']),
          ...fixedTests.map((id) => [testLink(id), 'Passes with the fix']),
        ],
      },
      {
        heading: 'Where to look, the likeliest first',
        columns: ['Where', 'Code', 'Run by'],
        rows: (isSettled ? [] : suspects.slice(0, MOST_SUSPECTS)).map(
          ({ path, line, source, failing, passing }) => [
            lineLink(path, line),
            { code: source },
            `${failing} failing, ${passing} passing`,
          ],
        ),
      },
    ],
  };
}
