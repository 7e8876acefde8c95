import type { Tool } from './tool.ts';
import { affectedTestsTool } from './tools/affected-tests.ts';
import { analyzeCodeTool } from './tools/analyze-code.ts';
import { analyzeRepositoryTool } from './tools/analyze-repository.ts';
import { codeCoveredByTool } from './tools/code-covered-by.ts';
import { commentTestResultsTool } from './tools/comment-test-results.ts';
import { createTestPrTool } from './tools/create-test-pr.ts';
import { exportResultsTool } from './tools/export-results.ts';
import { fixCodeTool } from './tools/fix-code.ts';
import { generateTestsTool } from './tools/generate-tests.ts';
import { getCoverageTool } from './tools/get-coverage.ts';
import { getFailureTool } from './tools/get-failure.ts';
import { getRepoFileTool } from './tools/get-repo-file.ts';
import { listTestsTool } from './tools/list-tests.ts';
import { runTestsTool } from './tools/run-tests.ts';
import { testHealthTool } from './tools/test-health.ts';
import { testsCoveringTool } from './tools/tests-covering.ts';
import { traceTestTool } from './tools/trace-test.ts';
import { verifyTestsTool } from './tools/verify-tests.ts';

export const TOOLS: readonly Tool[] = [
  testsCoveringTool,
  codeCoveredByTool,
  getCoverageTool,
  listTestsTool,
  runTestsTool,
  getFailureTool,
  traceTestTool,
  testHealthTool,
  affectedTestsTool,
  exportResultsTool,
  verifyTestsTool,
  analyzeCodeTool,
  generateTestsTool,
  fixCodeTool,
  analyzeRepositoryTool,
  getRepoFileTool,
  createTestPrTool,
  commentTestResultsTool,
];
