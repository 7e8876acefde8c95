import type { Tool } from '../tool.ts';
import { analyzeCodeTool } from './analyze-code.ts';
import { generateTestsTool } from './generate-tests.ts';

export const tools: Tool[] = [analyzeCodeTool, generateTestsTool];
