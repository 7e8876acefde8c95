import { z } from 'zod';
import { analyzeCode } from '../../analyze/analyze-code.ts';
import { WhoTestsError } from '../../errors.ts';
import { generateTests, writeTests } from '../../generate/generate-tests.ts';
import { fixCode, fixSnippets } from '../../repair/fix-code.ts';
import { analysisReply } from '../../replies/analyze.ts';
import { fixReply } from '../../replies/fix.ts';
import { generatedReply } from '../../replies/generate.ts';
import { verifyReply } from '../../replies/verify.ts';
import { verifyTests } from '../../verify/verify-tests.ts';
import {
  defineTool,
  FLAG,
  PAGING,
  READ_ONLY,
  RUNS_PROJECT_CODE,
  SINCE,
  TESTS,
  TEXT,
  USE_AI,
} from '../tool.ts';

/** Clients give up after 60 seconds. */
const VERIFY_BUDGET_SECONDS = 45;
const FIX_BUDGET_SECONDS = 50;

export const CODE_TOOLS = [
  defineTool({
    name: 'verify_tests',
    description:
      'Would the tests notice if this code broke? Runs in-memory mutants of an element, a git change, what given tests run, or the project.',
    input: {
      element: TEXT.describe('as for tests_covering'),
      tests: TESTS,
      since: SINCE,
      depth: z.enum(['quick', 'full']).optional().describe('quick only replaces whole bodies'),
      budget_seconds: z.number().positive().optional(),
      jobs: z.number().int().min(1).max(256).optional().describe('mutants at once'),
      ...PAGING,
    },
    annotations: RUNS_PROJECT_CODE,
    async run(workspace, { budget_seconds = VERIFY_BUDGET_SECONDS, limit, cursor, ...request }, job) {
      const verification = await verifyTests(workspace, { ...request, budgetSeconds: budget_seconds }, job);
      return verifyReply(verification, { limit, cursor });
    },
  }),

  defineTool({
    name: 'analyze_code',
    description:
      'Syntax errors, signatures, complexity, type coverage and warnings of a file or code; what most needs a test first.',
    input: { file_path: TEXT, code: TEXT, ...PAGING },
    annotations: READ_ONLY,
    async run(workspace, { file_path: filePath, code, ...paging }, job) {
      return analysisReply(await analyzeCode(workspace, { filePath, code }, job), paging);
    },
  }),

  defineTool({
    name: 'generate_tests',
    description:
      'Finds and runs pytest tests that add lines or kill mutants, for a file, file::function or code. ' +
      'Gives test_code, suspected bugs and gaps left. write saves a new file.',
    input: {
      file_path: TEXT,
      code: TEXT,
      include_edge_cases: FLAG,
      use_ai: USE_AI,
      write: FLAG,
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
      return generatedReply(
        generated,
        args.write && generated.testCode ? writeTests(workspace, generated) : undefined,
      );
    },
  }),

  defineTool({
    name: 'fix_code',
    description:
      'Find a small patch that makes failing tests pass, else the suspect lines. Give tests, or source_code and test_code. Edits nothing.',
    input: {
      tests: TESTS,
      source_code: TEXT,
      test_code: TEXT,
      verify: FLAG.describe('false skips checking the patch against other tests'),
      use_ai: USE_AI,
      budget_seconds: z.number().positive().optional(),
    },
    annotations: RUNS_PROJECT_CODE,
    async run(workspace, args, job) {
      const { tests, source_code: sourceCode, test_code: testCode, verify, use_ai: useAi } = args;
      const options = { verify, useAi, budgetSeconds: args.budget_seconds ?? FIX_BUDGET_SECONDS };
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
  }),
];
