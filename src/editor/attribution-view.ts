import * as vscode from 'vscode';
import { explain } from '../errors.ts';
import { count } from '../replies/text/reply.ts';
import type { Location } from '../runner/types.ts';
import { iconOf } from './code/marks.ts';
import { reachText, verdictText } from './code/function-labels.ts';
import { debounce } from './debounce.ts';
import type { Mark } from './engine/file-view.ts';
import type { Overview } from './engine/summary.ts';
import { describe } from './notices.ts';
import { type Target, targetOf } from './locations.ts';
import type { Project } from './project.ts';
import type { Projects } from './projects.ts';
import { dotted, roleText, testName } from './wording.ts';

/** A row is its own tree item, and the target of the commands in its menu. */
interface Row extends vscode.TreeItem, Partial<Target> {
  readonly label: string;
  /** Distinguishes the row from siblings that have the same label. */
  readonly key?: string;
  readonly children?: () => Row[] | Promise<Row[]>;
}

const icon = (name: string, color?: string): vscode.ThemeIcon =>
  new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
const testIcon = (failing: boolean): vscode.ThemeIcon =>
  failing ? icon('error', 'testing.iconFailed') : icon('beaker');

/** The WhoTests view in the Testing panel: from code to tests, from tests to code, and what no test runs. */
export function showAttributionView(projects: Projects, extension: vscode.Uri): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const refresh = debounce(() => changed.fire(), 200);

  async function roots(): Promise<Row[]> {
    const all = await Promise.all(
      projects.all.map(async (project) => ({ project, rows: await new Rows(project, extension).sections() })),
    );
    // With no rows at all, VS Code shows the welcome text.
    if (all.length === 1 || all.every(({ rows }) => rows.length === 0)) return all[0]?.rows ?? [];
    return all.map(({ project, rows }) => ({
      label: project.folder.name,
      key: project.folder.uri.toString(),
      iconPath: icon('root-folder'),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      children: () => (rows.length > 0 ? rows : [recordRow(project, 'No coverage yet')]),
    }));
  }

  async function getChildren(parent?: Row): Promise<Row[]> {
    const rows = await (async () => (parent ? parent.children?.() : roots()))().catch((error) => [
      problemRow(error),
    ]);
    const { Collapsed, None } = vscode.TreeItemCollapsibleState;
    // Stable ids keep rows open across a refresh.
    return (rows ?? []).map((row) => ({
      collapsibleState: row.children ? Collapsed : None,
      ...row,
      id: `${parent?.id ?? ''}\n${row.key ?? row.label}`,
    }));
  }

  return vscode.Disposable.from(
    changed,
    refresh,
    projects.onDidChange(refresh),
    vscode.window.createTreeView<Row>('whotests.attribution', {
      showCollapseAll: true,
      treeDataProvider: { onDidChangeTreeData: changed.event, getTreeItem: (row) => row, getChildren },
    }),
  );
}

class Rows {
  constructor(
    private readonly project: Project,
    private readonly extension: vscode.Uri,
  ) {}

  async sections(): Promise<Row[]> {
    let overview: Overview;
    try {
      overview = await this.project.call('overview', {});
    } catch (error) {
      return explain(error).code === 'no-coverage' ? [] : [problemRow(error)];
    }
    const { basis, files, testFiles, untested } = overview;
    const section = (label: string, symbol: string, description: string, children: () => Row[]): Row => ({
      label,
      description,
      iconPath: icon(symbol),
      children,
    });
    const rows = [
      section('Code and its tests', 'symbol-method', count(files.length, 'file'), () =>
        files.map(({ path, percent }) => this.file(path, `${percent}%`, () => this.functions(path))),
      ),
    ];
    if (basis !== 'lines') {
      const total = testFiles.reduce((sum, { tests }) => sum + tests, 0);
      rows.push(
        section('Tests and their code', 'beaker', count(total, 'test'), () =>
          testFiles.map(({ path, tests }) => this.file(path, count(tests, 'test'), () => this.tests(path))),
        ),
      );
    }
    if (basis !== 'part') {
      rows.push(
        section('Untested functions', 'circle-slash', `${untested.length}`, () =>
          untested.map(({ id, path, name = '', line }) => ({
            ...this.code(id, name, { path, line }, 'untested'),
            key: `${id}:${line}`,
            description: path,
            contextValue: 'untested',
          })),
        ),
      );
    }
    if (basis === 'whole') return rows;
    return [
      recordRow(this.project, basis === 'part' ? 'Only some tests have run' : 'Tests were not recorded'),
      ...rows,
    ];
  }

  private file(path: string, figure: string, children: Row['children']): Row {
    const cut = path.lastIndexOf('/');
    return {
      label: path.slice(cut + 1),
      key: path,
      description: cut < 0 ? figure : `${figure} · ${path.slice(0, cut)}`,
      resourceUri: this.project.uriOf(path),
      iconPath: vscode.ThemeIcon.File,
      children,
    };
  }

  private async functions(path: string): Promise<Row[]> {
    const view = await this.project.call('fileView', { path });
    // Overloads share a body, and an answer.
    const distinct = new Map(view?.functions.map((each) => [each.body, each]));
    return [...distinct.values()].map((each) => ({
      ...this.code(each.element, each.name, { path, line: each.line }, each.mark),
      key: each.body,
      description: [verdictText(each), reachText(each, view!.basis)].filter(Boolean).join(' · '),
      contextValue: each.tests > 0 ? 'tested' : each.mark === 'untested' ? 'untested' : undefined,
      children: each.tests > 0 ? () => this.testsOf(each.body) : undefined,
    }));
  }

  private async testsOf(element: string): Promise<Row[]> {
    const { tests } = await this.project.call('testsCovering', { element });
    return tests.map((test) => ({
      ...this.test(test.id, test.failing),
      description: roleText(test) ?? test.id.split('::', 1)[0],
    }));
  }

  private async tests(path: string): Promise<Row[]> {
    return (await this.project.call('testsInFile', { path })).map(({ id, cases, failing }) => ({
      ...this.test(id, failing),
      description: cases > 1 ? count(cases, 'case') : undefined,
      children: () => this.codeOf(id),
    }));
  }

  private async codeOf(test: string): Promise<Row[]> {
    const { functions } = await this.project.call('codeCoveredBy', { test });
    if (functions.length === 0) return [{ label: 'Runs no function of the project' }];
    return functions.map(({ id, path, name, line, indirect }) => ({
      ...this.code(id, name, { path, line }),
      description: indirect ? `${path}, through a shared fixture` : path,
      contextValue: 'tested',
    }));
  }

  private code(element: string, name: string, location: Location, mark?: Mark): Row {
    return this.linked(
      dotted(name),
      targetOf(this.project, element, location),
      mark ? iconOf(this.extension, mark) : icon('symbol-method'),
    );
  }

  private test(id: string, failing: boolean): Row {
    return this.linked(testName(id), targetOf(this.project, id), testIcon(failing));
  }

  private linked(label: string, target: Target, iconPath: Row['iconPath']): Row {
    const command = { title: 'Go to', command: 'whotests.goTo', arguments: [target] };
    return { ...target, label, key: target.element, tooltip: target.element, iconPath, command };
  }
}

function recordRow(project: Project, label: string): Row {
  const command = { title: 'Run All Tests', command: 'whotests.runAll', arguments: [targetOf(project, '.')] };
  return { label, description: 'click to run all', iconPath: icon('run-all'), command };
}

function problemRow(error: unknown): Row {
  return { label: explain(error).message, tooltip: describe(error), iconPath: icon('warning') };
}
