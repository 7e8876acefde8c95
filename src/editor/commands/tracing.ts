import * as vscode from 'vscode';
import type { Replay } from '../engine/replay.ts';
import { tell } from '../notices.ts';
import type { Project } from '../project.ts';
import { pathOfElement, testName } from '../wording.ts';
import { activePython, type Commands, type Context, given, subjectOf } from './context.ts';
import { pickTest } from './navigation.ts';

export const tracing: Commands = {
  async showValues(context, argument) {
    const { project, replay } = await trace(context, argument);
    context.values.show(project, replay);
    const isInView = ({ document }: vscode.TextEditor): boolean =>
      replay.texts.has(project.pathOf(document.uri));
    if (!vscode.window.visibleTextEditors.some(isInView))
      await vscode.commands.executeCommand('whotests.goTo', {
        folder: project.folder.uri.toString(),
        element: replay.test,
      });
  },

  hideValues: ({ values }) => values.hide(),
  nextPass: (context, argument) => step(context, argument, 1),
  previousPass: (context, argument) => step(context, argument, -1),

  async replay(context, argument) {
    const { project, replay } = await trace(context, argument);
    await context.debugger.open(project, replay);
  },
};

/** Traces the test that the command is invoked on. For other code, or an inherited test, the user picks one. */
async function trace(context: Context, argument: unknown): Promise<{ project: Project; replay: Replay }> {
  const { project, element, isTest, tests = [element] } = await subjectOf(context, argument, 'definition');
  const isTestCode = isTest || (await project.call('isTestFile', { path: pathOfElement(element) }));
  const test = !isTestCode
    ? await pickTest(project, element)
    : tests.length > 1
      ? await vscode.window.showQuickPick([...tests])
      : tests[0];
  if (!test) throw new vscode.CancellationError();
  await project.saveAll();
  return { project, replay: await project.callWithProgress(`Tracing ${testName(test)}`, 'replay', { test }) };
}

function step(context: Context, argument: unknown, by: number): void {
  const atCursor = () => {
    const { path, editor } = activePython(context);
    return { path, line: editor.selection.active.line + 1 };
  };
  const { path, line } = given(context, argument)?.location ?? atCursor();
  if (!context.values.step(path, line, by)) tell('The test ran this code at most once.');
}
