import { describe, expect, it } from 'vitest';
import { chooseModel, provideModel } from '../../src/model/choose.ts';
import { codeIn } from '../../src/model/model.ts';
import { standInModel } from '../support/model.ts';

const QUESTION = [{ role: 'user', content: 'Write a test.' }];
const status = (code, body) => (response) =>
  response.writeHead(code, { 'content-type': 'application/json' }).end(body);
const cut = (content) =>
  status(200, JSON.stringify({ choices: [{ finish_reason: 'length', message: { content } }] }));

describe('choosing a model', () => {
  it('gives none unless the call or the environment asks', async () => {
    const { env } = await standInModel('x');
    expect(chooseModel({}, undefined, env)).toEqual({});
    expect(chooseModel({}, false, { ...env, WHOTESTS_USE_AI: '1' })).toEqual({});
    expect(chooseModel({}, undefined, { ...env, WHOTESTS_USE_AI: '1' }).model).toBeDefined();
  });

  it("uses the editor's model for its own workspace when no endpoint is set", () => {
    const [workspace, model] = [{}, { name: 'editor', complete: async () => '' }];
    provideModel(workspace, model);
    expect(chooseModel(workspace, true, {}).model).toBe(model);
    expect(chooseModel({}, true, {}).missing).toContain('OPENAI_API_KEY');
  });

  it('explains a URL that is none', () => {
    expect(chooseModel({}, true, { OPENAI_BASE_URL: 'localhost:8080' }).missing).toContain('not an http');
  });
});

describe('an OpenAI-compatible endpoint', () => {
  it('is asked with the key, for the model that it lists', async () => {
    const { env, requests } = await standInModel('Hello');
    const { model } = chooseModel({}, true, { ...env, WHOTESTS_MODEL_MAX_TOKENS: '200' });
    expect(await model.complete(QUESTION)).toBe('Hello');
    expect(requests).toMatchObject([
      {
        model: 'stand-in',
        max_tokens: 200,
        messages: QUESTION,
        headers: { authorization: 'Bearer sk-stand-in-key' },
      },
    ]);
  });

  it.each([
    ['model-rate-limit', status(429, '{}')],
    ['model-refused', status(401, '{"error":{"message":"bad key sk-stand-in-key"}}')],
    ['model-failed', status(500, '{"error":{"message":"oops sk-stand-in-key"}}')],
    ['model-gone', status(404, '{"error":{"message":"Shut down.","code":"model_not_found"}}')],
    ['model-gone', status(404, '{"error":{"message":"model \'llama\' not found"}}')],
    ['model-failed', status(404, '{"error":{"message":"page not found"}}')],
    ['model-cut-short', cut('')],
    ['model-cut-short', cut('```python\ndef test_')],
    ['model-nonsense', status(200, '<html>')],
    ['model-nonsense', status(200, '{"choices":[]}')],
    ['model-nonsense', status(200, 'null')],
  ])('reports %s, and never the key', async (code, answer) => {
    const { env } = await standInModel(answer);
    const error = await chooseModel({}, true, env)
      .model.complete(QUESTION)
      .catch((thrown) => thrown);
    expect(error.code).toBe(code);
    expect(error.message).not.toContain('sk-stand-in-key');
  });

  it('keeps code that ended before the answer was cut off', async () => {
    const { env } = await standInModel(cut('```python\nx = 1\n```\nAnd then'));
    expect(codeIn(await chooseModel({}, true, env).model.complete(QUESTION))).toBe('x = 1\n');
  });

  it('is asked again with the newer name of the limit, if it refuses the older', async () => {
    const message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    const { env, requests } = await standInModel(
      status(400, JSON.stringify({ error: { message } })),
      'Hello',
    );
    expect(await chooseModel({}, true, env).model.complete(QUESTION)).toBe('Hello');
    expect(requests.map((each) => [each.max_tokens, each.max_completion_tokens])).toEqual([
      [8000, undefined],
      [undefined, 8000],
    ]);
  });

  it('gives up on a body that never ends', async () => {
    const { env } = await standInModel((response) => response.writeHead(200).write('{'));
    const { model } = chooseModel({}, true, { ...env, WHOTESTS_MODEL_TIMEOUT: '0.5' });
    await expect(model.complete(QUESTION)).rejects.toMatchObject({ code: 'model-timeout' });
  });

  it('reports a dropped connection', async () => {
    const { env } = await standInModel((response) => response.destroy());
    const { model } = chooseModel({}, true, env);
    await expect(model.complete(QUESTION)).rejects.toMatchObject({ code: 'model-unreachable' });
  });
});

it.each([
  ['Sure:\n```python\nx = 1\n```\nRun:\n```bash\npytest -q tests\n```', 'x = 1\n'],
  ['```\na\n```\n```py\r\nlonger\r\n```', 'longer\n'],
  ['```python\ndef cut():\n    pa', 'def cut():\n    pa\n'],
  ['x = 1', 'x = 1\n'],
  ['```bash\nls\n```', ''],
])('finds the code in %j', (answer, code) => expect(codeIn(answer)).toBe(code));
