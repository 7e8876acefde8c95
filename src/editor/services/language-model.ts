import * as vscode from 'vscode';
import { WhoTestsError } from '../../errors.ts';
import type { Message } from '../../model/model.ts';

/** Asks one of VS Code's language models. VS Code itself asks the user's consent, the first time. */
export async function complete(messages: readonly Message[], signal: AbortSignal): Promise<string> {
  const model = await chooseModel();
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
    throw new WhoTestsError('model-failed', cause, 'Try again, or name another in whotests.ai.model.');
  } finally {
    source.dispose();
  }
}

async function chooseModel(): Promise<vscode.LanguageModelChat> {
  // Forks of VS Code may lack the API.
  const models = (await vscode.lm?.selectChatModels?.()) ?? [];
  const wanted = vscode.workspace.getConfiguration('whotests').get<string>('ai.model');
  const model = wanted
    ? models.find(({ id, family, name }) => [id, family, name].includes(wanted))
    : models[0];
  if (model) return model;
  if (!models.length) {
    const fix = 'Sign in to a provider such as Copilot, or set OPENAI_API_KEY.';
    throw new WhoTestsError('model-missing', 'VS Code offers no language model.', fix);
  }
  const fix = `Set whotests.ai.model to one of: ${models.map(({ id }) => id).join(', ')}.`;
  throw new WhoTestsError('model-missing', `VS Code offers no language model named ${wanted}.`, fix);
}
