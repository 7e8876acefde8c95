import { expect, test } from 'vitest';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';
import { SHOP, TAX_TESTS, whotests } from './shop.ts';
import { standIn, TOKENS } from './stand-in/server.ts';

test('an MCP client goes from a URL to a commented pull request whose tests pass in a fresh clone', async () => {
  const hub = await standIn({ user: 'visitor' });
  const shop = hub.add('acme/shop', SHOP);
  const client = await connect(project());
  const call = async (name, args) => {
    const result = await client.call(name, args);
    expect(result.isError, result.text).toBeFalsy();
    expect(JSON.stringify(result)).not.toContain(TOKENS.visitor);
    return result;
  };
  const repo_url = shop.url;

  const analysis = await call('analyze_repository', { repo_url });
  const [, file_path] = /^(\S+\.py):/m.exec(analysis.text);
  const { text: code } = await call('get_repo_file', { repo_url, file_path });
  const { test_code } = (await call('generate_tests', { code })).structuredContent;
  const { text: test_results } = await call('run_tests', { source_code: code, test_code });
  const opened = await call('create_test_pr', { repo_url, test_code, target_file: file_path });
  const pr_number = Number(/#(\d+)/.exec(opened.text)[1]);
  const commented = await call('comment_test_results', { repo_url, pr_number, test_results });

  const [pull] = shop.pulls;
  expect(file_path).toBe('src/shop/tax.py');
  expect(opened.text).toContain(pull.url);
  expect(commented.text).toContain(pull.comments[0].url);
  expect(pull.body).toMatch(/Generated and checked by WhoTests, against `src\/shop\/tax.py` as it is/);
  expect(pull.body).toMatch(/Run with pytest, against `src\/shop\/tax.py` as it is/);
  expect(pull.comments[0].body).toContain('Tests passed');

  const clone = project();
  clone.git('clone', '--quiet', '--branch', pull.branch, pull.from.directory, '.');
  const run = clone.python(
    '-m',
    'pytest',
    '-q',
    'tests/test_tax.py',
    '--cov=shop.tax',
    '--cov-fail-under=100',
  );
  expect(run.status, run.stdout).toBe(0);
  expect(run.stdout).toContain(/\d+ passed/.exec(test_results)[0]);
});

test('tools that write say so', async () => {
  const { tools } = await (await connect(project())).listTools();
  const hints = (name) => tools.find((tool) => tool.name === name).annotations;
  for (const name of ['analyze_repository', 'get_repo_file']) expect(hints(name).readOnlyHint).toBe(true);
  for (const name of ['create_test_pr', 'comment_test_results']) expect(hints(name).readOnlyHint).toBeFalsy();
});

test('the command line does the same', async () => {
  const shop = (await standIn()).add('acme/shop', SHOP);
  const here = project({ 'new.py': TAX_TESTS });
  const repo = (...args) => whotests(here, ['repo', ...args]);
  expect(JSON.parse((await repo('analyze', 'acme/shop', '--json', '--limit', '1')).stdout)).toMatchObject({
    files: [{ path: 'src/shop/tax.py', untested: ['rate'] }],
    nextCursor: '1',
  });
  expect((await repo('file', `${shop.url}/blob/main/README.md`)).stdout).toBe('# Shop\n');
  expect((await repo('pr', 'acme/shop', 'src/shop/tax.py', 'new.py')).stdout).toContain(`${shop.url}/pull/1`);
  expect(await repo('pr', 'acme/shop', 'src/shop/tax.py', 'none.py')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('none.py is not a file'),
  });
  expect(await repo('comment', 'acme/shop', '1')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('No tests have been run'),
  });
});
