import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { workflowCommands } from '../../src/github/ci/workflow-commands.ts';
import { CLI, project } from '../support/project.ts';
import { PYTHON, REPOSITORY } from '../support/python.ts';
import { lacksPosix } from '../support/skips.ts';
import { outsideCode } from './markdown.ts';
import { SHOP } from './shop.ts';

const WORKFLOW = /```yaml\n([^]*?)```/.exec(
  readFileSync(join(REPOSITORY, 'docs/ci.md'), 'utf8').replaceAll('\r', ''),
)[1];

/** The commands, but for installation, of one job in the documented workflow. */
function commandsOf(job, isPullRequest) {
  const steps = WORKFLOW.split(/^ {2}(?=\w+:$)/m)
    .find((part) => part.startsWith(`${job}:`))
    .split(/^ {6}- /m);
  return steps.flatMap((step) =>
    isPullRequest || !step.includes('if: github.base_ref')
      ? (/run: ((?:whotests|mkdir) .*)/.exec(step)?.[1] ?? [])
      : [],
  );
}

/** Runs the workflow on `origin`'s current branch. Folders stand in for the cache and the artifacts. */
function runWorkflow(origin, cache, base, shards = 2) {
  const temp = project({ 'summary.md': '' });
  const job = (name, env) => {
    const clone = project();
    clone.git('clone', '--quiet', origin.root, '.');
    if (cache) cpSync(cache, join(clone.root, '.whotests'), { recursive: true });
    const output = commandsOf(name, base !== '').map((command) => {
      const script = `whotests() { "${process.execPath}" "${CLI}" "$@"; }; ${command}`;
      const variables = {
        ...clone.env,
        ...env,
        BASE: base,
        RUNNER_TEMP: temp.root,
        GITHUB_STEP_SUMMARY: join(temp.root, 'summary.md'),
      };
      const { status, stdout, stderr } = spawnSync('bash', ['-c', script], {
        cwd: clone.root,
        env: variables,
        encoding: 'utf8',
      });
      expect(status, `${command}\n${stdout}${stderr}`).toBe(0);
      return stdout;
    });
    return { state: join(clone.root, '.whotests'), output: output.join('') };
  };
  for (let shard = 1; shard <= shards; shard++) job('test', { SHARD: `${shard}/${shards}` });
  return { ...job('review'), summary: temp.read('summary.md') };
}

function committed(repository, files, ...checkout) {
  if (checkout.length > 0) repository.git('checkout', '--quiet', ...checkout);
  repository.write(files);
  repository.git('add', '.');
  repository.git('commit', '-qm', 'Change');
}

