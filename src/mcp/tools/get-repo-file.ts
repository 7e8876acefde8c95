import { z } from 'zod';
import { fileReply } from '../../replies/repository.ts';
import { defineTool, PAGING, REPOSITORY } from '../tool.ts';

export const getRepoFileTool = defineTool({
  name: 'get_repo_file',
  description: 'Read from a repository. file_path: a.py, a.py:10-30 or a.py::func.',
  input: { repo_url: REPOSITORY, file_path: z.string(), ref: z.string().optional(), ...PAGING },
  annotations: { readOnlyHint: true, openWorldHint: true },
  async run(workspace, { repo_url, file_path, ref, ...paging }, job) {
    const { getRepoFile } = await import('../../github/repository/analyze-repository.ts');
    return fileReply(
      await getRepoFile(workspace, { repoUrl: repo_url, filePath: file_path, ref }, job),
      paging,
    );
  },
});
