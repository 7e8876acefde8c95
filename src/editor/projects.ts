import * as vscode from 'vscode';
import { WhoTestsError } from '../errors.ts';
import { answer } from './commands/context.ts';
import { logError } from './notices.ts';
import { Project } from './project.ts';
import { onInterpreterChange } from './services/python-extension.ts';
import { onSettingsChange } from './settings.ts';
import type { ProjectChange } from './state/state-keeper.ts';

export const PYTHON_FILES = { language: 'python', scheme: 'file' } satisfies vscode.DocumentFilter;

/** The workspace folders that hold Python. Other folders get no engine. */
export class Projects implements vscode.Disposable {
  private readonly open = new Map<string, { project: Project; attached: vscode.Disposable[] }>();
  private readonly attachments: ((project: Project) => vscode.Disposable)[] = [];
  private readonly changed = new vscode.EventEmitter<{ project: Project; change: ProjectChange }>();
  /** Also fires, as `engine`, for a project that has gone. */
  readonly onDidChange = this.changed.event;
  private readonly stateChanged = new vscode.EventEmitter<void>();
  /** Also fires when a project comes or goes. */
  readonly onDidChangeState = this.stateChanged.event;
  private readonly subscriptions: vscode.Disposable[];
  private interpreterChoice?: vscode.Disposable;

  constructor(private readonly script: string) {
    this.subscriptions = [
      vscode.workspace.onDidChangeWorkspaceFolders(({ added, removed }) => {
        for (const folder of removed) this.remove(folder.uri.toString());
        for (const folder of added) this.consider(folder).catch(logError);
      }),
      vscode.workspace.onDidOpenTextDocument((document) => this.noticeDocument(document)),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.configure()),
      onSettingsChange(() => this.configure(), ['whotests', 'python']),
    ];
  }

  async discover(): Promise<void> {
    for (const document of vscode.workspace.textDocuments) this.noticeDocument(document);
    await Promise.all((vscode.workspace.workspaceFolders ?? []).map((folder) => this.consider(folder)));
  }

  /** In the order of the workspace's folders. */
  get all(): Project[] {
    return [...this.open.values()]
      .map(({ project }) => project)
      .sort((a, b) => a.folder.index - b.folder.index);
  }

  of(uri: vscode.Uri): Project | undefined {
    const folder = vscode.workspace.getWorkspaceFolder(uri);
    return folder && this.open.get(folder.uri.toString())?.project;
  }

  /** The active editor's project, or the only one. */
  get current(): Project | undefined {
    const uri = vscode.window.activeTextEditor?.document.uri;
    return (uri && this.of(uri)) ?? (this.open.size === 1 ? this.all[0] : undefined);
  }

  /** The one that the status bar speaks of. */
  get shown(): Project | undefined {
    return this.current ?? this.all[0];
  }

  async choose(): Promise<Project> {
    if (this.current) return this.current;
    if (!this.open.size) {
      throw new WhoTestsError(
        'no-project',
        'No open folder holds Python.',
        'Open the folder of a pytest project.',
      );
    }
    const items = this.all.map((project) => ({ label: project.folder.name, project }));
    return (await answer(vscode.window.showQuickPick(items, { placeHolder: 'Which folder?' }))).project;
  }

  /** Makes something for each project as it opens, and disposes of it with the project. */
  attach(make: (project: Project) => vscode.Disposable): void {
    this.attachments.push(make);
  }

  dispose(): void {
    for (const key of this.open.keys()) this.remove(key);
    vscode.Disposable.from(...this.subscriptions, this.changed, this.stateChanged).dispose();
    this.interpreterChoice?.dispose();
  }

  private configure(): void {
    for (const project of this.all) project.configure();
  }

  private noticeDocument(document: vscode.TextDocument): void {
    const folder = vscode.workspace.getWorkspaceFolder(document.uri);
    if (folder && vscode.languages.match(PYTHON_FILES, document)) this.add(folder);
  }

  private async consider(folder: vscode.WorkspaceFolder): Promise<void> {
    if (folder.uri.scheme !== 'file' || this.open.has(folder.uri.toString())) return;
    const pattern = new vscode.RelativePattern(folder, '**/*.py');
    const found = await vscode.workspace.findFiles(pattern, '**/node_modules/**', 1);
    if (found.length && vscode.workspace.workspaceFolders?.includes(folder)) this.add(folder);
  }

  private add(folder: vscode.WorkspaceFolder): void {
    const key = folder.uri.toString();
    if (this.open.has(key)) return;
    this.interpreterChoice ??= onInterpreterChange(() => this.configure());
    const project = new Project(folder, this.script);
    const attached = [
      project.onDidChange((change) => this.changed.fire({ project, change })),
      project.onDidChangeState(() => this.stateChanged.fire()),
    ];
    this.open.set(key, { project, attached });
    attached.push(...this.attachments.map((make) => make(project)));
    this.stateChanged.fire();
    void vscode.commands.executeCommand('setContext', 'whotests.active', true);
  }

  private remove(key: string): void {
    const entry = this.open.get(key);
    if (!entry) return;
    this.open.delete(key);
    vscode.Disposable.from(...entry.attached, entry.project).dispose();
    this.changed.fire({ project: entry.project, change: { kind: 'engine' } });
    this.stateChanged.fire();
    void vscode.commands.executeCommand('setContext', 'whotests.active', this.open.size > 0);
  }
}
