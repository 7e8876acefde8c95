import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * An OpenAI-compatible stand-in on loopback. Each answer is the model's text, or a function that is handed
 * the HTTP response; the last one repeats. `env` points WhoTests at it.
 */
export async function standInModel(...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const json = (body) => response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    if (request.url === '/v1/models') return json({ object: 'list', data: [{ id: 'stand-in' }] });
    const answer = answers[Math.min(requests.length, answers.length - 1)];
    requests.push({ headers: request.headers, ...JSON.parse(await text(request)) });
    if (typeof answer === 'function') return answer(response);
    json({ choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: answer } }] });
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const env = {
    OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`,
    OPENAI_API_KEY: 'sk-stand-in-key',
    OPENAI_MODEL: '',
  };
  return { env, requests, close: () => new Promise((resolve) => server.close(resolve)) };
}
