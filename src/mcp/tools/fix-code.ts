import { z } from 'zod';
import { WhoTestsError } from '../../errors.ts';
import { fixReply } from '../../replies/fix.ts';
import { fixCode, fixSnippets } from '../../workspace/fix.ts';
import { defineTool, RUNS_PROJECT_CODE, TESTS, USE_AI } from '../tool.ts';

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
  },
  annotations: RUNS_PROJECT_CODE,
  async run(workspace, { tests, source_code: sourceCode, test_code: testCode, verify, use_ai: useAi }, job) {
    if (sourceCode === undefined && testCode === undefined)
      return fixReply(await fixCode(workspace, { tests, verify, useAi }, job));
    if (sourceCode === undefined || testCode === undefined || tests) {
      throw new WhoTestsError(
        'bad-arguments',
        'source_code and test_code go together, without tests.',
        'Give both, or tests alone.',
      );
    }
    return fixReply(await fixSnippets(workspace, { sourceCode, testCode, verify, useAi }, job), sourceCode);
  },
});
