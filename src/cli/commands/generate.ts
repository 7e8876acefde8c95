import { text } from 'node:stream/consumers';
import type { Paging } from '../../replies/text/page.ts';
import type { SourceRequest } from '../../queries/given-source.ts';
import { positiveInteger, withPaging, type Commands } from '../command.ts';

interface GenerateOptions {
  readonly write?: string | true;
  readonly edgeCases: boolean;
  readonly ai?: boolean;
  readonly budget?: number;
  readonly seed?: number;
}

const sourceOf = async (element: string): Promise<SourceRequest> =>
  element === '-' ? { code: await text(process.stdin) } : { filePath: element };

export const commands: Commands = (program, terminal) => {
  withPaging(program.command('analyze <element>'))
    .description('signatures, complexity, annotations and warnings of a file (- reads stdin)')
    .action((element: string, paging: Paging) =>
      terminal.answer(async (workspace, job) => {
        const { analyzeCode } = await import('../../analyze/analyze-code.ts');
        const { analysisReply } = await import('../../replies/analyze.ts');
        return analysisReply(await analyzeCode(workspace, await sourceOf(element), job), paging);
      }),
    );

  program
    .command('generate <element>')
    .description('find tests for a file, class or function that add to the existing ones (- reads stdin)')
    .option('--write [path]', 'save them as a new file, by default beside the other tests')
    .option('--no-edge-cases', 'leave out boundaries, empty values and inputs that raise')
    .option('--ai', 'also ask a model, which is sent the code')
    .option('--no-ai', 'do not, even if WHOTESTS_USE_AI is set')
    .option(
      '--budget <seconds>',
      'about the longest to take (default: 30, or 45 with a model)',
      positiveInteger,
    )
    .option('--seed <n>', 'search another way', positiveInteger)
    .action((element: string, { write, edgeCases, ai, budget, seed }: GenerateOptions) =>
      terminal.answer(async (workspace, job) => {
        const { freePath, generateTests, writeTests } = await import('../../generate/generate-tests.ts');
        const { generatedReply } = await import('../../replies/generate.ts');
        const path = write === true ? undefined : write;
        if (path !== undefined || (write && element === '-')) freePath(workspace, path);
        const options = { includeEdgeCases: edgeCases, useAi: ai, budgetSeconds: budget, seed };
        const generated = await generateTests(workspace, { ...(await sourceOf(element)), ...options }, job);
        const { testCode } = generated;
        if (write || !testCode)
          return generatedReply(generated, testCode ? writeTests(workspace, generated, path) : undefined);
        // With the evidence as comments, the whole output is a test file.
        const reply = generatedReply(generated);
        return { ...reply, text: `${testCode}\n\n${reply.text.replace(/^/gm, '# ')}` };
      }),
    );
};
