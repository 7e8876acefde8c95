import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import type {
  CallToolRequest,
  CallToolResult,
  ProgressNotification,
  Tool as Listed,
} from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import { errorText } from '../replies/error.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Tool } from './tool.ts';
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
  if (!tool) throw new McpError(ErrorCode.InvalidParams, `There is no tool "${params.name}".`);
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

/** A misspelt argument is refused: dropping it could turn a narrow run into a full one. */
function argumentsOf({ name, input }: Tool, given: Record<string, unknown>): Record<string, unknown> {
  // Models often send null for an argument that they mean to leave out.
  const parsed = z
    .strictObject(input)
    .safeParse(Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)));
  if (parsed.success) return parsed.data;
  const causes = parsed.error.issues.map(({ path, message }) =>
    path.length ? `${path.join('.')}: ${message}` : message,
  );
  throw new WhoTestsError(
    'bad-arguments',
    `${causes.slice(0, 3).join('; ')}.`,
    `${name} takes: ${Object.keys(input).join(', ')}.`,
  );
}

/** Leaves out of the schema what tells a model nothing, because every agent pays for it on every turn. */
function listing({ name, description, input, annotations }: Tool): Listed {
  const schema = z.toJSONSchema(z.object(input), {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER || jsonSchema.minimum === 1)
        delete jsonSchema.minimum;
    },
  });
  delete schema.$schema;
  return { name, description, inputSchema: schema as Listed['inputSchema'], annotations };
}

/** The protocol wants a figure that only grows, while each stage of a job counts from nought. */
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
