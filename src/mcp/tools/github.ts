import type { Tool } from '../tool.ts';
import { analyzeRepositoryTool } from './analyze-repository.ts';
import { commentTestResultsTool } from './comment-test-results.ts';
import { createTestPrTool } from './create-test-pr.ts';
import { getRepoFileTool } from './get-repo-file.ts';

export const tools: Tool[] = [
  analyzeRepositoryTool,
  getRepoFileTool,
  createTestPrTool,
  commentTestResultsTool,
];