test.skipIf(lacksPosix())(
  'the documented workflow runs affected tests in shards and reviews the change',
  () => {
    const origin = project();
    origin.git('init', '--quiet', '--initial-branch=main');
    committed(origin, {
      ...SHOP,
      'tests/test_tax.py':
        'from shop.tax import rate\n\ndef test_low():\n    assert rate(1) == 0\n\ndef test_runs():\n    rate(500)\n',
    });
    const main = runWorkflow(origin, undefined, '', 1);
    expect(main.summary).toMatch(/Tests passed\n\n\| passed .*\n.*\n\| 3 \|/);

    origin.git('checkout', '--quiet', '-b', 'topic');
    origin.replace('src/shop/tax.py', '        return 20\n', '        audit(amount)\n        return 20\n');
    committed(origin, {
      'src/shop/tax.py': `${origin.read('src/shop/tax.py')}\n\ndef audit(amount):\n    if amount > 9000:\n        return "large"\n    return "small"\n`,
    });
    const pull = runWorkflow(origin, main.state, 'origin/main');
    // Of the three tests, only test_runs comes to the new line.
    expect(pull.summary).toMatch(/Tests passed\n\n\| passed .*\n.*\n\| 1 \|/);
    expect(pull.summary).toContain('Tests run 4 of the 5 statements changed since `origin/main` (80%).');
    expect(pull.summary).toMatch(/Pseudo-tested.*\n\n- `src\/shop\/tax.py::audit`/);
    expect(pull.summary).not.toContain('changed since its tests');
    expect(pull.output.match(/^::warning.*/gm)).toEqual([
      '::warning file=src/shop/tax.py,line=12,endLine=12,title=Pseudo-tested function::Every test passes without the body of audit. Strengthen tests/test_tax.py::test_runs.',
      '::warning file=src/shop/tax.py,line=14,endLine=14,title=Changed and not tested::No test runs line 14. Extend tests/test_tax.py::test_runs.',
    ]);
    expect(existsSync(join(pull.state, 'report.html'))).toBe(true);

    // A developer's checkout at another path, with no Python to run anything.
    cpSync(pull.state, join(origin.root, '.whotests'), { recursive: true });
    origin.env.WHOTESTS_PYTHON = join(origin.root, 'none');
    expect(origin.whotests('covering', 'Cart::total').stdout).toContain('tests/test_cart.py::test_total');
    expect(
      origin
        .whotests('report', '--format', 'markdown', '--since', 'main')
        .stdout.replace('`main`', '`origin/main`'),
    ).toBe(pull.summary);

    origin.env.WHOTESTS_PYTHON = PYTHON;
    for (const [gate, percent] of [
      ['coverage', '90'],
      ['verify', '80'],
    ]) {
      expect(origin.whotests(gate, '--since', 'main', '--fail-under', percent).status, gate).toBe(1);
    }

    committed(origin, { 'README.md': 'No code changes.\n' }, '-b', 'docs', 'main');
    expect(runWorkflow(origin, main.state, 'origin/main').summary).toContain('No test needed to run');
  },
);

test('failures are annotated from the root of the repository, and their text stays text', () => {
  const repository = project({
    'app/pytest.ini': '',
    'app/test_a.py':
      'def test_a():\n    raise ValueError("50%\\n::stop-commands::x\\r##[error]y @acme <b>")\n',
    'summary.md': 'Earlier\n',
  });
  repository.git('init', '--quiet');
  const report = () => repository.whotests('-C', 'app', 'report', '--format', 'github');
  repository.whotests('-C', 'app', 'run');
  delete repository.env.GITHUB_STEP_SUMMARY;
  expect(report()).toMatchObject({ status: 2, stderr: expect.stringContaining('--format markdown') });
  repository.env.GITHUB_STEP_SUMMARY = join(repository.root, 'summary.md');
  expect(report().stdout.split(/[\r\n]/)).toEqual([
    '::error file=app/test_a.py,line=2,endLine=2,title=Test failed::test_a.py::test_a%0AValueError: 50%25%0A:\u200b:stop-commands::x%0A##\u200b[error]y @acme <b>',
    "Wrote the job's summary, and 1 of 1 annotation.",
    '',
  ]);
  expect(repository.read('summary.md')).toMatch(/^Earlier\n## WhoTests\n\n### ❌ Tests failed/);
  expect(outsideCode(repository.read('summary.md'))).not.toMatch(/@acme|<b>/);

  repository.write({ 'app/test_a.py': 'def test_a():\n    pass\n' });
  expect(repository.whotests('-C', 'app', 'report', '--format', 'markdown').stdout).toContain(
    'No run of this code is on record.',
  );
});

test("a file's name cannot add a property, and no more are printed than GitHub shows", () => {
  const warning = { level: 'warning', path: 'a,title=x::b\n.py', line: 1, title: 'T', message: 'M' };
  const commands = workflowCommands([...Array(12).fill(warning), { ...warning, level: 'error' }]);
  expect(commands[0]).toBe('::warning file=a%2Ctitle=x%3A%3Ab%0A.py,line=1,endLine=1,title=T::M');
  expect(commands.map((command) => command.split(' ')[0])).toEqual([
    ...Array(10).fill('::warning'),
    '::error',
  ]);
});
