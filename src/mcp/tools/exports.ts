import type { Tool } from '../tool.ts';
import { exportResultsTool } from './export-results.ts';

export const tools: Tool[] = [exportResultsTool];
