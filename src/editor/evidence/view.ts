import * as vscode from 'vscode';
import { BUTTONS } from '../advice.ts';
import { targetOf } from '../locations.ts';
import { tell } from '../notices.ts';
import type { Project } from '../project.ts';
import { commandUri } from '../wording.ts';
import { htmlOf } from './html.ts';
import type { Page } from './page.ts';

/** The one tab that shows pages. Each replaces the last. */
export class EvidenceView implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;

  constructor(private readonly extension: vscode.Uri) {}

  show(page: Page, project: Project): void {
    const media = vscode.Uri.joinPath(this.extension, 'media');
    if (!this.panel) {
      this.panel = vscode.window.createWebviewPanel(
        'whotests.evidence',
        page.title,
        vscode.ViewColumn.Active,
        {
          enableFindWidget: true,
          enableCommandUris: ['whotests.goTo', ...Object.values(BUTTONS).map(({ command }) => command)],
          localResourceRoots: [media],
        },
      );
      this.panel.iconPath = vscode.Uri.joinPath(media, 'icon.png');
      this.panel.onDidDispose(() => (this.panel = undefined));
    }
    const { webview } = this.panel;
    this.panel.title = page.title;
    webview.html = htmlOf(page, {
      source: webview.cspSource,
      media: (path) => webview.asWebviewUri(vscode.Uri.joinPath(media, path)).toString(),
      command: (name, element, location) => commandUri(name, targetOf(project, element, location)),
    });
    this.panel.reveal();
  }

  /** Says the headline, and keeps the rest behind a button. */
  announce(page: Page, project: Project): void {
    tell(page.headline, { Details: () => this.show(page, project) });
  }

  dispose(): void {
    this.panel?.dispose();
  }
}
