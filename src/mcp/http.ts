import { randomBytes, randomUUID, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { attempt } from '../errors.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { isSessionless } from './identity.ts';
import { createServer } from './server.ts';

export interface HttpEndpoint {
  readonly url: string;
  /** What a client must send. They hold the token: keep them out of logs. */
  readonly headers: Record<string, string>;
  close(): Promise<void>;
}

/** Clients often leave without closing their session. Past this many, the longest idle is dropped. */
const MOST_SESSIONS = 64;
const LARGEST_BODY = 32 << 20;
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Serves streamable HTTP on a free loopback port, to clients that hold a random token. */
export async function serveHttp(workspace: Workspace): Promise<HttpEndpoint> {
  const authorization = `Bearer ${randomBytes(32).toString('base64url')}`;
  const sessions = new Map<string, StreamableHTTPServerTransport>();

  async function openSession(): Promise<StreamableHTTPServerTransport> {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: async (id) => {
        sessions.set(id, transport);
        if (sessions.size > MOST_SESSIONS) await sessions.values().next().value?.close();
      },
    });
    transport.onclose = () => sessions.delete(transport.sessionId ?? '');
    await createServer(workspace).connect(transport);
    return transport;
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refusal = refusalOf(request, authorization);
    if (refusal) return refuse(response, ...refusal);
    const body = request.method === 'POST' ? await jsonOf(request) : null;
    if (body === undefined)
      return refuse(response, 400, `The body must be JSON of at most ${LARGEST_BODY >> 20} MB.`);
    if (isSessionless(body))
      return (await import('./sessionless.ts')).answerHttp(workspace, request, body, response);
    const id = request.headers['mcp-session-id']?.toString();
    const transport = id === undefined ? await openSession() : sessions.get(id);
    if (!transport) return refuse(response, 404, 'The session has ended. Initialize a new one.');
    if (id !== undefined && sessions.delete(id)) sessions.set(id, transport);
    await transport.handleRequest(request, response, body ?? undefined);
    if (transport.sessionId === undefined) await transport.close();
  }

  const server = createHttpServer((request, response) => {
    handle(request, response).catch(() =>
      response.headersSent ? response.end() : refuse(response, 500, 'The request failed.'),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    headers: { Authorization: authorization },
    async close() {
      await Promise.all([...sessions.values()].map((transport) => transport.close()));
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Host and Origin stop a web page from reaching us by DNS rebinding; the token stops other local users. */
function refusalOf({ headers, url }: IncomingMessage, authorization: string): [number, string] | undefined {
  const { host = '', origin } = headers;
  if (!LOOPBACK.test(host)) return [403, 'The Host header must name this machine: use 127.0.0.1.'];
  if (origin !== undefined && origin !== `http://${host}`)
    return [403, 'Requests from web pages are refused.'];
  const [given, wanted] = [Buffer.from(headers.authorization ?? ''), Buffer.from(authorization)];
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) {
    return [401, "The Authorization header must hold this server's token."];
  }
  return url?.split('?')[0] === '/mcp' ? undefined : [404, 'The server is at /mcp.'];
}

/** Undefined when the body is too large, or no JSON. */
async function jsonOf(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>)
    if ((size += chunk.length) <= LARGEST_BODY) chunks.push(chunk);
  return size <= LARGEST_BODY
    ? attempt<unknown>(() => JSON.parse(Buffer.concat(chunks).toString()))
    : undefined;
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'Content-Type': 'application/json' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32000, message } }));
}
