import * as vscode from 'vscode';
import { adviceMarkdown } from './notices.ts';
import type { Projects } from './projects.ts';
import { statusOf } from './state/status.ts';

/** The current project at a glance. */
export function showStatusBar(projects: Projects): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('whotests', vscode.StatusBarAlignment.Left);
  item.name = 'WhoTests';
  // Never replaced: VS Code drops a click that arrives while an item's command is being exchanged.
  item.command = 'whotests.statusBar';
  let drawn: string | undefined;
  const draw = (): void => {
    const project = projects.shown;
    const status = project && statusOf(project.state, vscode.workspace.isTrusted);
    const look = JSON.stringify([project?.folder.uri, status]);
    if (look === drawn) return;
    drawn = look;
    if (!project || !status) return item.hide();
    const notices = [{ text: `WhoTests: ${project.folder.name}`, buttons: [] }, ...status.notices];
    item.text = status.text;
    item.tooltip = adviceMarkdown(notices, project);
    item.accessibilityInformation = { label: notices.map(({ text }) => text).join('\n'), role: 'button' };
    item.show();
  };
  return vscode.Disposable.from(
    item,
    projects.onDidChangeState(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.workspace.onDidGrantWorkspaceTrust(draw),
  );
}
