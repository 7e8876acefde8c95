import type { IncomingMessage, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createMcpHandler, Server, type ListToolsResult, type Transport } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import type { Workspace } from '../workspace/workspace.ts';
import { IDENTITY, OFFER } from './identity.ts';
import { getPrompt, listPrompts } from './prompts.ts';
import { complete, listTemplates, readResource } from './resources.ts';
import { Subscriptions } from './subscriptions.ts';
import { callTool, listTools } from './tool-calls.ts';

// Revision 2026-07-28, which only the SDK's successor speaks. It is loaded when such a client comes.

function createServer(workspace: Workspace): Server {
  const server = new Server(IDENTITY, OFFER);
  server.setRequestHandler('tools/list', () => listTools() as ListToolsResult);
  server.setRequestHandler('tools/call', ({ params }, { mcpReq }) =>
    callTool(workspace, params, mcpReq.signal, mcpReq.notify),
  );
  server.setRequestHandler('prompts/list', listPrompts);
  server.setRequestHandler('prompts/get', ({ params }) => getPrompt(params));
  server.setRequestHandler('resources/list', () => ({ resources: [] }));
  server.setRequestHandler('resources/templates/list', listTemplates);
  server.setRequestHandler('resources/read', ({ params }) => readResource(workspace, params.uri));
  server.setRequestHandler('completion/complete', ({ params }) => complete(workspace, params));
  return server;
}

/** Answers one request. A `subscriptions/listen` lasts until the client hangs up. */
export async function answerHttp(
  workspace: Workspace,
  request: IncomingMessage,
  body: unknown,
  response: ServerResponse,
): Promise<void> {
  const handler = createMcpHandler(() => createServer(workspace), { legacy: 'reject' });
  const subscriptions = new Subscriptions(workspace, (uri) =>
    Promise.resolve(handler.notify.resourceUpdated(uri)),
  );
  const hungUp = new AbortController();
  response.once('close', () => hungUp.abort());
  try {
    for (const uri of listenedTo(body)) await subscriptions.add(uri);
    const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [
      name,
      String(value),
    ]);
    const asked = new Request(`http://${request.headers.host}/mcp`, {
      method: 'POST',
      headers,
      signal: hungUp.signal,
    });
    const answer = await handler.fetch(asked, { parsedBody: body });
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    await pipeline(answer.body ? Readable.fromWeb(answer.body) : [], response);
  } finally {
    subscriptions.dispose();
    await handler.close();
  }
}

/** Serves a client whose messages arrive on `input`, and who reads our standard output. */
export function serveStream(workspace: Workspace, input: Readable): { close(): Promise<void> } {
  let server: Server | undefined;
  const subscriptions = new Subscriptions(workspace, async (uri) => server?.sendResourceUpdated({ uri }));
  const transport: Transport = new StdioServerTransport(input);
  const served = serveStdio(() => (server = createServer(workspace)), { transport });
  // The SDK answers `subscriptions/listen` by itself, and passes on only the updates that were asked for.
  const deliver = transport.onmessage;
  transport.onmessage = (message) => {
    const uris = listenedTo(message);
    if (uris.length === 0) return deliver?.(message);
    void Promise.all(uris.map((uri) => subscriptions.add(uri))).then(() => deliver?.(message));
  };
  return {
    close() {
      subscriptions.dispose();
      return served.close();
    },
  };
}

function listenedTo(message: unknown): string[] {
  const { method, params } = message as {
    method?: string;
    params?: { notifications?: { resourceSubscriptions?: unknown } };
  };
  const uris = method === 'subscriptions/listen' ? params?.notifications?.resourceSubscriptions : [];
  return Array.isArray(uris) ? uris.map(String) : [];
}
