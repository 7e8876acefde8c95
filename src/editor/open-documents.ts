import * as vscode from 'vscode';
import { testFileMatcher } from '../attribution/test-ids.ts';
import { debounce } from './debounce.ts';
import { logError } from './notices.ts';
import type { Project } from './project.ts';

const TYPING_MS = 250;

/** Tells a project's state about its open files: that tests are being looked at, and where unsaved edits moved lines. */
export function followOpenDocuments(project: Project): vscode.Disposable {
  const { keeper } = project;
  const isTestFile = testFileMatcher([], []);
  const isPython = (document: vscode.TextDocument): boolean =>
    document.languageId === 'python' && project.holds(document);
  const noticeTests = (): void => {
    const shown = vscode.window.visibleTextEditors.filter(({ document }) => project.holds(document));
    if (shown.some(({ document }) => isTestFile(project.pathOf(document.uri)))) keeper.wantTests();
  };
  const follow = async (): Promise<void> => {
    const dirty = vscode.workspace.textDocuments.filter((each) => each.isDirty && isPython(each));
    const paths = dirty.map(({ uri }) => project.pathOf(uri));
    for (const path of project.state.unsaved.keys())
      if (!paths.includes(path)) keeper.setUnsaved(path, undefined);
    for (const [i, document] of dirty.entries()) {
      const lines = await project.call('unsavedLines', { path: paths[i]!, text: document.getText() });
      if (document.isDirty && !document.isClosed) keeper.setUnsaved(paths[i]!, lines);
    }
  };
  const followSoon = debounce(() => follow().catch(logError), TYPING_MS);
  noticeTests();
  followSoon();
  return vscode.Disposable.from(
    followSoon,
    vscode.window.onDidChangeVisibleTextEditors(noticeTests),
    vscode.workspace.onDidChangeTextDocument(({ document }) => isPython(document) && followSoon()),
    vscode.workspace.onDidSaveTextDocument(followSoon),
    vscode.workspace.onDidCloseTextDocument(followSoon),
  );
}
