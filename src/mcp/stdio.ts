import { PassThrough } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Workspace } from '../workspace/workspace.ts';
import { isSessionless } from './identity.ts';
import { createServer } from './server.ts';

/** Serves one client, in the revision of its first message, until it closes our input or `signal` aborts. */
export async function serveStdio(workspace: Workspace, signal?: AbortSignal): Promise<void> {
  const ended = new Promise<undefined>((resolve) => {
    const end = () => resolve(undefined);
    process.stdin.once('end', end).once('close', end);
    process.stdout.once('error', end);
    signal?.addEventListener('abort', end);
  });
  const input = process.stdin.pipe(new PassThrough({ highWaterMark: 1 << 26 }));
  const opening = await Promise.race([firstMessage(), ended]);
  let server: { close(): Promise<void> };
  if (isSessionless(opening)) server = (await import('./sessionless.ts')).serveStream(workspace, input);
  else {
    const withSession = (server = createServer(workspace));
    await withSession.connect(new StdioServerTransport(input));
  }
  await ended;
  await server.close();
  process.stdin.destroy();
}

/** Looks at the first line of our input without taking it. Null when that is no JSON. */
function firstMessage(): Promise<unknown> {
  return new Promise<string>((resolve) => {
    let text = '';
    process.stdin.on('data', function look(chunk: Buffer) {
      text += chunk.toString();
      if (!text.includes('\n')) return;
      process.stdin.off('data', look);
      resolve(text.slice(0, text.indexOf('\n')));
    });
  })
    .then((line): unknown => JSON.parse(line))
    .catch(() => null);
}
