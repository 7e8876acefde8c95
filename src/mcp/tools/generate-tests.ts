import { z } from 'zod';
import { WhoTestsError } from '../../errors.ts';
import { generatedReplyWithCode } from '../../replies/generate.ts';
import { generateTests, writeTests } from '../../generate/generate-tests.ts';
import { defineTool, RUNS_PROJECT_CODE, USE_AI } from '../tool.ts';

const flag = z.boolean().optional();

export const generateTestsTool = defineTool({
  name: 'generate_tests',
  description:
    'Finds and runs pytest tests that add lines or kill mutants, for a file, file::function or code. ' +
    'Gives test_code, suspected bugs and gaps left. write saves a new file.',
  input: {
    file_path: z.string().optional(),
    code: z.string().optional(),
    include_edge_cases: flag,
    use_ai: USE_AI,
    write: flag,
    budget_seconds: z.number().min(1).max(3600).optional(),
  },
  annotations: RUNS_PROJECT_CODE,
  async run(workspace, args, job) {
    if (args.write && args.code) {
      throw new WhoTestsError(
        'bad-arguments',
        'Tests for code that was passed as text have no place in the project.',
        'Leave out write and save test_code yourself, or pass file_path.',
      );
    }
    const generated = await generateTests(
      workspace,
      {
        filePath: args.file_path,
        code: args.code,
        includeEdgeCases: args.include_edge_cases,
        useAi: args.use_ai,
        budgetSeconds: args.budget_seconds,
      },
      job,
    );
    return generatedReplyWithCode(
      generated,
      args.write && generated.testCode ? writeTests(workspace, generated) : undefined,
    );
  },
});
