import * as vscode from 'vscode';
import { count } from '../../replies/reply.ts';
import type { Survivor } from '../../verify/verdict.ts';
import { debounce } from '../debounce.ts';
import { logError } from '../notices.ts';
import { targetOf } from '../places.ts';
import { PYTHON_FILES } from '../projects.ts';
import { isOn } from '../settings.ts';
import { dotted, testName } from '../wording.ts';
import type { DocumentView, FileViews } from './file-views.ts';

/** In open files: each mutant that no test noticed as a problem, and hints about tests that check nothing. */
export function showSurvivors(views: FileViews): vscode.Disposable {
  const problems = vscode.languages.createDiagnosticCollection('whotests');
  const update = async (document: vscode.TextDocument): Promise<void> => {
    const { version, uri } = document;
    const view = isOn('survivors', uri) ? await views.of(document) : undefined;
    if (document.isClosed || document.version !== version) return;
    problems.set(uri, view && diagnosticsOf(view, document));
  };
  const updateAll = debounce(() => {
    for (const document of vscode.workspace.textDocuments) {
      if (vscode.languages.match(PYTHON_FILES, document)) update(document).catch(logError);
    }
  }, 100);
  return vscode.Disposable.from(
    problems,
    updateAll,
    views.onDidChange(updateAll),
    vscode.workspace.onDidOpenTextDocument(updateAll),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => problems.delete(uri)),
    vscode.languages.registerCodeActionsProvider(
      PYTHON_FILES,
      { provideCodeActions: async (document, range) => actionsOf(await views.of(document), range) },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );
}

function diagnosticsOf(
  { functions, hints }: DocumentView,
  document: vscode.TextDocument,
): vscode.Diagnostic[] {
  const { Warning, Information, Hint } = vscode.DiagnosticSeverity;
  const diagnostic = (
    range: vscode.Range,
    message: string,
    severity: vscode.DiagnosticSeverity,
    code: string,
  ) => Object.assign(new vscode.Diagnostic(range, message, severity), { source: 'WhoTests', code });
  const wholeLine = (line: number): vscode.Range => {
    const { range, firstNonWhitespaceCharacterIndex } = document.lineAt(
      Math.min(line, document.lineCount) - 1,
    );
    return range.with(range.start.with({ character: firstNonWhitespaceCharacterIndex }));
  };
  const survivors = functions.flatMap(({ name, line, verified }) => {
    const all = verified?.survivors ?? [];
    // Once the whole body can go, each smaller change would only say so again.
    if (verified?.verdict === 'pseudo-tested' && all[0]) {
      const body = all.find(({ operator }) => operator === 'body') ?? all[0];
      return diagnostic(
        wholeLine(line),
        `${dotted(name)} is pseudo-tested. ${messageOf(body)}`,
        Warning,
        'pseudo-tested',
      );
    }
    return all.map((survivor) =>
      diagnostic(
        wholeLine(survivor.operator === 'body' ? line : survivor.line),
        messageOf(survivor),
        Information,
        'survivor',
      ),
    );
  });
  return [
    ...survivors,
    ...hints.map(({ line, message }) => diagnostic(wholeLine(line), message, Hint, 'hint')),
  ];
}

function messageOf({ operator, before, after, tests, testCount }: Survivor): string {
  const change =
    operator === 'body' ? `its body replaced by \`${after}\`` : `\`${before}\` changed to \`${after}\``;
  const advice = tests[0] ? ` Strengthen ${tests[0]}.` : '';
  return `${count(testCount, 'test')} still pass${testCount === 1 ? 'es' : ''} with ${change}.${advice}`;
}

function actionsOf(view: DocumentView | undefined, range: vscode.Range): vscode.CodeAction[] {
  const isHere = (line: number): boolean => range.start.line < line && line <= range.end.line + 1;
  return (view?.functions ?? []).flatMap(({ element, name, line, verified }) => {
    const here = verified?.survivors.filter((survivor) => isHere(line) || isHere(survivor.line)) ?? [];
    if (!view || here.length === 0) return [];
    const action = (title: string, command: string, target: string): vscode.CodeAction =>
      Object.assign(new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix), {
        command: { title, command, arguments: [targetOf(view.project, target)] },
      });
    return [
      ...[...new Set(here.flatMap(({ tests }) => tests[0] ?? []))].map((test) =>
        action(`Go to ${testName(test)}, the test to strengthen`, 'whotests.goTo', test),
      ),
      action(`Generate tests for ${dotted(name)}`, 'whotests.generate', element),
    ];
  });
}
