import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fetchByProxy } from '../../src/fetch.ts';
import { GitHubApi } from '../../src/github/api.ts';
import { chooseModel } from '../../src/model/choose.ts';

async function listen(host, handler) {
  const server = createServer(handler).listen(0, host);
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return [server, `${host}:${server.address().port}`];
}

/** A proxy that notes each tunnel that it is asked for, and refuses it. */
async function refusingProxy(noProxy = '') {
  const asked = [];
  const [server, address] = await listen('127.0.0.1');
  server.on('connect', (request, socket) => {
    asked.push(request.url);
    socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
  });
  for (const name of ['https_proxy', 'http_proxy', 'no_proxy']) vi.stubEnv(name, undefined);
  for (const name of ['HTTPS_PROXY', 'HTTP_PROXY']) vi.stubEnv(name, `http://me:hunter2@${address}`);
  vi.stubEnv('NO_PROXY', noProxy);
  onTestFinished(() => void vi.unstubAllEnvs());
  return asked;
}

test('the model and GitHub are reached through the proxy, whose password stays out of errors', async () => {
  const asked = await refusingProxy();
  const [, address] = await listen('127.0.0.2');
  const { model } = chooseModel({}, true, { OPENAI_BASE_URL: `https://${address}/v1`, OPENAI_MODEL: 'm' });
  const api = await GitHubApi.connect(`https://${address}`, 'token', {});
  const errors = [
    await model.complete([]).catch((error) => error),
    await api.callOnce('say who', (rest) => rest.users.getAuthenticated()).catch((error) => error),
  ];
  expect(asked).toEqual([address, address]);
  for (const { message, fix } of errors) {
    expect(message).toMatch(/407/);
    expect(message).not.toContain('hunter2');
    expect(fix).toContain('HTTPS_PROXY');
  }
});

test.each([
  ['127.0.0.2', 'other.invalid,127.0.0.2'],
  ['127.0.0.1', ''],
])('%s is reached directly with NO_PROXY=%s', async (host, noProxy) => {
  const asked = await refusingProxy(noProxy);
  const [, address] = await listen(host, (_, response) => response.end('direct'));
  expect(await (await fetchByProxy(`http://${address}/`)).text()).toBe('direct');
  expect(asked).toEqual([]);
});
