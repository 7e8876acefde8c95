import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import type { Job } from '../job.ts';
import type { Reply } from '../replies/text/reply.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Tool<Shape extends z.ZodRawShape = z.ZodRawShape> {
  readonly name: string;
  /** Keep it short: it is sent to the model on every turn. */
  readonly description: string;
  readonly input: Shape;
  readonly annotations: ToolAnnotations;
  run(workspace: Workspace, args: z.infer<z.ZodObject<Shape>>, job: Job): Promise<Reply>;
}

export const defineTool = <Shape extends z.ZodRawShape>(tool: Tool<Shape>): Tool => tool;

/** The arguments of every tool that lists. */
export const PAGING = {
  limit: z.number().int().min(1).optional(),
  cursor: z.coerce.string().optional(),
};

export const TESTS = z.array(z.string()).optional().describe('node ids, test files or folders');
export const SINCE = z.string().optional().describe('git ref');
export const USE_AI = z.boolean().optional().describe('also sends code to the configured model');
export const REPOSITORY = z.string().describe('URL, owner/name or folder; . is this project');

/** It changes nothing but WhoTests' own caches, and runs none of the project's code. */
export const READ_ONLY: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

/** It runs the project's tests, or imports them, and so can do whatever they do. */
export const RUNS_PROJECT_CODE: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: false,
  openWorldHint: true,
};
