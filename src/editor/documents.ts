import * as vscode from 'vscode';

/** Texts that exist only in the editor, read-only: fetched files and proposed changes. */
export class Documents implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private made = 0;
  private readonly subscription = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider('whotests', this),
    vscode.workspace.onDidCloseTextDocument((document) => {
      // A document also closes, and opens again, when its language changes.
      setTimeout(() => this.forget(document.uri), 1000).unref();
    }),
  );

  /** `name` is the tab's title, and its ending picks the language. */
  add(name: string, text: string): vscode.Uri {
    const uri = vscode.Uri.from({ scheme: 'whotests', path: `/${name}`, query: `${++this.made}` });
    this.texts.set(uri.query, text);
    return uri;
  }

  async show(name: string, text: string): Promise<void> {
    await vscode.window.showTextDocument(this.add(name, text), { preview: true });
  }

  provideTextDocumentContent(uri: vscode.Uri): string | undefined {
    return this.texts.get(uri.query);
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private forget(uri: vscode.Uri): void {
    const isIt = (other: unknown): boolean =>
      other instanceof vscode.Uri && other.toString() === uri.toString();
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const shown = tabs.some(({ input }) => Object.values(input ?? {}).some(isIt));
    if (uri.scheme === 'whotests' && !shown) this.texts.delete(uri.query);
  }
}
