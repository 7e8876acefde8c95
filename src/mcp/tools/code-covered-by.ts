import { z } from 'zod';
import { coveredByReply } from '../../replies/covered-by.ts';
import { codeCoveredBy } from '../../queries/covered-by.ts';
import { defineTool, PAGING, READ_ONLY } from '../tool.ts';

export const codeCoveredByTool = defineTool({
  name: 'code_covered_by',
  description: 'Which functions, classes and files a test runs. Runs nothing.',
  input: { test: z.string().describe('a pytest node id, or a prefix of one'), ...PAGING },
  annotations: READ_ONLY,
  run: async (workspace, { test, ...paging }, job) =>
    coveredByReply(await codeCoveredBy(workspace, test, job), paging),
});
