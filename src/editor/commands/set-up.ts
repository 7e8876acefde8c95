import * as vscode from 'vscode';
import { chooseModel } from '../services/language-model.ts';
import { interpreterPicker } from '../services/python-extension.ts';
import { type Commands, projectOf } from './context.ts';

const run = vscode.commands.executeCommand;

/** What the buttons of notices do. */
export const setUp: Commands = {
  chooseModel: () => chooseModel(),
  openSettings: () => run('workbench.action.openSettings', 'whotests'),
  manageTrust: () => run('workbench.trust.manage'),
  showExplorer: () => run('workbench.view.testing.focus'),
  showDebugger: () => run('extension.open', 'ms-python.debugpy'),

  /** Our own setting outranks the Python extensions' choice, so where it is set, that is what to change. */
  async selectInterpreter(context, argument) {
    const { uri } = (await projectOf(context, argument)).folder;
    const isOurs = !!vscode.workspace.getConfiguration('whotests', uri).get('python');
    const picker = isOurs ? undefined : await interpreterPicker();
    await (picker ? run(picker) : run('workbench.action.openSettings', 'whotests.python'));
  },
};
