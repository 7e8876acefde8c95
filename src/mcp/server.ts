import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  CallToolRequestSchema,
  CompleteRequestSchema,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  ReadResourceRequestSchema,
  SubscribeRequestSchema,
  UnsubscribeRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import type { Workspace } from '../workspace/workspace.ts';
import { IDENTITY, OFFER } from './identity.ts';
import { getPrompt, listPrompts } from './prompts.ts';
import { complete, listTemplates, readResource } from './resources.ts';
import { Subscriptions } from './subscriptions.ts';
import { callTool, listTools } from './tool-calls.ts';

/** One client's server, for revisions up to 2025-11-25. All state but its subscriptions is the workspace's. */
export function createServer(workspace: Workspace): Server {
  const server = new Server(IDENTITY, OFFER);
  server.setRequestHandler(ListToolsRequestSchema, listTools);
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) =>
    callTool(workspace, params, signal, sendNotification),
  );
  server.setRequestHandler(ListPromptsRequestSchema, listPrompts);
  server.setRequestHandler(GetPromptRequestSchema, ({ params }) => getPrompt(params));
  server.setRequestHandler(ListResourcesRequestSchema, () => ({ resources: [] }));
  server.setRequestHandler(ListResourceTemplatesRequestSchema, listTemplates);
  server.setRequestHandler(ReadResourceRequestSchema, ({ params }) => readResource(workspace, params.uri));
  server.setRequestHandler(CompleteRequestSchema, ({ params }) => complete(workspace, params));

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
  return server;
}
