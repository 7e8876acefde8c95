import { FORMAT_NAMES } from '../../export/formats.ts';
import type { Paging } from '../../replies/text/page.ts';
import { withPaging, type Commands } from '../command.ts';

export const commands: Commands = (program, terminal) => {
  withPaging(program.command('affected'))
    .description('the tests that changes since the last run can affect, and why')
    .argument('[files...]', 'count only these; one that has not changed counts as wholly changed')
    .option('--since <ref>', 'count changes from a git ref too')
    .action((files: string[], { since, ...paging }: Paging & { since?: string }) =>
      terminal.answer(async (workspace, job) => {
        const { findAffected } = await import('../../queries/affected.ts');
        const { affectedReply } = await import('../../replies/affected.ts');
        return affectedReply(await findAffected(workspace, { since, files }, job), paging);
      }),
    );

  program
    .command('export')
    .description('write the latest results or the coverage for another tool')
    .argument('<format>', FORMAT_NAMES.join(', '))
    .argument('[path]', 'a file or folder, relative to the workspace (default: .whotests/exports/)')
    .option('--force', 'replace a file that is not an earlier export')
    .action((format: string, path: string | undefined, { force }: { force?: boolean }) =>
      terminal.answer(async (workspace, job) => {
        const { exportResults } = await import('../../export/export-results.ts');
        const { exportReply } = await import('../../replies/export.ts');
        return exportReply(await exportResults(workspace, { format, path, force, anywhere: true }, job));
      }),
    );
};
