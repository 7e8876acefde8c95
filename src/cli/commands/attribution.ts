import type { Paging } from '../../replies/text/page.ts';
import { percentage, withPaging, type Commands } from '../command.ts';

export const commands: Commands = (program, terminal) => {
  withPaging(program.command('covering'))
    .description('the tests that run some code, the most specific first')
    .argument(
      '<element>',
      'pkg/mod.py::Class::method, pkg/mod.py:15-30, page.html:3, "POST /orders/{id}", a file, a folder or a unique name',
    )
    .action((element: string, paging: Paging) =>
      terminal.answer(async (workspace, job) => {
        const { testsCovering } = await import('../../queries/covering.ts');
        const { coveringReply } = await import('../../replies/covering.ts');
        return coveringReply(await testsCovering(workspace, element, job), paging);
      }),
    );

  withPaging(program.command('covered-by'))
    .description('the functions, templates and routes that a test runs')
    .argument('<test>', 'a pytest node id, or a prefix of one')
    .action((test: string, paging: Paging) =>
      terminal.answer(async (workspace, job) => {
        const { codeCoveredBy } = await import('../../queries/covered-by.ts');
        const { coveredByReply } = await import('../../replies/covered-by.ts');
        return coveredByReply(await codeCoveredBy(workspace, test, job), paging);
      }),
    );

  withPaging(program.command('coverage'))
    .description('the percentage, and the largest gaps')
    .argument('[path]', 'a folder, file, class or function; `routes:` lists the routes that no test requests')
    .option('--since <ref>', 'only the lines that changed since a git ref')
    .option('--fail-under <percent>', 'exit with 1 below this percentage', percentage)
    .action(
      (
        path: string | undefined,
        { failUnder, since, ...paging }: Paging & { failUnder?: number; since?: string },
      ) =>
        terminal.answer(async (workspace, job) => {
          if (since !== undefined) {
            const { changeCoverage } = await import('../../queries/change-coverage.ts');
            const { changeCoverageReply } = await import('../../replies/change-coverage.ts');
            return changeCoverageReply(
              await changeCoverage(workspace, { since, path }, job),
              paging,
              failUnder,
            );
          }
          const { coverageOf } = await import('../../queries/coverage.ts');
          const { coverageReply } = await import('../../replies/coverage.ts');
          return coverageReply(await coverageOf(workspace, path, job), paging, failUnder);
        }),
    );
};
