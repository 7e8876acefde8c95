import { z } from 'zod';
import { verifyReply } from '../../replies/verify.ts';
import { verifyTests } from '../../verify/verify-tests.ts';
import { defineTool, PAGING, RUNS_PROJECT_CODE, SINCE, TESTS } from '../tool.ts';

/** Clients give up after 60 seconds. */
const DEFAULT_BUDGET_SECONDS = 45;

export const verifyTestsTool = defineTool({
  name: 'verify_tests',
  description:
    'Would the tests notice if this code broke? Runs in-memory mutants of an element, a git change, what given tests run, or the project.',
  input: {
    element: z.string().optional().describe('as for tests_covering'),
    tests: TESTS,
    since: SINCE,
    depth: z.enum(['quick', 'full']).optional().describe('quick: only bodies, guards, filters'),
    budget_seconds: z.number().positive().optional(),
    jobs: z.number().int().min(1).max(256).optional().describe('mutants at once'),
    ...PAGING,
  },
  annotations: RUNS_PROJECT_CODE,
  async run(workspace, { budget_seconds = DEFAULT_BUDGET_SECONDS, limit, cursor, ...request }, job) {
    const verification = await verifyTests(workspace, { ...request, budgetSeconds: budget_seconds }, job);
    return verifyReply(verification, { limit, cursor });
  },
});
