import { z } from 'zod';
import { changeCoverageReply } from '../../replies/change-coverage.ts';
import { coverageReply } from '../../replies/coverage.ts';
import { changeCoverage } from '../../queries/change-coverage.ts';
import { coverageOf } from '../../queries/coverage.ts';
import { defineTool, PAGING, READ_ONLY } from '../tool.ts';

export const getCoverageTool = defineTool({
  name: 'get_coverage',
  description:
    'Recorded coverage, the largest gaps and unrequested routes; with since (a git ref), of the changed lines. Runs nothing.',
  input: { path: z.string().optional(), since: z.string().optional(), ...PAGING },
  annotations: READ_ONLY,
  run: async (workspace, { path, since, ...paging }, job) =>
    since
      ? changeCoverageReply(await changeCoverage(workspace, { since, path }, job), paging)
      : coverageReply(await coverageOf(workspace, path, job), paging),
});
