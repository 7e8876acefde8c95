import type { Tool } from '../tool.ts';
import { fixCodeTool } from './fix-code.ts';

export const tools: Tool[] = [fixCodeTool];
