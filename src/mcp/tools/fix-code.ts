import { z } from 'zod';
import { WhoTestsError } from '../../errors.ts';
import { fixReply } from '../../replies/fix.ts';
import { fixCode, fixSnippets } from '../../repair/fix-code.ts';
import { defineTool, RUNS_PROJECT_CODE, TESTS, USE_AI } from '../tool.ts';

/** Clients give up after 60 seconds. */
const DEFAULT_BUDGET_SECONDS = 50;

export const fixCodeTool = defineTool({
  name: 'fix_code',
  description:
    'Find a small patch that makes failing tests pass, else the suspect lines. Give tests, or source_code and test_code. Edits nothing.',
  input: {
    tests: TESTS,
    source_code: z.string().optional(),
    test_code: z.string().optional(),
    verify: z.boolean().optional().describe('false skips checking the patch against other tests'),
    use_ai: USE_AI,
    budget_seconds: z.number().positive().optional(),
  },
  annotations: RUNS_PROJECT_CODE,
  async run(workspace, args, job) {
    const { tests, source_code: sourceCode, test_code: testCode, verify, use_ai: useAi } = args;
    const options = { verify, useAi, budgetSeconds: args.budget_seconds ?? DEFAULT_BUDGET_SECONDS };
    if (sourceCode === undefined && testCode === undefined)
      return fixReply(await fixCode(workspace, { tests, ...options }, job));
    if (sourceCode === undefined || testCode === undefined || tests) {
      throw new WhoTestsError(
        'bad-arguments',
        'source_code and test_code go together, without tests.',
        'Give both, or tests alone.',
      );
    }
    return fixReply(await fixSnippets(workspace, { sourceCode, testCode, ...options }, job), sourceCode);
  },
});
