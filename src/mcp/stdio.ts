import { PassThrough } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { WhoTestsError } from '../errors.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { isSessionless } from './identity.ts';
import { createServer } from './server.ts';

/** The SDK's limit. Past it the SDK stops reading, and the client would wait for ever. */
const LARGEST_MESSAGE = 10 << 20;

/** Serves one client, in the revision of its first message, until it closes our input or `signal` aborts. */
export async function serveStdio(workspace: Workspace, signal?: AbortSignal): Promise<void> {
  const ended = new Promise<WhoTestsError | undefined>((resolve) => {
    const end = () => resolve(undefined);
    onOversized(resolve);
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
  const refusal = await ended;
  await server.close();
  process.stdin.destroy();
  if (refusal) throw refusal;
}

/** Counts as the SDK does: the unfinished line, and the chunk that has come. */
function onOversized(listener: (refusal: WhoTestsError) => void): void {
  let pending = 0;
  process.stdin.on('data', (chunk: Buffer) => {
    if (pending + chunk.length > LARGEST_MESSAGE) {
      const cause = `A message is over the limit of ${LARGEST_MESSAGE >> 20} MB.`;
      listener(
        new WhoTestsError(
          'message-too-large',
          cause,
          'Start the server again, and pass a path, not the text.',
        ),
      );
    }
    const lineEnd = chunk.lastIndexOf('\n');
    pending = lineEnd < 0 ? pending + chunk.length : chunk.length - lineEnd - 1;
  });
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
