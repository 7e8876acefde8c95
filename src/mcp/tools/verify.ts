import type { Tool } from '../tool.ts';
import { verifyTestsTool } from './verify-tests.ts';

export const tools: Tool[] = [verifyTestsTool];
