import * as vscode from 'vscode';
import type { Project } from './project.ts';

const panels = new Map<Project, vscode.WebviewPanel>();

/** Shows a fresh report, in the project's one panel. The page is self-contained, and may load nothing. */
export async function showReport(project: Project, extension: vscode.Uri): Promise<void> {
  const { html } = await project.callWithProgress('WhoTests report', 'renderReport', {});
  let panel = panels.get(project);
  if (!panel) {
    panel = vscode.window.createWebviewPanel(
      'whotests.report',
      `WhoTests: ${project.folder.name}`,
      vscode.ViewColumn.Active,
      {
        enableScripts: true,
        enableFindWidget: true,
        retainContextWhenHidden: true,
        localResourceRoots: [],
      },
    );
    panel.iconPath = vscode.Uri.joinPath(extension, 'media/icon.png');
    panel.onDidDispose(() => panels.delete(project));
    panels.set(project, panel);
  }
  panel.webview.html = html;
  panel.reveal();
}
