import * as vscode from 'vscode';
import { withoutParameters } from '../../attribution/test-ids.ts';
import type { Assertion } from '../../verdicts/verdict.ts';
import { debounce } from '../debounce.ts';
import type { FileSurvivors } from '../engine/survivors.ts';
import { logError } from '../notices.ts';
import { targetOf } from '../locations.ts';
import type { Project } from '../project.ts';
import { PYTHON_FILES, type Projects } from '../projects.ts';
import { isOn, onSettingsChange } from '../settings.ts';
import { dotted, testName, withoutIcons } from '../wording.ts';
import { diagnosticsOf } from './diagnostics.ts';
import type { DocumentView, FileViews } from './file-views.ts';

/** VS Code takes a larger column for the end of the line. */
const LONGEST_LINE = 1_000_000;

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

/** None while the test's file has unsaved edits, since the line was proven on the saved one. */
function additionOf(
  project: Project,
  { test, path, line, replaces, text }: Assertion,
): vscode.CodeAction | undefined {
  if (project.unsavedText(path) !== undefined) return undefined;
  const title = `Add to ${testName(withoutParameters(test))}: ${withoutIcons(text.trim())}`;
  const end = new vscode.Position(line - 1, LONGEST_LINE);
  const edit = new vscode.WorkspaceEdit();
  edit.replace(
    project.uriOf(path),
    new vscode.Range(replaces ? end.with({ character: 0 }) : end, end),
    replaces ? text : `\n${text}`,
  );
  const command = { title, command: 'whotests.goTo', arguments: [targetOf(project, test, { path, line })] };
  return Object.assign(new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix), {
    edit,
    command,
    isPreferred: true,
  });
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
    const assertions = new Map(
      here.flatMap(({ assertion }) => (assertion ? [[assertion.text, assertion]] : [])),
    );
    return [
      ...[...assertions.values()].flatMap((assertion) => additionOf(view.project, assertion) ?? []),
      ...[...new Set(here.flatMap(({ tests }) => tests[0] ?? []))].map((test) =>
        action(`Go to ${testName(test)}, the test to strengthen`, 'whotests.goTo', test),
      ),
      action(`Generate tests for ${dotted(name)}`, 'whotests.generate', element),
    ];
  });
}
