import { z } from 'zod';
import { commentReply } from '../../replies/pull-request.ts';
import { defineTool, REPOSITORY } from '../tool.ts';

export const commentTestResultsTool = defineTool({
  name: 'comment_test_results',
  description: 'Post or update one pull request comment with test results.',
  input: {
    repo_url: REPOSITORY,
    pr_number: z.number(),
    test_results: z.union([z.string(), z.looseObject({})]).describe("run_tests' reply or run id"),
  },
  // It replaces the text of its own earlier comment.
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: true },
  async run(workspace, { repo_url, pr_number, test_results }, job) {
    const { commentTestResults } = await import('../../github/pull-request/create-test-pr.ts');
    const request = { repoUrl: repo_url, prNumber: pr_number, testResults: test_results };
    return commentReply(await commentTestResults(workspace, request, job));
  },
});
