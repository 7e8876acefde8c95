import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Workspace } from '../workspace/workspace.ts';
import { createServer } from './server.ts';

/** Serves one client until it closes our input, or `signal` aborts. */
export async function serveStdio(workspace: Workspace, signal?: AbortSignal): Promise<void> {
  const server = createServer(workspace);
  const ended = new Promise((resolve) => {
    process.stdin.once('end', resolve).once('close', resolve);
    process.stdout.once('error', resolve);
    signal?.addEventListener('abort', resolve);
  });
  await server.connect(new StdioServerTransport());
  await ended;
  await server.close();
}
