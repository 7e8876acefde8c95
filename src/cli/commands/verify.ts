import { resolve } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import type { Paging } from '../../replies/text/page.ts';
import type { VerifyRequest } from '../../verify/verify-tests.ts';
import { percentage, positiveInteger, withPaging, type Commands } from '../command.ts';
import { shard } from './runs.ts';

interface Options extends VerifyRequest, Paging {
  readonly failUnder?: number;
  readonly export?: string;
}

export const commands: Commands = (program, terminal) => {
  withPaging(program.command('verify'))
    .description('would the tests notice if this code broke?')
    .argument('[elements...]', 'functions, classes, files or folders (default: the project), or tests')
    .option('--tests <tests...>', 'say what these tests catch; no other test runs')
    .option('--since <ref>', 'only the functions that changed since a git ref')
    .addOption(
      new Option('--depth <depth>', 'default: quick for a folder or the project, else full').choices([
        'quick',
        'full',
      ]),
    )
    .addOption(
      new Option(
        '--budget, --budget-seconds <seconds>',
        'stop after this long, and say what is left',
      ).argParser(seconds),
    )
    .option('--fail-under <percent>', 'exit with 1 when fewer of the mutants are caught', percentage)
    .option('--shard <i/n>', 'verify one of n parts of the functions', shard)
    .option('-j, --jobs <n>', 'how many mutants run at once (default: one for each core)', positiveInteger)
    .option('--force', 'try mutants again even where their results still hold')
    .option('--no-assertions', 'do not look for assertions that catch the survivors')
    .option('--export <file>', "write the mutants in Stryker's report format")
    .action((elements: string[], options: Options) =>
      terminal.answer(async (workspace, job) => {
        const { verifyTests } = await import('../../verify/verify-tests.ts');
        const { verifyReply } = await import('../../replies/verify.ts');
        const { checkTarget, writeAtomically } = await import('../../export/write.ts');
        const target = options.export && resolve(workspace.root, options.export);
        if (target) checkTarget(target, options.export, false);
        const verification = await verifyTests(workspace, { ...options, elements }, job);
        if (target) {
          const { mutationReport } = await import('../../verdicts/mutation-report.ts');
          await writeAtomically(target, [await mutationReport(workspace, verification.functions)]);
        }
        return verifyReply(verification, options, options.failUnder);
      }),
    );
};

function seconds(value: string): number {
  if (Number(value) > 0) return Number(value);
  throw new InvalidArgumentError('It must be a number of seconds above 0.');
}
