import { z } from 'zod';
import { testPrReply } from '../../replies/pull-request.ts';
import { defineTool, REPOSITORY } from '../tool.ts';

export const createTestPrTool = defineTool({
  name: 'create_test_pr',
  description:
    'Open a GitHub pull request adding test_code for the source file target_file. Forks if needed.',
  input: {
    repo_url: REPOSITORY,
    test_code: z.string(),
    target_file: z.string(),
    dry_run: z.boolean().optional(),
  },
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: true },
  async run(workspace, { repo_url, test_code, target_file, dry_run }, job) {
    const { createTestPr } = await import('../../github/pull-request/create-test-pr.ts');
    const request = { repoUrl: repo_url, testCode: test_code, targetFile: target_file, dryRun: dry_run };
    return testPrReply(await createTestPr(workspace, request, job));
  },
});
