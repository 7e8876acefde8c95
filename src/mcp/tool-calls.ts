import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import type {
  CallToolRequest,
  CallToolResult,
  ProgressNotification,
  Tool as Listed,
} from '@modelcontextprotocol/sdk/types.js';
import { errorText } from '../errors.ts';
import type { Job } from '../job.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Tool } from './tool.ts';
import { argumentsOf, schemaOf } from './tool-arguments.ts';
import { TOOLS } from './tool-list.ts';

const PROGRESS_EVERY_MS = 200;

type Send = (notification: ProgressNotification) => Promise<void>;

export const listTools = (): { tools: Listed[] } => ({ tools: TOOLS.map(listing) });

export async function callTool(
  workspace: Workspace,
  params: CallToolRequest['params'],
  signal: AbortSignal,
  send: Send,
): Promise<CallToolResult> {
  const tool = TOOLS.find(({ name }) => name === params.name);
  if (!tool) {
    const names = TOOLS.map(({ name }) => name).join(', ');
    throw new McpError(ErrorCode.InvalidParams, `There is no tool "${params.name}". Use one of: ${names}.`);
  }
  const token = params._meta?.progressToken;
  const job = { signal, onProgress: token === undefined ? undefined : progressSender(token, send) };
  try {
    const { text, structured, unable } = await tool.run(
      workspace,
      argumentsOf(tool, params.arguments ?? {}),
      job,
    );
    return {
      content: [{ type: 'text', text }],
      ...(structured && { structuredContent: structured }),
      ...(unable && { isError: true }),
    };
  } catch (error) {
    return { content: [{ type: 'text', text: errorText(error) }], isError: true };
  }
}

function listing(tool: Tool): Listed {
  const { name, description, annotations } = tool;
  return { name, description, inputSchema: schemaOf(tool) as Listed['inputSchema'], annotations };
}

/** MCP's progress must only grow, but each stage of a job counts from 0. */
function progressSender(progressToken: string | number, send: Send): Job['onProgress'] {
  let [base, last, sentAt] = [0, -1, 0];
  return ({ message, done, total }) => {
    if (Date.now() - sentAt < PROGRESS_EVERY_MS && done !== total) return;
    if (base + done <= last) base = last + 1 - done;
    [last, sentAt] = [base + done, Date.now()];
    const params = {
      progressToken,
      message,
      progress: last,
      total: total === undefined ? undefined : base + total,
    };
    // A client that has gone needs no progress.
    send({ method: 'notifications/progress', params }).catch(() => {});
  };
}
