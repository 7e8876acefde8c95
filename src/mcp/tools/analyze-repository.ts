import { z } from 'zod';
import { analysisReply } from '../../replies/repository.ts';
import { defineTool, PAGING, REPOSITORY } from '../tool.ts';

export const analyzeRepositoryTool = defineTool({
  name: 'analyze_repository',
  description: "Rank a repository's Python files by need of tests, running nothing.",
  input: { repo_url: REPOSITORY, ref: z.string().optional(), ...PAGING },
  annotations: { readOnlyHint: true, openWorldHint: true },
  async run(workspace, { repo_url, ref, ...paging }, job) {
    const { analyzeRepository } = await import('../../github/repository/analyze-repository.ts');
    return analysisReply(await analyzeRepository(workspace, { repoUrl: repo_url, ref }, job), paging);
  },
});
