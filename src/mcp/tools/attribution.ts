import { z } from 'zod';
import { changeCoverage } from '../../queries/change-coverage.ts';
import { coverageOf } from '../../queries/coverage.ts';
import { codeCoveredBy } from '../../queries/covered-by.ts';
import { testsCovering } from '../../queries/covering.ts';
import { changeCoverageReply } from '../../replies/change-coverage.ts';
import { coverageReply } from '../../replies/coverage.ts';
import { coveredByReply } from '../../replies/covered-by.ts';
import { coveringReply } from '../../replies/covering.ts';
import { defineTool, PAGING, READ_ONLY, TEXT } from '../tool.ts';

export const ATTRIBUTION_TOOLS = [
  defineTool({
    name: 'tests_covering',
    description: 'Which tests run this code, most specific first, and its verdict. Runs nothing.',
    input: {
      element: z
        .string()
        .describe('pkg/mod.py::Class::method, pkg/mod.py:15-30, a file, folder or unique name'),
      ...PAGING,
    },
    annotations: READ_ONLY,
    run: async (workspace, { element, ...paging }, job) =>
      coveringReply(await testsCovering(workspace, element, job), paging),
  }),

  defineTool({
    name: 'code_covered_by',
    description: 'Which functions, classes and files a test runs. Runs nothing.',
    input: { test: z.string().describe('a pytest node id, or a prefix of one'), ...PAGING },
    annotations: READ_ONLY,
    run: async (workspace, { test, ...paging }, job) =>
      coveredByReply(await codeCoveredBy(workspace, test, job), paging),
  }),

  defineTool({
    name: 'get_coverage',
    description:
      'Recorded coverage and the largest gaps; with since (a git ref), of the changed lines. Runs nothing.',
    input: { path: TEXT, since: TEXT, ...PAGING },
    annotations: READ_ONLY,
    run: async (workspace, { path, since, ...paging }, job) =>
      since
        ? changeCoverageReply(await changeCoverage(workspace, { since, path }, job), paging)
        : coverageReply(await coverageOf(workspace, path, job), paging),
  }),
];
