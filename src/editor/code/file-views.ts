import * as vscode from 'vscode';
import { getOrMake } from '../../grouped.ts';
import { debounce } from '../debounce.ts';
import type { FileView } from '../engine/file-view.ts';
import { logError } from '../notices.ts';
import type { Project } from '../project.ts';
import { PYTHON_FILES, type Projects } from '../projects.ts';
import { onSettingsChange } from '../settings.ts';

export interface DocumentView extends FileView {
  readonly project: Project;
  readonly path: string;
  readonly text: string;
}

/** What the engine knows of each open document, fetched once for marks, lenses, hovers and problems. */
export class FileViews implements vscode.Disposable {
  private readonly cache = new Map<
    vscode.TextDocument,
    { version: number; view: Promise<DocumentView | undefined> }
  >();
  /** The recorded templates of each project. They may be in any language. */
  private readonly templates = new Map<Project, Promise<ReadonlySet<string>>>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly subscription: vscode.Disposable;

  constructor(private readonly projects: Projects) {
    const afterTyping = debounce(() => this.changed.fire(), 250);
    const afterChange = debounce(() => this.changed.fire(), 20);
    this.subscription = vscode.Disposable.from(
      afterTyping,
      afterChange,
      this.changed,
      projects.onDidChange(() => {
        this.cache.clear();
        this.templates.clear();
        afterChange();
      }),
      onSettingsChange(afterChange),
      vscode.workspace.onDidChangeTextDocument(async ({ document }) => {
        if (await this.projectOf(document)) afterTyping();
      }),
      vscode.workspace.onDidCloseTextDocument((document) => this.cache.delete(document)),
    );
  }

  /** Undefined where there is nothing to show, and when the document changed while the engine answered. */
  async of(document: vscode.TextDocument): Promise<DocumentView | undefined> {
    const project = await this.projectOf(document);
    if (!project) return undefined;
    const { version } = document;
    let entry = this.cache.get(document);
    if (entry?.version !== version)
      this.cache.set(document, (entry = { version, view: fetch(project, document) }));
    const view = await entry.view;
    return document.version === version ? view : undefined;
  }

  dispose(): void {
    this.subscription.dispose();
  }

  /** Undefined unless the document is Python or a recorded template. */
  private async projectOf(document: vscode.TextDocument): Promise<Project | undefined> {
    const project = document.uri.scheme === 'file' ? this.projects.of(document.uri) : undefined;
    if (!project || vscode.languages.match(PYTHON_FILES, document)) return project;
    const templates = await getOrMake(this.templates, project, () => templatesOf(project));
    return templates.has(project.pathOf(document.uri)) ? project : undefined;
  }
}

async function templatesOf(project: Project): Promise<ReadonlySet<string>> {
  return new Set((await project.call('templates', {}).catch(logError)) || []);
}

async function fetch(project: Project, document: vscode.TextDocument): Promise<DocumentView | undefined> {
  const path = project.pathOf(document.uri);
  const text = document.getText();
  const view = await project.call('fileView', { path, text }).catch(logError);
  return view ? { ...view, project, path, text } : undefined;
}
