import { Argument, InvalidArgumentError, Option } from 'commander';
import { HEALTH_KINDS, type HealthKind } from '../../history/health-kinds.ts';
import type { Paging } from '../../replies/text/page.ts';
import type { Detail } from '../../replies/failure.ts';
import type { ListRequest } from '../../runs/list-tests.ts';
import type { WatchRequest } from '../../runs/watch/watch-tests.ts';
import type { TestRequest } from '../../runs/run-tests.ts';
import type { StabilityRequest } from '../../health/check-stability.ts';
import { positiveInteger, withPaging, type Commands } from '../command.ts';

const KEYWORD = new Option('-k, --keyword <expression>', "pytest's -k");
const MARKER = new Option('-m, --marker <expression>', "pytest's -m");
const TIMEOUT = new Option(
  '--timeout <seconds>',
  'the longest that one test may take (default: 300; 0 is no limit)',
).argParser(seconds);

export const commands: Commands = (program, terminal) => {
  withPaging(program.command('list [path]'))
    .description('count or name the tests, without running them')
    .addOption(KEYWORD)
    .addOption(MARKER)
    .action((path: string | undefined, options: ListRequest & Paging) =>
      terminal.answer(async (workspace, job) => {
        const { listTests } = await import('../../runs/list-tests.ts');
        const { listingReply } = await import('../../replies/listing.ts');
        const request = { ...options, path };
        return listingReply(await listTests(workspace, request, job), request, options);
      }),
    );

  program
    .command('run [tests...]')
    .description('run tests, and record what each of them runs')
    .addOption(KEYWORD)
    .addOption(MARKER)
    .option('--last-failed', 'the tests that failed when they last ran')
    .option('--affected', 'the tests that the edits since their last run can affect')
    .option('--since <ref>', 'the tests that the changes since a git ref can affect')
    .option('--covering <element>', 'the tests that run a line, function, class or file')
    .option('-x, --fail-fast', 'stop at the first failure')
    .addOption(TIMEOUT)
    .option('-n, --workers <n>', 'how many processes run tests, or auto', workers)
    .option('--no-xdist', 'divide the tests among forks, even where pytest-xdist is installed')
    .option('--cold', 'start pytest anew, even where an engine has one ready')
    .option('--branch', 'measure branches too')
    .option('--isolated', 'also record each test in a fork of its own: slower, and makes selection exact')
    .option('--shard <i/n>', 'run one of n parts of equal duration', shard)
    .option('--shuffle <seed>', 'run in the order that this seed gives', wholeNumber)
    .option('--output', "also print the end of pytest's own output, with other plugins' reports")
    .action(
      (tests: string[], options: TestRequest & { shuffle?: number; output?: boolean; cold?: boolean }) =>
        terminal.answer(async (workspace, job) => {
          const { runTests } = await import('../../runs/run-tests.ts');
          const onOutput = options.output ? (text: string) => void process.stderr.write(text) : undefined;
          const run = await runTests(
            workspace,
            { ...options, tests, shuffleSeed: options.shuffle, borrows: !options.cold },
            { ...job, onOutput },
          );
          const { runReply } = await import('../../replies/run.ts');
          return runReply(run, { terminal: true });
        }),
    );

  withPaging(program.command('failure [test]'))
    .description('say why tests failed')
    .addOption(
      new Option('--detail <level>', 'how much to say').choices(['brief', 'stack', 'full']).default('brief'),
    )
    .action((test: string | undefined, options: Paging & { detail: Detail }) =>
      terminal.answer(async (workspace) => {
        const { getFailure } = await import('../../repair/get-failure.ts');
        const { failureReply } = await import('../../replies/failure.ts');
        return failureReply(await getFailure(workspace, { test }), options.detail, options);
      }),
    );

  program
    .command('watch [tests...]')
    .description('run the affected tests after every save')
    .addOption(KEYWORD)
    .addOption(MARKER)
    .option('--confirm', 'while idle, run the other tests too, and record tests alone')
    .option('-x, --fail-fast', 'stop each run at its first failure')
    .addOption(TIMEOUT)
    .action((tests: string[], options: WatchRequest) =>
      terminal.answer(
        async (workspace, job) => {
          const { watchTests } = await import('../../runs/watch/watch-tests.ts');
          const { watchReplies } = await import('../../replies/watch.ts');
          (await import('../../runs/pytest-roots.ts')).lendToTerminals(workspace);
          const onEvent = watchReplies((reply) => terminal.print(reply));
          await watchTests(workspace, { ...options, tests, remarks: true }, { ...job, onEvent });
          return undefined;
        },
        { watch: true },
      ),
    );

  withPaging(program.command('health'))
    .description('find slow, flaky, order-dependent and idle tests')
    .addArgument(new Argument('[kind]', 'one list in full').choices(HEALTH_KINDS))
    .option(
      '--repeat <n>',
      'run the tests in order, reversed and n times shuffled, and explain what varies',
      positiveInteger,
    )
    .option('--seed <seed>', 'the first shuffle (default: random)', wholeNumber)
    .option('--tests <ids...>', 'repeat only these')
    .action(
      (
        kind: HealthKind | undefined,
        { repeat, seed, tests, ...paging }: Partial<StabilityRequest> & Paging,
      ) =>
        terminal.answer(async (workspace, job) => {
          const { checkStability } = await import('../../health/check-stability.ts');
          const { testHealth } = await import('../../health/test-health.ts');
          const { healthReply } = await import('../../replies/health.ts');
          const asked = (repeat ?? seed ?? tests) !== undefined;
          const check = asked
            ? await checkStability(workspace, { repeat: repeat ?? 1, seed, tests }, job)
            : undefined;
          const reply = healthReply(await testHealth(workspace, { kind }, job), kind, paging);
          return { ...reply, failed: Boolean(check?.findings.length) };
        }),
    );

  program
    .command('merge <folders...>')
    .description("join other checkouts' .whotests folders, such as CI's shards, into one run")
    .action((folders: string[]) =>
      terminal.answer(async (workspace) => {
        const { mergeRuns } = await import('../../runs/merge-runs.ts');
        const { runReply } = await import('../../replies/run.ts');
        return runReply(await mergeRuns(workspace, folders), { terminal: true });
      }),
    );

  program
    .command('doctor')
    .description('say which Python and pytest were found, and what is wrong')
    .action(() =>
      terminal.answer(async (workspace, job) => {
        const { diagnose } = await import('../../runs/doctor.ts');
        const { doctorReply } = await import('../../replies/doctor.ts');
        return doctorReply(await diagnose(workspace, job));
      }),
    );
};

function wholeNumber(value: string): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It must be a whole number.');
}

function seconds(value: string): number {
  if (/^\d+(\.\d+)?$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It must be a number of seconds.');
}

function workers(value: string): number | 'auto' {
  return value === 'auto' ? value : wholeNumber(value);
}

export function shard(value: string): { index: number; count: number } {
  const [index, count, ...rest] = value.split('/').map(positiveInteger);
  if (index && count && index <= count && count <= 10_000 && rest.length === 0) return { index, count };
  throw new InvalidArgumentError('It must be i/n with i from 1 to n, such as 2/4.');
}
