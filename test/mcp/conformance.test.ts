import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { listen } from '../support/mcp.ts';
import { project } from '../support/project.ts';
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
