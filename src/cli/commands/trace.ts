import type { Paging } from '../../replies/text/page.ts';
import { withPaging, type Commands } from '../command.ts';

interface Options extends Paging {
  readonly at?: string;
  readonly expression?: string;
  readonly compare?: boolean;
}

export const commands: Commands = (program, terminal) => {
  withPaging(program.command('trace'))
    .description('rerun a test and show its calls and values')
    .argument('[test]', 'default: the tests that run --at, failing first')
    .option('--at <element>', 'show the values at a line or in a function')
    .option('--expression <python>', 'show its value each time --at is reached')
    .option('--compare', 'name the edit that broke it, and what differs from when it passed')
    .action((test: string | undefined, { at, ...options }: Options) =>
      terminal.answer(async (workspace, job) => {
        const { traceTest } = await import('../../trace/trace-test.ts');
        const { traceReply } = await import('../../replies/trace.ts');
        return traceReply(await traceTest(workspace, { ...options, test, element: at }, job), options);
      }),
    );
};
