import { appendFileSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Option, type Command } from 'commander';
import { systemCode, WhoTestsError } from '../../errors.ts';
import type { Paging } from '../../replies/text/page.ts';
import { positiveInteger, withPaging, type Commands, type Terminal } from '../command.ts';

const REPOSITORY = 'owner/name, a URL, or a folder';

export const commands: Commands = (program, terminal) => {
  const repo = program.command('repo').description('analyse a GitHub repository, and propose tests to it');
  addReading(repo, terminal);
  addWriting(repo, terminal);
  addReport(program, terminal);
};

interface ReportOptions {
  readonly format: 'html' | 'markdown' | 'github';
  readonly since?: string;
  readonly title?: string;
}

function addReport(program: Command, terminal: Terminal): void {
  const formats =
    'a page; a summary on standard output; or the summary and annotations of a GitHub Actions job';
  program
    .command('report')
    .description('what is known, as one HTML file or as a summary for CI; runs no test')
    .argument('[path]', 'the HTML file to write (default: .whotests/report.html)')
    .addOption(
      new Option('--format <format>', formats).choices(['html', 'markdown', 'github']).default('html'),
    )
    .option('--title <title>', "the page's title (default: the folder's name)")
    .option('--since <ref>', 'summarise the changes since a git ref')
    .action((path: string | undefined, { format, since, title }: ReportOptions, command: Command) => {
      if (format === 'html' && since !== undefined)
        command.error('error: --since needs --format markdown or github');
      if (format !== 'html' && (path ?? title) !== undefined)
        command.error('error: a path and --title are for --format html');
      return terminal.answer(async (workspace, job) => {
        const { actionsReply, reportReply } = await import('../../replies/report.ts');
        if (format === 'html') {
          const { writeReport } = await import('../../report/write-report.ts');
          return reportReply(await writeReport(workspace, { path, title }, job));
        }
        const { ciSummary } = await import('../../github/ci/summary.ts');
        const summary = await ciSummary(workspace, { since }, job);
        if (format === 'markdown') return { text: summary.markdown, data: summary };
        appendFileSync(stepSummaryFile(), `${summary.markdown}\n`);
        return actionsReply(summary);
      });
    });
}

function stepSummaryFile(): string {
  const path = process.env.GITHUB_STEP_SUMMARY;
  if (path) return path;
  throw new WhoTestsError(
    'not-in-actions',
    'GITHUB_STEP_SUMMARY is not set, so this is no GitHub Actions job.',
    'Use --format markdown.',
  );
}

function addReading(repo: Command, terminal: Terminal): void {
  withPaging(repo.command('analyze'))
    .description('Python files by how much they need tests; runs none of them')
    .argument('<repository>', REPOSITORY)
    .option('--ref <ref>', 'a branch, tag or commit')
    .action((repoUrl: string, { ref, ...paging }: Paging & { ref?: string }) =>
      terminal.answer(async (workspace, job) => {
        const { analyzeRepository } = await import('../../github/repository/analyze-repository.ts');
        const { analysisReply } = await import('../../replies/repository.ts');
        return analysisReply(await analyzeRepository(workspace, { repoUrl, ref }, job), paging);
      }),
    );

  withPaging(repo.command('file'))
    .description('a file, some of its lines, or one function')
    .argument('<repository>', REPOSITORY)
    .argument('[path]', 'pkg/mod.py, pkg/mod.py:10-30 or pkg/mod.py::Class::method', '')
    .option('--ref <ref>', 'a branch, tag or commit')
    .action((repoUrl: string, filePath: string, { ref, ...paging }: Paging & { ref?: string }) =>
      terminal.answer(async (workspace, job) => {
        const { getRepoFile } = await import('../../github/repository/get-repo-file.ts');
        const { fileReply } = await import('../../replies/repository.ts');
        return fileReply(await getRepoFile(workspace, { repoUrl, filePath, ref }, job), paging, {
          terminal: true,
        });
      }),
    );
}

function addWriting(repo: Command, terminal: Terminal): void {
  repo
    .command('pr')
    .description('open a pull request that adds a test file')
    .argument('<repository>', REPOSITORY)
    .argument('<target>', 'the source file that the tests are for')
    .argument('<tests>', 'the file that holds the tests, or - for standard input')
    .option('--dry-run', 'say what would be done, and change nothing')
    .action((repoUrl: string, targetFile: string, tests: string, { dryRun }: { dryRun?: boolean }) =>
      terminal.answer(async (workspace, job) => {
        const { createTestPr } = await import('../../github/pull-request/create-test-pr.ts');
        const { testPrReply } = await import('../../replies/pull-request.ts');
        const testCode = await readInput(workspace.root, tests);
        return testPrReply(await createTestPr(workspace, { repoUrl, targetFile, testCode, dryRun }, job));
      }),
    );

  repo
    .command('comment')
    .description("put a run's results in one comment on a pull request")
    .argument('<repository>', REPOSITORY)
    .argument('<number>', "the pull request's number", positiveInteger)
    .argument(
      '[run]',
      'a run id, or - to read the output of `whotests run` from standard input (default: the last run)',
    )
    .action((repoUrl: string, prNumber: number, run: string | undefined) =>
      terminal.answer(async (workspace, job) => {
        const { commentTestResults } = await import('../../github/comments/comment-test-results.ts');
        const { commentReply } = await import('../../replies/pull-request.ts');
        const testResults = run === '-' ? await readInput(workspace.root, run) : run;
        return commentReply(await commentTestResults(workspace, { repoUrl, prNumber, testResults }, job));
      }),
    );
}

async function readInput(root: string, name: string): Promise<string> {
  const { decodeFile } = await import('../../github/decode-file.ts');
  try {
    return decodeFile(name, name === '-' ? await buffer(process.stdin) : readFileSync(resolve(root, name)));
  } catch (error) {
    if (systemCode(error) !== 'ENOENT' && systemCode(error) !== 'EISDIR') throw error;
    throw new WhoTestsError(
      'no-file',
      `${name} is not a file.`,
      'Pass a path from the workspace, or - for standard input.',
    );
  }
}
