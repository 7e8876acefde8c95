import type { Tool } from '../tool.ts';
import { getFailureTool } from './get-failure.ts';
import { listTestsTool } from './list-tests.ts';
import { runTestsTool } from './run-tests.ts';
import { testHealthTool } from './test-health.ts';

export const tools: Tool[] = [listTestsTool, runTestsTool, getFailureTool, testHealthTool];
