import { z } from 'zod';
import { coveringReply } from '../../replies/covering.ts';
import { testsCovering } from '../../queries/covering.ts';
import { defineTool, PAGING, READ_ONLY } from '../tool.ts';

export const testsCoveringTool = defineTool({
  name: 'tests_covering',
  description: 'Which tests run this code, most specific first, and its verdict. Runs nothing.',
  input: {
    element: z
      .string()
      .describe(
        'pkg/mod.py::Class::method, pkg/mod.py:15-30, page.html:3, POST /orders/{id}, a file, folder or unique name',
      ),
    ...PAGING,
  },
  annotations: READ_ONLY,
  run: async (workspace, { element, ...paging }, job) =>
    coveringReply(await testsCovering(workspace, element, job), paging),
});
