import * as vscode from 'vscode';
import { debounce } from '../debounce.ts';
import type { FileSurvivors } from '../engine/survivors.ts';
import { logError } from '../notices.ts';
import { targetOf } from '../locations.ts';
import type { Project } from '../project.ts';
import { PYTHON_FILES, type Projects } from '../projects.ts';
import { isOn, onSettingsChange } from '../settings.ts';
import { dotted, testName } from '../wording.ts';
import { diagnosticsOf } from './diagnostics.ts';
import type { DocumentView, FileViews } from './file-views.ts';

/** Survivors as problems, with their quick fixes. */
export function showSurvivors(views: FileViews, projects: Projects): vscode.Disposable {
  return vscode.Disposable.from(inOpenFiles(views), inClosedFiles(projects));
}

/** Survivors in open files, which follow their lines as the user types. */
function inOpenFiles(views: FileViews): vscode.Disposable {
  const problems = vscode.languages.createDiagnosticCollection('whotests');
  const update = async (document: vscode.TextDocument): Promise<void> => {
    const { version, uri } = document;
    const view = isOn('survivors', uri) ? await views.of(document) : undefined;
    if (document.isClosed || document.version !== version) return;
    problems.set(uri, view && diagnosticsOf(view, view.hints));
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

function inClosedFiles(projects: Projects): vscode.Disposable {
  const problems = vscode.languages.createDiagnosticCollection('whotests-saved');
  const known = new WeakMap<Project, FileSurvivors[]>();
  const outdated = new WeakSet<Project>();
  const draw = debounce(() => {
    const open = new Set(vscode.workspace.textDocuments.map(({ uri }) => uri.toString()));
    problems.clear();
    for (const project of projects.all) {
      for (const file of known.get(project) ?? []) {
        const uri = project.uriOf(file.path);
        if (!open.has(uri.toString())) problems.set(uri, diagnosticsOf(file));
      }
    }
  }, 100);
  // This checks every verdict of a project, which is slow, so let the test run that a save starts go first.
  const fetch = debounce(async () => {
    for (const project of projects.all.filter((each) => outdated.has(each))) {
      outdated.delete(project);
      const wanted = isOn('survivors', project.folder.uri);
      known.set(project, (wanted && (await project.call('survivors', {}).catch(logError))) || []);
    }
    draw();
  }, 1000);
  const outdate = (...changed: Project[]): void => {
    for (const project of changed) outdated.add(project);
    fetch();
  };
  return vscode.Disposable.from(
    problems,
    draw,
    fetch,
    projects.onDidChange(({ project }) => outdate(project)),
    onSettingsChange(() => outdate(...projects.all)),
    vscode.workspace.onDidOpenTextDocument(({ uri }) => problems.delete(uri)),
    vscode.workspace.onDidCloseTextDocument(draw),
  );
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
