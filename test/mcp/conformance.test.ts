import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, it, onTestFinished } from 'vitest';
import { TOOLS } from '../../src/mcp/tool-list.ts';
import { covered, SHOP } from '../support/covered.ts';
import { listen } from '../support/mcp.ts';
import { CLI, project } from '../support/project.ts';
import { REPOSITORY } from '../support/python.ts';

const SUITE = join(REPOSITORY, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');

// The other scenarios call tools, prompts and resources that only the suite's reference server has.
const SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'prompts-list',
  'resources-list',
  'resources-subscribe',
  'resources-unsubscribe',
  'completion-complete',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];

/** The suite cannot send a token, so it goes through this, which adds ours and changes nothing else. */
async function withToken({ url, headers }) {
  const proxy = createServer((incoming, outgoing) => {
    const forwarded = request(
      url,
      { method: incoming.method, headers: { ...incoming.headers, ...headers } },
      (response) => {
        outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
        response.pipe(outgoing);
      },
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

it.each(SCENARIOS)('passes the conformance scenario %s', async (scenario) => {
  const made = project();
  const url = await withToken(await listen(made));
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [SUITE, 'server', '--url', url, '--scenario', scenario],
    { cwd: made.root },
  );
  expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
});

it.each(['stdio', 'HTTP'])('serves a client that speaks revision 2026-07-28 alone, over %s', async (kind) => {
  const made = covered(SHOP);
  const endpoint = kind === 'HTTP' && (await listen(made));
  const client = new Client(
    { name: 'test', version: '1' },
    { versionNegotiation: { mode: { pin: '2026-07-28' } } },
  );
  await client.connect(
    endpoint
      ? new StreamableHTTPClientTransport(new URL(endpoint.url), {
          requestInit: { headers: endpoint.headers },
        })
      : new StdioClientTransport({
          command: process.execPath,
          args: [CLI, 'mcp'],
          cwd: made.root,
          env: made.env,
        }),
  );
  onTestFinished(() => client.close());
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(TOOLS.map(({ name }) => name));
  const { content } = await client.callTool({ name: 'tests_covering', arguments: { element: 'Cart.total' } });
  expect(content[0].text).toContain('2 tests run');
  const progress = [];
  const run = await client.callTool(
    { name: 'run_tests', arguments: {} },
    { onprogress: (each) => progress.push(each) },
  );
  expect(run.content[0].text).toContain('5 passed');
  expect(progress).not.toEqual([]);
  const prompt = await client.getPrompt({ name: 'test_this_change', arguments: { since: 'main' } });
  expect(prompt.messages[0].content.text).toContain('verify_tests with since="main"');

  const uri = 'attribution://of-test-elements-covering/shop/tax.py::total';
  expect(JSON.parse((await client.readResource({ uri })).contents[0].text).tests).toHaveLength(1);
  const heard = [];
  client.setNotificationHandler(
    'notifications/resources/updated',
    ({ params }) => void heard.push(params.uri),
  );
  await client.listen({ resourceSubscriptions: [uri] });
  made.replace('shop/tax.py', 'net * 2', 'net * 3');
  await expect.poll(() => heard, { timeout: 30_000 }).toContain(uri);
});
