import type { Tool } from './tool.ts';
import { ATTRIBUTION_TOOLS } from './tools/attribution.ts';
import { CODE_TOOLS } from './tools/code.ts';
import { GITHUB_TOOLS } from './tools/github.ts';
import { RESULT_TOOLS } from './tools/results.ts';
import { RUN_TOOLS } from './tools/runs.ts';
import { testHealthTool } from './tools/test-health.ts';

export const TOOLS: readonly Tool[] = [
  ...ATTRIBUTION_TOOLS,
  ...RUN_TOOLS,
  testHealthTool,
  ...RESULT_TOOLS,
  ...CODE_TOOLS,
  ...GITHUB_TOOLS,
];
