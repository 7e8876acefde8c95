import { z } from 'zod';
import { coverageReply } from '../../replies/coverage.ts';
import { coverageOf } from '../../workspace/coverage.ts';
import { defineTool, PAGING, READ_ONLY } from '../tool.ts';

export const getCoverageTool = defineTool({
  name: 'get_coverage',
  description: 'Recorded coverage and the largest gaps. Runs nothing.',
  input: { path: z.string().optional(), ...PAGING },
  annotations: READ_ONLY,
  run: async (workspace, { path, ...paging }, job) =>
    coverageReply(await coverageOf(workspace, path, job), paging),
});
