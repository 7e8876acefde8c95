import * as vscode from 'vscode';
import { showError, tell } from '../notices.ts';
import type { Project } from '../project.ts';
import type { RequestOf } from '../protocol.ts';
import { pathOfElement } from '../wording.ts';
import { type Commands, type Context, given, projectOf, subjectOf } from './context.ts';

export const running: Commands = {
  async runAll(context, argument) {
    const { projects } = context;
    const named = given(context, argument)?.project;
    const chosen = named ? [named] : projects.all.length > 1 ? projects.all : [await projects.choose()];
    for (const project of chosen) await run(context, project, {}).catch((error) => showError(error, project));
  },

  async runAffected(context, argument) {
    await run(context, await projectOf(context, argument), { affected: true });
  },

  async runCovering(context, argument) {
    const { project, element, tests } = await subjectOf(context, argument, 'lines');
    if (tests) return run(context, project, { tests });
    // Saving may reformat the file, or be turned off, so the tests of unsaved lines are found first.
    const text = /:[\d-]+$/.test(element) ? project.unsavedText(pathOfElement(element)) : undefined;
    const found = text === undefined ? [] : (await project.call('testsCovering', { element, text })).tests;
    await run(
      context,
      project,
      found.length > 0 ? { tests: found.map(({ id }) => id) } : { covering: element },
    );
  },

  async toggleWatch(context, argument) {
    const project = await projectOf(context, argument);
    const { runs } = context.explorerOf(project);
    if (project.state.watching) runs.stopWatching();
    else runs.watch().catch((error) => showError(error, project));
  },

  async showCoverage(context, argument) {
    await context.explorerOf(await projectOf(context, argument)).coverage.show();
    await vscode.commands.executeCommand('workbench.view.testCoverage.focus');
  },
};

async function run(context: Context, project: Project, selection: RequestOf<'runTests'>): Promise<void> {
  const { nothingToRun, text } = await context.explorerOf(project).runs.run(selection);
  if (nothingToRun) tell(text.split('\n', 1)[0]!);
}
