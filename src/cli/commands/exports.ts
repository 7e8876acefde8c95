import { FORMAT_NAMES } from '../../export/formats.ts';
import type { Commands } from '../command.ts';

export const commands: Commands = (program, terminal) => {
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
