import type { Commands } from '../command.ts';

export const commands: Commands = (program, terminal) => {
  program
    .command('mcp')
    .description('serve the workspace to an MCP client over stdio')
    .action(() =>
      terminal.answer(
        async (workspace, job) => {
          const { serveStdio } = await import('../../mcp/stdio.ts');
          (await import('../../runs/pytest-roots.ts')).lendToTerminals(workspace);
          await serveStdio(workspace, job.signal);
          return undefined;
        },
        { watch: true },
      ),
    );
};
