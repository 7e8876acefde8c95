import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { serveHttp } from '../../src/mcp/http.ts';
import { open } from './covered.ts';
import { CLI } from './project.ts';
import { PYTHON } from './python.ts';

/** The SDK's client on `transport`, with `call`, whose result also has its `text`. It closes with the test. */
export async function clientOn(transport) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return Object.assign(client, {
    async call(name, args = {}, options = {}) {
      const result = await client.callTool({ name, arguments: args }, undefined, {
        timeout: 110_000,
        ...options,
      });
      return { ...result, text: result.content.map((part) => part.text).join('\n') };
    },
  });
}

/** A client of `whotests mcp` in a project. */
export function connect({ root, env }, moreEnv = {}) {
  return clientOn(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp'],
      cwd: root,
      env: { ...env, ...moreEnv },
    }),
  );
}

/** The HTTP server on a project, as the editor starts it. */
export async function listen(made) {
  const endpoint = await serveHttp(open(made, { watch: true, settings: { python: PYTHON } }));
  onTestFinished(() => endpoint.close());
  return endpoint;
}
