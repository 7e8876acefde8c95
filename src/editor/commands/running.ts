import * as vscode from 'vscode';
import { showError, tell } from '../notices.ts';
import type { Project } from '../project.ts';
import type { RequestOf } from '../protocol.ts';
import { type Commands, type Context, given, projectOf, subjectOf } from './context.ts';

export const running: Commands = {
  async runAll(context, argument) {
    const { projects } = context;
    const named = given(context, argument)?.project;
    const chosen = named ? [named] : projects.all.length > 1 ? projects.all : [await projects.choose()];
    for (const project of chosen) await run(context, project, {}).catch(showError);
  },

  async runAffected(context, argument) {
    await run(context, await projectOf(context, argument), { affected: true });
  },

  async runCovering(context, argument) {
    const { project, element } = await subjectOf(context, argument, 'lines');
    await run(context, project, { covering: element });
  },

  async toggleWatch(context) {
    const { runs } = context.explorerOf(await context.projects.choose());
    if (runs.watching) runs.stopWatching();
    else runs.watch().catch(showError);
  },

  async showCoverage(context) {
    await context.explorerOf(await context.projects.choose()).coverage.show();
    await vscode.commands.executeCommand('workbench.view.testCoverage.focus');
  },
};

async function run(context: Context, project: Project, selection: RequestOf<'runTests'>): Promise<void> {
  const { nothingToRun, text } = await context.explorerOf(project).runs.run(selection);
  if (nothingToRun) tell(text.split('\n', 1)[0]!);
}
