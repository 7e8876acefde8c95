import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  CompleteRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ReadResourceRequestSchema,
  SubscribeRequestSchema,
  UnsubscribeRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { productVersion } from '../assets.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { servePrompts } from './prompts.ts';
import { prefixOf, readResource, RESOURCES, templateOf } from './resources.ts';
import { Subscriptions } from './subscriptions.ts';
import { serveTools } from './tool-calls.ts';

const INSTRUCTIONS = `Answers for this pytest project: which tests run this code, and would they notice if it broke?
Use run_tests, not pytest in a shell: it records what each test runs, and replies briefly.
Before changing code: tests_covering. After: run_tests with affected, then get_failure.
After writing a test: verify_tests, because coverage does not show that a test checks anything.`;

const MOST_COMPLETIONS = 100;

/** One client's server. All state but its subscriptions is the workspace's. */
export function createServer(workspace: Workspace): Server {
  const server = new Server(
    { name: 'whotests', title: 'WhoTests', version: productVersion() },
    {
      instructions: INSTRUCTIONS,
      capabilities: { tools: {}, prompts: {}, resources: { subscribe: true }, completions: {} },
    },
  );
  serveTools(server, workspace);
  serveResources(server, workspace);
  servePrompts(server);
  return server;
}

function serveResources(server: Server, workspace: Workspace): void {
  const mimeType = 'application/json';
  server.setRequestHandler(ListResourcesRequestSchema, () => ({ resources: [] }));
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({
    resourceTemplates: RESOURCES.map((resource) => {
      const { name, description } = resource;
      return { name, description, mimeType, uriTemplate: templateOf(resource) };
    }),
  }));
  server.setRequestHandler(ReadResourceRequestSchema, async ({ params: { uri } }) => ({
    contents: [{ uri, mimeType, text: await readResource(workspace, uri) }],
  }));
  server.setRequestHandler(CompleteRequestSchema, async ({ params: { ref, argument } }) => {
    const resource = RESOURCES.find(
      (each) => ref.type === 'ref/resource' && ref.uri.startsWith(prefixOf(each)),
    );
    const all = (await resource?.complete(workspace, argument.value)) ?? [];
    return {
      completion: {
        values: all.slice(0, MOST_COMPLETIONS),
        total: all.length,
        hasMore: all.length > MOST_COMPLETIONS,
      },
    };
  });

  const subscriptions = new Subscriptions(workspace, (uri) => server.sendResourceUpdated({ uri }));
  server.setRequestHandler(SubscribeRequestSchema, async ({ params }) => {
    await subscriptions.add(params.uri);
    return {};
  });
  server.setRequestHandler(UnsubscribeRequestSchema, ({ params }) => {
    subscriptions.remove(params.uri);
    return {};
  });
  server.onclose = () => subscriptions.dispose();
}
