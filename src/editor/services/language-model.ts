import * as vscode from 'vscode';
import { WhoTestsError } from '../../errors.ts';
import type { Message } from '../../model/model.ts';
import { withoutIcons } from '../wording.ts';

/** Asks one of VS Code's language models. VS Code itself asks the user's consent, the first time. */
export async function complete(messages: readonly Message[], signal: AbortSignal): Promise<string> {
  const model = await chosenModel();
  const source = new vscode.CancellationTokenSource();
  signal.addEventListener('abort', () => source.cancel());
  try {
    const response = await model.sendRequest(
      messages.map(({ role, content }) =>
        role === 'user'
          ? vscode.LanguageModelChatMessage.User(content)
          : vscode.LanguageModelChatMessage.Assistant(content),
      ),
      { justification: 'WhoTests sends the code under test, to get candidate tests and fixes.' },
      source.token,
    );
    let answer = '';
    for await (const part of response.text) answer += part;
    return answer;
  } catch (error) {
    const cause = `${model.name} did not answer: ${error instanceof Error ? error.message : String(error)}`;
    throw new WhoTestsError('model-failed', cause, 'Try again, or choose another (whotests.ai.model).');
  } finally {
    source.dispose();
  }
}

/** Two providers may offer a model under one id. */
const keyOf = ({ vendor, id }: vscode.LanguageModelChat): string => `${vendor}/${id}`;

/** Asks the user which model to use from now on. */
export async function chooseModel(): Promise<vscode.LanguageModelChat> {
  const items = (await offeredModels()).map((model) => ({
    model,
    label: withoutIcons(model.name),
    description: withoutIcons(keyOf(model)),
  }));
  const placeHolder = 'Which language model may WhoTests send code to?';
  const picked = await vscode.window.showQuickPick(items, {
    placeHolder,
    matchOnDescription: true,
    ignoreFocusOut: true,
  });
  if (!picked)
    throw new WhoTestsError('cancelled', 'No language model was chosen.', 'Choose one when asked.');
  await vscode.workspace.getConfiguration('whotests').update('ai.model', keyOf(picked.model), true);
  return picked.model;
}

/** Models differ in price and in who gets the code, so among several, the first use asks. */
async function chosenModel(): Promise<vscode.LanguageModelChat> {
  const models = await offeredModels();
  const wanted = vscode.workspace.getConfiguration('whotests').get<string>('ai.model');
  if (!wanted) return models.length === 1 ? models[0]! : chooseModel();
  const model = models.find((each) => [keyOf(each), each.id, each.family, each.name].includes(wanted));
  if (model) return model;
  const cause = `VS Code offers no language model named ${wanted}.`;
  throw new WhoTestsError('model-missing', cause, 'Choose another (whotests.ai.model).');
}

async function offeredModels(): Promise<vscode.LanguageModelChat[]> {
  // Forks of VS Code may lack the API.
  const models = (await vscode.lm?.selectChatModels?.()) ?? [];
  if (models.length > 0) return models;
  throw new WhoTestsError(
    'model-missing',
    'VS Code offers no language model.',
    'Sign in to a provider such as Copilot.',
  );
}
