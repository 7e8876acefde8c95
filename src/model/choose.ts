import { WhoTestsError } from '../errors.ts';
import type { Model } from './model.ts';
import { openAiModel } from './openai.ts';

const provided = new WeakMap<object, Model>();

/** Sets or clears the editor's model for a workspace. An endpoint named in the environment takes precedence. */
export function provideModel(workspace: object, model: Model | undefined): void {
  if (model) provided.set(workspace, model);
  else provided.delete(workspace);
}

/** Neither field is set when no model was asked for. */
export interface ModelChoice {
  readonly model?: Model;
  /** Why there is none although one was asked for, and what to do: a sentence for the reply. */
  readonly missing?: string;
}

/**
 * The model that a call may use. Only the call or the user's own environment can ask for one or name an
 * endpoint: a project's files cannot, so opening a stranger's project sends neither code nor key anywhere.
 */
export function chooseModel(workspace: object, useAi: boolean | undefined, env = process.env): ModelChoice {
  if (!(useAi ?? /^(1|true|yes)$/i.test(env.WHOTESTS_USE_AI ?? ''))) return {};
  const [apiKey, baseUrl, name] = [env.OPENAI_API_KEY, env.OPENAI_BASE_URL, env.OPENAI_MODEL].map(
    (value) => value?.trim() || undefined,
  );
  if (!apiKey && !baseUrl) {
    const model = provided.get(workspace);
    return model ? { model } : { missing: 'No model is set up: set OPENAI_API_KEY or OPENAI_BASE_URL.' };
  }
  const seconds = Number(env.WHOTESTS_MODEL_TIMEOUT);
  const timeoutSeconds = seconds > 0 ? Math.min(seconds, 86_400) : undefined;
  const maxTokens = /^[1-9]\d*$/.test(env.WHOTESTS_MODEL_MAX_TOKENS ?? '')
    ? Number(env.WHOTESTS_MODEL_MAX_TOKENS)
    : undefined;
  try {
    return { model: openAiModel({ apiKey, baseUrl, name, timeoutSeconds, maxTokens }) };
  } catch (error) {
    return { missing: modelFailure(error) };
  }
}

/** A model's failure as a sentence for the reply, which still has the results found without the model. */
export function modelFailure(error: unknown): string {
  if (error instanceof WhoTestsError) return `${error.message} ${error.fix}`;
  return `The model failed: ${error instanceof Error ? error.message : String(error)}`;
}
