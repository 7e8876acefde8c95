import type { Tool } from '../tool.ts';
import { affectedTestsTool } from './affected-tests.ts';

export const tools: Tool[] = [affectedTestsTool];
