import { z } from 'zod';
import { traceReply } from '../../replies/trace.ts';
import { traceTest } from '../../trace/trace-test.ts';
import { defineTool, PAGING, RUNS_PROJECT_CODE } from '../tool.ts';

export const traceTestTool = defineTool({
  name: 'trace_test',
  description:
    'Reruns a test and shows runtime values, with no print or edit: its calls and where a wrong value came from, or the values at an element.',
  input: {
    test: z.string().optional(),
    element: z.string().optional().describe('file.py:12 or a function'),
    expression: z.string().optional().describe('Python, evaluated at element'),
    compare: z.boolean().optional().describe('which edit broke it, and what differs from when it passed'),
    ...PAGING,
  },
  annotations: RUNS_PROJECT_CODE,
  run: async (workspace, args, job) => traceReply(await traceTest(workspace, args, job), args),
});
