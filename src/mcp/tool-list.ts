import type { Tool } from './tool.ts';
import { codeCoveredByTool } from './tools/code-covered-by.ts';
import { tools as exportTools } from './tools/exports.ts';
import { tools as generateTools } from './tools/generate.ts';
import { getCoverageTool } from './tools/get-coverage.ts';
import { tools as githubTools } from './tools/github.ts';
import { tools as impactTools } from './tools/impact.ts';
import { tools as repairTools } from './tools/repair.ts';
import { tools as runTools } from './tools/runs.ts';
import { testsCoveringTool } from './tools/tests-covering.ts';
import { tools as verifyTools } from './tools/verify.ts';

export const TOOLS: readonly Tool[] = [
  testsCoveringTool,
  codeCoveredByTool,
  getCoverageTool,
  ...runTools,
  ...impactTools,
  ...exportTools,
  ...verifyTools,
  ...generateTools,
  ...repairTools,
  ...githubTools,
];
