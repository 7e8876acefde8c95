import * as vscode from 'vscode';
import { WhoTestsError } from '../errors.ts';
import type { Documents } from './documents.ts';
import { tell } from './notices.ts';

export interface ProposedFile {
  readonly uri: vscode.Uri;
  /** Absent for a new file. */
  readonly before?: string;
  readonly after: string;
}

export interface Proposal {
  readonly title: string;
  readonly headline: string;
  readonly files: readonly ProposedFile[];
  showDetails(): void;
  /** Changes the files on disk, keeping their encodings. It refuses if they have changed. */
  writeBytes?(): Promise<void>;
}

/** Changes that WhoTests suggests. Each is shown as a diff, and reaches the disk only when the user applies it. */
export class Proposals {
  private pending?: Proposal & { readonly previews: readonly string[] };

  constructor(private readonly documents: Documents) {}

  async show(given: Proposal): Promise<void> {
    const { title, headline, files } = given;
    await this.discard();
    const previews: string[] = [];
    const proposal = (this.pending = { ...given, previews });
    for (const { uri, before, after } of files) {
      const name = uri.path.slice(uri.path.lastIndexOf('/') + 1);
      const preview = this.documents.add(name, after);
      previews.push(preview.toString());
      const sides = [this.documents.add(name, before ?? ''), preview];
      await vscode.commands.executeCommand('vscode.diff', ...sides, `${name} (${title})`, { preview: false });
    }
    await vscode.commands.executeCommand('setContext', 'whotests.previews', previews);
    // A notification can outlive its proposal, and must not act on a later one.
    const ifPending = (command: string) => () =>
      this.pending === proposal && vscode.commands.executeCommand(command);
    tell(headline, {
      Apply: ifPending('whotests.apply'),
      Discard: ifPending('whotests.discard'),
      Details: () => given.showDetails(),
    });
  }

  /** Writes the pending change as one edit that Undo takes back, unless its files have changed since. */
  async apply(): Promise<readonly ProposedFile[]> {
    const proposal = this.pending;
    if (!proposal) return [];
    const { files } = proposal;
    const edit = new vscode.WorkspaceEdit();
    const differing: vscode.TextDocument[] = [];
    let isAnyDirty = false;
    for (const { uri, before, after } of files) {
      if (before === undefined) {
        edit.createFile(uri, { overwrite: false, contents: Buffer.from(after) });
        continue;
      }
      const document = await vscode.workspace.openTextDocument(uri);
      isAnyDirty ||= document.isDirty;
      if (document.getText().replaceAll('\r\n', '\n') !== before.replaceAll('\r\n', '\n'))
        differing.push(document);
      edit.replace(uri, new vscode.Range(0, 0, document.lineCount, 0), after);
    }
    if (differing[0]) {
      if (isAnyDirty || !proposal.writeBytes) throw outdated(differing[0].uri);
      // VS Code ignores a `coding:` line, so it may have misread the file, and saving from it would damage it.
      await proposal.writeBytes();
    } else if (files[0] && !(await vscode.workspace.applyEdit(edit))) throw outdated(files[0].uri);
    await this.discard();
    for (const { uri } of files) {
      const { document } = await vscode.window.showTextDocument(uri);
      if (document.isDirty) await document.save();
    }
    return files;
  }

  async discard(): Promise<void> {
    const previews = this.pending?.previews ?? [];
    this.pending = undefined;
    const tabs = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter(
        ({ input }) =>
          input instanceof vscode.TabInputTextDiff && previews.includes(input.modified.toString()),
      );
    await vscode.window.tabGroups.close(tabs);
    await vscode.commands.executeCommand('setContext', 'whotests.previews', []);
  }
}

function outdated(uri: vscode.Uri): WhoTestsError {
  const cause = `${vscode.workspace.asRelativePath(uri)} has changed since this was proposed, so nothing was written.`;
  return new WhoTestsError('outdated', cause, 'Run the command again.');
}
