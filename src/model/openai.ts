import type OpenAI from 'openai';
import { WhoTestsError } from '../errors.ts';
import { fetchByProxy } from '../fetch.ts';
import { hasWholeCode, type Message, type Model } from './model.ts';

export interface Endpoint {
  readonly apiKey?: string;
  readonly baseUrl?: string;
  /** The model's name. If absent, a server of the user's own is asked for the first model that it lists. */
  readonly name?: string;
  readonly timeoutSeconds?: number;
  /** A limit on the answer's length, since a small local model may never stop by itself. */
  readonly maxTokens?: number;
}

const OPENAI_URL = 'https://api.openai.com/v1';
const OPENAI_MODEL = 'gpt-6.1-terra';
const TIMEOUT_SECONDS = 60;
const MAX_ANSWER_TOKENS = 8000;

/** A model behind OpenAI's chat completions protocol. Nothing is loaded or sent before the first question. */
export function openAiModel(endpoint: Endpoint): Model {
  const baseURL = endpoint.baseUrl ?? OPENAI_URL;
  if (!/^https?:\/\//i.test(baseURL) || !URL.canParse(baseURL)) {
    throw new WhoTestsError(
      'model-bad-url',
      'OPENAI_BASE_URL is not an http or https URL.',
      'Set it like http://127.0.0.1:8080/v1.',
    );
  }
  const { host } = new URL(baseURL);
  const seconds = endpoint.timeoutSeconds ?? TIMEOUT_SECONDS;
  const maxTokens = endpoint.maxTokens ?? MAX_ANSWER_TOKENS;
  let name = endpoint.name ?? (host === new URL(OPENAI_URL).host ? OPENAI_MODEL : undefined);

  async function ask(messages: readonly Message[], signal: AbortSignal): Promise<string> {
    const { OpenAI: Client } = await import('openai');
    const apiKey = endpoint.apiKey ?? 'none';
    const client = new Client({ baseURL, apiKey, maxRetries: 0, logLevel: 'off', fetch: fetchByProxy });
    name ??= await firstModel(client, signal);
    const question = { model: name, messages: [...messages] };
    const send = (limit: object): Promise<Partial<OpenAI.ChatCompletion> | null> =>
      client.chat.completions.create({ ...question, ...limit }, { signal });
    // Ollama reads only the older `max_tokens`. OpenAI's models refuse it, on Azure and behind gateways too.
    const newer = { max_completion_tokens: maxTokens };
    const completion = await (host === new URL(OPENAI_URL).host
      ? send(newer)
      : send({ max_tokens: maxTokens }).catch((error: Failure) => {
          if (error.status === 400 && /max_(completion_)?tokens/.test(error.message)) return send(newer);
          throw error;
        }));
    const [choice] = completion?.choices ?? [];
    const content = choice?.message?.content;
    if (choice?.finish_reason === 'length' && !hasWholeCode(content ?? '')) {
      throw new WhoTestsError(
        'model-cut-short',
        `The model at ${host} was cut off at its limit, which is at most ${maxTokens} tokens and includes its reasoning.`,
        "Raise WHOTESTS_MODEL_MAX_TOKENS, or a local server's context length.",
      );
    }
    if (typeof content === 'string' && content.trim() !== '') return content;
    throw new WhoTestsError('model-nonsense', `The model at ${host} answered with no text.`, CHECK_ENDPOINT);
  }

  return {
    get name() {
      return name ?? host;
    },
    async complete(messages, signal) {
      // The client's own timeout ends when the headers arrive; this one covers the body too.
      const timeout = AbortSignal.timeout(Math.ceil(seconds * 1000));
      try {
        return await ask(messages, signal ? AbortSignal.any([signal, timeout]) : timeout);
      } catch (error) {
        signal?.throwIfAborted();
        if (!timeout.aborted) throw explainFailure(error as Failure, host, name, endpoint.apiKey);
        throw new WhoTestsError(
          'model-timeout',
          `The model at ${host} did not answer within ${seconds} s.`,
          'Raise WHOTESTS_MODEL_TIMEOUT, or lower WHOTESTS_MODEL_MAX_TOKENS.',
        );
      }
    },
  };
}

type Failure = Error & { readonly status?: number; readonly code?: string };

const GONE = /\bmodel\b.*\b(not found|does not exist|deprecated|decommissioned|retired)/i;
const CHECK_ENDPOINT = 'Check OPENAI_BASE_URL (it usually ends in /v1) and OPENAI_MODEL.';

async function firstModel(client: OpenAI, signal: AbortSignal): Promise<string> {
  try {
    return (await client.models.list({ signal })).data[0]?.id ?? OPENAI_MODEL;
  } catch {
    // Not every server lists its models. If it is out of reach, the question itself will say so.
    return OPENAI_MODEL;
  }
}

function explainFailure(error: Failure, host: string, name?: string, apiKey?: string): WhoTestsError {
  if (error instanceof WhoTestsError) return error;
  const { status, message } = error.cause instanceof Error ? (error.cause as Failure) : error;
  // Servers quote the key that they refuse.
  const detail = (apiKey ? message.replaceAll(apiKey, '[key]') : message).replace(/\s+/g, ' ').slice(0, 200);
  const failure = (code: string, cause: string, fix: string): WhoTestsError =>
    new WhoTestsError(code, `The model at ${host} ${cause}`, fix);
  if (status && status < 500 && (error.code === 'model_not_found' || GONE.test(message))) {
    const fix = 'Set OPENAI_MODEL to a model that it serves.';
    return new WhoTestsError('model-gone', `${host} does not serve the model ${name}.`, fix);
  }
  if (status === 401 || status === 403) {
    return failure('model-refused', `refused the key (${status}).`, 'Check OPENAI_API_KEY.');
  }
  if (status === 429) {
    return failure('model-rate-limit', 'is over its rate limit or quota.', 'Wait, or check the account.');
  }
  if (status) return failure('model-failed', `failed: ${detail}`, CHECK_ENDPOINT);
  if (error instanceof SyntaxError)
    return failure('model-nonsense', 'did not answer in JSON.', CHECK_ENDPOINT);
  return failure(
    'model-unreachable',
    `could not be reached: ${detail}`,
    `${CHECK_ENDPOINT} Behind a proxy, check HTTPS_PROXY.`,
  );
}
