import * as vscode from 'vscode';
import { clip, count } from '../../replies/text/reply.ts';
import type { Verdict } from '../../verdicts/verdict.ts';
import type { FunctionView, Mark, ShownTest } from '../engine/file-view.ts';
import { signalOf } from '../notices.ts';
import { targetOf } from '../locations.ts';
import { isOn } from '../settings.ts';
import { commandLink, escapeMarkdown, roleText } from '../wording.ts';
import type { DocumentView, FileViews } from './file-views.ts';
import { verdictText } from './function-labels.ts';

/** A template may be in any language. */
const SAVED_FILES = { scheme: 'file' };
const MOST_TESTS = 6;
const COMMANDS = ['goTo', 'showTests', 'runCovering', 'runAll', 'verify', 'generate', 'showValues'] as const;
type Link = (label: string, command: (typeof COMMANDS)[number], element?: string) => string;

const MEANINGS: Partial<Record<Verdict, string>> = {
  'pseudo-tested': 'Its body can go, and all tests still pass.',
  'partly-checked': 'Some changes to it go unnoticed, or are on lines that no test runs.',
  checked: 'The tests noticed every change that was tried.',
};

/** On each marked line, the tests that run it, as links. */
export function showHovers(views: FileViews): vscode.Disposable {
  return vscode.languages.registerHoverProvider(SAVED_FILES, {
    async provideHover(document, position, token) {
      const view = isOn('hover', document.uri) ? await views.of(document) : undefined;
      const line = position.line + 1;
      const mark = view?.marks.get(line);
      if (!view || !mark) return undefined;
      const { project, path, text } = view;
      const found = await project.call(
        'lineTests',
        { path, text, line, limit: MOST_TESTS },
        { signal: signalOf(token) },
      );
      const subject = view.functions.find((each) => each.line === line);
      // Otherwise every import and class statement would get this note, under the language server's own hover.
      if (mark === 'import-only' && !subject) return undefined;
      const link: Link = (label, command, element = subject?.element ?? `${path}:${line}`) =>
        commandLink(label, `whotests.${command}`, targetOf(project, element));
      const paragraphs =
        found.total > 0 ? covered(found, mark, subject, link) : uncovered(view, mark, subject, link);
      const markdown = new vscode.MarkdownString(paragraphs.filter(Boolean).join('\n\n'), true);
      markdown.isTrusted = { enabledCommands: COMMANDS.map((name) => `whotests.${name}`) };
      return new vscode.Hover(markdown);
    },
  });
}

function covered(
  { tests, total }: { tests: readonly ShownTest[]; total: number },
  mark: Mark,
  subject: FunctionView | undefined,
  link: Link,
): (string | false | undefined)[] {
  const what = subject ? 'this function' : 'this line';
  const runs = mark === 'stale' ? `ran ${what} before the last edit` : `run${total === 1 ? 's' : ''} ${what}`;
  const verdict = subject && verdictText(subject);
  const { stale, verdict: kind = 'executed', reason } = subject?.verified ?? {};
  const meaning = stale ? 'Its code or its tests have changed since.' : MEANINGS[kind];
  const rows = tests.map((test) => {
    const role = roleText(test);
    const label = link(escapeMarkdown(clip(test.id, 160)), 'goTo', test.id);
    return `${test.failing ? '$(error)' : '$(beaker)'} ${label}${role ? ` (${role})` : ''} · ${link('values', 'showValues', test.id)}`;
  });
  const more = total - tests.length;
  const actions = [
    more > 0 && link(`${more} more`, 'showTests', subject?.body),
    link('$(play) Run', 'runCovering', subject?.body),
    subject && link('$(verified) Verify', 'verify'),
  ];
  return [
    `**${count(total, 'test')} ${runs}**`,
    mark === 'partial' && 'One of its branches is never taken.',
    verdict && `**${escapeMarkdown(verdict)}**. ${meaning ?? ''}`,
    !stale && reason && escapeMarkdown(reason),
    rows.join('  \n'),
    actions.filter(Boolean).join(' · '),
  ];
}

function uncovered(
  { basis }: DocumentView,
  mark: Mark,
  subject: FunctionView | undefined,
  link: Link,
): (string | undefined)[] {
  const what = subject ? 'this function' : 'this line';
  if (mark === 'stale') return [`**No test has run ${what} since it was edited**`];
  if (mark === 'untested' || mark === 'import-only') {
    const headline = mark === 'untested' ? `No test runs ${what}` : 'This function runs only at import';
    return [`**${headline}**`, subject && link('$(sparkle) Generate tests', 'generate')];
  }
  if (basis !== 'lines') return [subject && verdictText(subject)];
  return [
    `**The coverage file says that ${what} runs, but tests were not recorded**`,
    link('$(run-all) Run all tests', 'runAll'),
  ];
}
