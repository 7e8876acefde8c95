import { z } from 'zod';
import { analysisReply } from '../../replies/analyze.ts';
import { analyzeCode } from '../../analyze/analyze-code.ts';
import { defineTool, PAGING, READ_ONLY } from '../tool.ts';

export const analyzeCodeTool = defineTool({
  name: 'analyze_code',
  description:
    'Syntax errors, signatures, complexity, type coverage and warnings of a file or code; what most needs a test first.',
  input: { file_path: z.string().optional(), code: z.string().optional(), ...PAGING },
  annotations: READ_ONLY,
  async run(workspace, { file_path: filePath, code, ...paging }, job) {
    return analysisReply(await analyzeCode(workspace, { filePath, code }, job), paging);
  },
});
