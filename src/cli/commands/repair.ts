import { positiveInteger, type Commands } from '../command.ts';

interface Options {
  readonly verify: boolean;
  readonly ai?: boolean;
  readonly budget?: number;
  readonly write?: boolean;
}

export const commands: Commands = (program, terminal) => {
  program
    .command('fix')
    .description('find a small patch that makes failing tests pass, or the suspect lines')
    .argument('[tests...]', 'node ids or their prefixes (default: every failing test)')
    .option('--write', 'apply the patch, if it is verified')
    .option('--no-verify', 'run no tests but the failing ones')
    .option('--ai', 'ask a model when no small repair works')
    .option(
      '--budget <seconds>',
      'the longest to take in all (default: no limit, but 30 for the search)',
      positiveInteger,
    )
    .action((tests: string[], { verify, ai, budget, write }: Options) =>
      terminal.answer(async (workspace, job) => {
        const { fixCode } = await import('../../repair/fix-code.ts');
        const { fixReply } = await import('../../replies/fix.ts');
        const fix = await fixCode(workspace, { tests, verify, useAi: ai, budgetSeconds: budget }, job);
        if (!write || fix.files.length === 0) return fixReply(fix);
        job.signal?.throwIfAborted();
        const isVerified = fix.status === 'verified';
        if (isVerified) (await import('../../repair/apply-fix.ts')).applyFix(workspace, fix);
        const note = isVerified
          ? `Wrote ${fix.files.map(({ path }) => path).join(', ')}.`
          : 'Nothing was written: the patch is not verified.';
        return fixReply({ ...fix, notes: [...fix.notes, note] });
      }),
    );
};
