import type { Paging } from '../../replies/text/page.ts';
import { withPaging, type Commands } from '../command.ts';

export const commands: Commands = (program, terminal) => {
  withPaging(program.command('affected'))
    .description('the tests that changes since the last run can affect, and why')
    .argument('[files...]', 'count only these; one that has not changed counts as wholly changed')
    .option('--since <ref>', 'count changes from a git ref too')
    .action((files: string[], { since, ...paging }: Paging & { since?: string }) =>
      terminal.answer(async (workspace) => {
        const { findAffected } = await import('../../queries/affected.ts');
        const { affectedReply } = await import('../../replies/affected.ts');
        return affectedReply(await findAffected(workspace, { since, files }), paging);
      }),
    );
};
