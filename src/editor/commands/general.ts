import * as vscode from 'vscode';
import { RECORD_COMMAND } from '../../coverage/problems.ts';
import { log, tell } from '../notices.ts';
import { showReport } from '../report-panel.ts';
import { toggle } from '../settings.ts';
import { showWalkthrough } from '../walkthrough.ts';
import { answer, type Commands, type Context } from './context.ts';

/** Shows one of the command line's answers as a document. */
const asDocument =
  (title: string, operation: 'doctor' | 'health' | 'changeCoverage') =>
  async ({ projects, documents }: Context): Promise<void> => {
    const project = await projects.choose();
    await documents.show(`${title}.txt`, await project.callWithProgress(title, operation, {}));
  };

export const general: Commands = {
  /** The menu that a click on the status bar opens. */
  async menu(context) {
    const project = context.projects.current;
    const watching = project && context.explorerOf(project).runs.watching;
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
    }).map(([command, label]) => ({ command, label }));
    const { command } = await answer(vscode.window.showQuickPick(items, { placeHolder: 'WhoTests' }));
    await vscode.commands.executeCommand(`whotests.${command}`);
  },

  toggleMarks: ({ projects }) => toggle('gutterMarks', projects.current?.folder.uri),
  showReport: async ({ projects, extension }) => showReport(await projects.choose(), extension),
  doctor: asDocument('WhoTests set-up', 'doctor'),
  showHealth: asDocument('Test health', 'health'),
  showChangeCoverage: asDocument('Changed lines', 'changeCoverage'),
  showLog: () => log().show(),
  showWalkthrough,

  restart({ projects }) {
    for (const project of projects.all) project.restart();
  },

  async export({ projects }) {
    const project = await projects.choose();
    const formats = await project.call('exportFormats', {});
    const format = await answer(vscode.window.showQuickPick(formats, { placeHolder: 'Which format?' }));
    const { path } = await project.callWithProgress('Exporting', 'exportResults', { format });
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
    tell("Copied. Paste it into your agent's MCP settings, and again when WhoTests has been updated.");
  },
};
