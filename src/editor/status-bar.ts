import * as vscode from 'vscode';
import { count } from '../replies/text/reply.ts';
import { debounce } from './debounce.ts';
import type { Summary } from './engine/summary.ts';
import type { Runs } from './explorer/runs.ts';
import { describe } from './notices.ts';
import { targetOf } from './locations.ts';
import type { Project } from './project.ts';
import type { Projects } from './projects.ts';
import { withoutIcons } from './wording.ts';

interface Look {
  readonly text: string;
  readonly lines: readonly (string | false | undefined)[];
  readonly command: string;
}

/** The current project at a glance. Before there is any data, a click runs the tests. */
export class StatusBar implements vscode.Disposable {
  readonly refresh = debounce(() => this.draw(), 50);
  private readonly item = vscode.window.createStatusBarItem('whotests', vscode.StatusBarAlignment.Left);
  private readonly subscription: vscode.Disposable;
  private readonly summaries = new WeakMap<Project, Promise<Summary>>();
  private round = 0;

  constructor(
    private readonly projects: Projects,
    private readonly runsOf: (project: Project) => Runs,
  ) {
    this.item.name = 'WhoTests';
    this.subscription = vscode.Disposable.from(
      this.item,
      this.refresh,
      projects.onDidChange(({ project }) => this.outdate(project)),
      vscode.window.onDidChangeActiveTextEditor(this.refresh),
    );
    projects.attach((project) =>
      project.onProgress(({ message, done, total }) => {
        if (project !== this.project()) return;
        const share = total ? ` ${Math.floor((100 * done) / total)}%` : '';
        this.show(project, {
          text: `$(sync~spin) ${withoutIcons(message)}${share}`,
          lines: [],
          command: 'whotests.showLog',
        });
        // The summary arrives once the current work ends, and then replaces this text.
        this.outdate(project);
      }),
    );
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private outdate(project: Project): void {
    this.summaries.delete(project);
    this.refresh();
  }

  private project(): Project | undefined {
    return this.projects.current ?? this.projects.all[0];
  }

  private async draw(): Promise<void> {
    const round = ++this.round;
    const project = this.project();
    if (!project) return this.item.hide();
    const runs = this.runsOf(project);
    const summary = this.summaries.get(project) ?? project.call('summary', {});
    this.summaries.set(project, summary);
    const look = await summary.then(
      (known) => lookOf(known, runs),
      (error): Look => ({ text: '$(warning) WhoTests', lines: [describe(error)], command: 'whotests.menu' }),
    );
    if (round === this.round)
      this.show(project, { ...look, lines: [`WhoTests: ${project.folder.name}`, ...look.lines] });
  }

  private show(project: Project, { text, lines, command: name }: Look): void {
    const command = { title: 'WhoTests', command: name, arguments: [targetOf(project, '.')] };
    const tooltip = lines.filter(Boolean).join('\n');
    Object.assign(this.item, {
      text,
      tooltip,
      command,
      accessibilityInformation: { label: tooltip || text },
    });
    this.item.show();
  }
}

function lookOf({ coverage, failing, notes }: Summary, { running, watching, blocked }: Runs): Look {
  const icon = running ? 'sync~spin' : watching ? 'eye' : 'beaker';
  if (!coverage && !running && !watching) {
    const [text, command] = vscode.workspace.isTrusted
      ? ['Run tests', 'whotests.runAll']
      : ['Restricted', 'workbench.trust.manage'];
    return { text: `$(beaker) WhoTests: ${text}`, lines: ['No coverage yet.', ...notes], command };
  }
  const warned = blocked !== undefined || notes.length > 0;
  return {
    text: [
      `$(${icon}) ${coverage ? `${coverage.percent}%` : 'WhoTests'}`,
      failing > 0 && `$(error) ${failing} failing`,
      warned && '$(warning)',
    ]
      .filter(Boolean)
      .join(' '),
    lines: [
      coverage &&
        `${coverage.percent}% covered${coverage.tests ? `, by ${count(coverage.tests, 'test')}` : ''}.`,
      failing > 0 && `${count(failing, 'test')} failing.`,
      watching &&
        (blocked ? `The continuous run is waiting: ${blocked}` : 'Each save runs the tests it affects.'),
      ...notes,
    ],
    command: 'whotests.menu',
  };
}
