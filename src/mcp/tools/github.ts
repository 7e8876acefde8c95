import { z } from 'zod';
import { commentReply, testPrReply } from '../../replies/pull-request.ts';
import { analysisReply, fileReply } from '../../replies/repository.ts';
import { defineTool, FLAG, PAGING, REPOSITORY, TEXT } from '../tool.ts';

export const GITHUB_TOOLS = [
  defineTool({
    name: 'analyze_repository',
    description: "Rank a repository's Python files by need of tests, running nothing.",
    input: { repo_url: REPOSITORY, ref: TEXT, ...PAGING },
    annotations: { readOnlyHint: true, openWorldHint: true },
    async run(workspace, { repo_url, ref, ...paging }, job) {
      const { analyzeRepository } = await import('../../github/repository/analyze-repository.ts');
      return analysisReply(await analyzeRepository(workspace, { repoUrl: repo_url, ref }, job), paging);
    },
  }),

  defineTool({
    name: 'get_repo_file',
    description: 'Read from a repository. file_path: a.py, a.py:10-30 or a.py::func.',
    input: { repo_url: REPOSITORY, file_path: z.string(), ref: TEXT, ...PAGING },
    annotations: { readOnlyHint: true, openWorldHint: true },
    async run(workspace, { repo_url, file_path, ref, ...paging }, job) {
      const { getRepoFile } = await import('../../github/repository/analyze-repository.ts');
      return fileReply(
        await getRepoFile(workspace, { repoUrl: repo_url, filePath: file_path, ref }, job),
        paging,
      );
    },
  }),

  defineTool({
    name: 'create_test_pr',
    description:
      'Open a GitHub pull request adding test_code for the source file target_file. Forks if needed.',
    input: {
      repo_url: REPOSITORY,
      test_code: z.string(),
      target_file: z.string(),
      dry_run: FLAG,
    },
    annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: true },
    async run(workspace, { repo_url, test_code, target_file, dry_run }, job) {
      const { createTestPr } = await import('../../github/pull-request/create-test-pr.ts');
      const request = { repoUrl: repo_url, testCode: test_code, targetFile: target_file, dryRun: dry_run };
      return testPrReply(await createTestPr(workspace, request, job));
    },
  }),

  defineTool({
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
  }),
];
