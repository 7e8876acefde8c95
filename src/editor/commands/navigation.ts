import * as vscode from 'vscode';
import { splitTestId } from '../../attribution/test-ids.ts';
import { count } from '../../replies/text/reply.ts';
import type { Location } from '../../runner/types.ts';
import { press, tell } from '../notices.ts';
import { lineStart } from '../locations.ts';
import type { Project } from '../project.ts';
import { dotted, pathOfElement, roleText, testName, withoutIcons } from '../wording.ts';
import { answer, type Commands, given, subjectOf } from './context.ts';

export const navigation: Commands = {
  async goTo(context, argument) {
    const subject = given(context, argument);
    if (!subject) return;
    const { project, element, location } = subject;
    await reveal(project, location ?? (await project.call('locateTest', { id: element })));
  },

  async showTests(context, argument) {
    const { project, element } = await subjectOf(context, argument, 'lines');
    const id = await pickTest(project, element);
    if (id) await reveal(project, await project.call('locateTest', { id }));
  },

  async showCode(context, argument) {
    const { project, element, tests = [element] } = await subjectOf(context, argument, 'definition');
    const answers = await Promise.all(tests.map((test) => project.call('codeCoveredBy', { test })));
    const functions = [
      ...new Map(answers.flatMap((each) => each.functions).map((each) => [each.id, each])).values(),
    ];
    if (functions.length === 0) return tell(`${element} runs no function of the project.`);
    const items = functions.map(({ name, path, line, indirect }) => ({
      location: { path, line },
      label: `$(symbol-method) ${dotted(name)}`,
      description: withoutIcons(indirect ? `${path}, through a shared fixture` : path),
    }));
    await reveal(
      project,
      (await pick(items, `${element} covers ${count(functions.length, 'function')}`)).location,
    );
  },
};

/** Asks for one of the tests that run an element. If there is none, it says why. */
export async function pickTest(project: Project, element: string): Promise<string | undefined> {
  const text = project.unsavedText(pathOfElement(element));
  const { tests, why } = await project.call('testsCovering', { element, text });
  if (tests.length === 0) {
    tell(why.text, Object.fromEntries(why.buttons.map((each) => [each.label, () => press(each, project)])));
    return undefined;
  }
  const items = tests.map((test) => ({
    id: test.id,
    label: `$(${test.failing ? 'error' : 'beaker'}) ${withoutIcons(testName(test.id))}`,
    description: withoutIcons([splitTestId(test.id).path, roleText(test)].filter(Boolean).join(', ')),
  }));
  return (await pick(items, `${count(tests.length, 'test')} of ${element}, the most specific first`)).id;
}

function pick<T extends vscode.QuickPickItem>(items: readonly T[], placeHolder: string): Promise<T> {
  return answer(vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true }));
}

/** The engine's lines are those of the saved file. */
async function reveal(project: Project, { path, line }: Location): Promise<void> {
  const text = project.unsavedText(path);
  const moved = text === undefined ? undefined : (await project.call('unsavedLines', { path, text }))[line];
  await vscode.window.showTextDocument(project.uriOf(path), { selection: lineStart(moved ?? line) });
}
