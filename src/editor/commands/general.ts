import * as vscode from 'vscode';
import { RECORD_COMMAND } from '../../coverage/problems.ts';
import { log, press, tell } from '../notices.ts';
import { showReport } from '../report-panel.ts';
import { toggle } from '../settings.ts';
import { statusOf } from '../state/status.ts';
import { showWalkthrough, tick } from '../walkthrough.ts';
import { targetOf } from '../locations.ts';
import { withoutIcons } from '../wording.ts';
import { answer, type Commands, type Context, projectOf } from './context.ts';

const asPage =
  (title: string, operation: 'doctor' | 'health' | 'changeCoverage') =>
  async (context: Context, argument: unknown): Promise<void> => {
    const project = await projectOf(context, argument);
    context.evidence.show(await project.callWithProgress(title, operation, {}), project);
  };

export const general: Commands = {
  /** A click on the status bar. One that comes before the engine's first answer waits for it. */
  async statusBar({ projects }) {
    const project = projects.shown;
    if (project && !project.state.summary) await project.keeper.refresh();
    const click = project && statusOf(project.state, vscode.workspace.isTrusted).click;
    await (click ? press(click, project) : vscode.commands.executeCommand('whotests.menu'));
  },

  async menu({ projects }) {
    const project = projects.shown;
    const watching = project?.state.watching;
    const { notices = [] } = project ? statusOf(project.state, vscode.workspace.isTrusted) : {};
    const remedies = notices.flatMap(({ text, buttons }) =>
      buttons.map((button) => ({
        ...button,
        label: `$(arrow-right) ${button.label}`,
        description: withoutIcons(text),
      })),
    );
    const items = Object.entries({
      runAll: '$(run-all) Run All Tests',
      runAffected: '$(play) Run Affected Tests',
      toggleWatch: watching ? '$(eye-closed) Stop Continuous Run' : '$(eye) Start Continuous Run',
      verifyAll: '$(verified) Verify All Tests',
      'attribution.focus': '$(list-tree) Show the WhoTests View',
      showCoverage: '$(coverage) Show Coverage by Test',
      showReport: '$(graph) Show Report',
      toggleMarks: '$(primitive-square) Show or Hide Gutter Marks',
      doctor: '$(tools) Check Set-up',
    }).map(([command, label]) => ({ command: `whotests.${command}`, label, location: undefined }));
    const options = { placeHolder: 'WhoTests' };
    const { command, location } = await answer(vscode.window.showQuickPick([...remedies, ...items], options));
    // In a workspace of several folders, Run All Tests means all of them.
    const target = project && command !== 'whotests.runAll' ? [targetOf(project, '.', location)] : [];
    await vscode.commands.executeCommand(command, ...target);
  },

  toggleMarks: ({ projects }) => toggle('gutterMarks', projects.current?.folder.uri),
  showReport: async (context, argument) => showReport(await projectOf(context, argument), context.extension),
  doctor: asPage('Checking the set-up', 'doctor'),
  showHealth: asPage('Test health', 'health'),
  showChangeCoverage: asPage('Changed lines', 'changeCoverage'),
  showLog: () => log().show(),
  showWalkthrough,

  restart({ projects }) {
    for (const project of projects.all) project.restart();
  },

  async export({ projects }) {
    const project = await projects.choose();
    const formats = await project.call('exportFormats', {});
    const format = await answer(vscode.window.showQuickPick(formats, { placeHolder: 'Which format?' }));
    const { path } = await project.callWithProgress(
      'Exporting',
      'exportResults',
      { format },
      { evenIfCancelled: true },
    );
    tell(`Wrote ${path}.`, { Open: () => vscode.window.showTextDocument(project.uriOf(path)) });
  },

  /** For the welcome view, whose text cannot be selected. */
  async copyRecordCommand() {
    await vscode.env.clipboard.writeText(RECORD_COMMAND);
    tell(`Copied: ${RECORD_COMMAND}`);
  },

  /** The configuration uses stdio, because this window's HTTP server gets a new port and token at each start. */
  async copyMcpConfiguration({ projects, extension }) {
    const { folder } = await projects.choose();
    const args = [vscode.Uri.joinPath(extension, 'dist/cli.js').fsPath, '-C', folder.uri.fsPath, 'mcp'];
    await vscode.env.clipboard.writeText(
      JSON.stringify({ mcpServers: { whotests: { command: 'node', args } } }, null, 2),
    );
    tick('agents');
    tell("Copied. Paste it into your agent's MCP settings, and again when WhoTests has been updated.");
  },
};
