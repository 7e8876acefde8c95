import { spawn } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { schema } from 'mutation-testing-report-schema';
import { expect, test, vi } from 'vitest';
import { connect } from '../support/mcp.ts';
import { CLI } from '../support/project.ts';
import { tokens } from '../support/tokens.ts';
import { lacksPosix } from '../support/skips.ts';
import { opened, SHOP } from './support.ts';

test("the command gates, and exports a report that fits Stryker's schema", () => {
  const { p } = opened(SHOP);
  const low = p.whotests('verify', 'shop.py', '--fail-under', '50', '--export', 'out/mutation.json');
  expect([low.status, low.stdout]).toEqual([1, expect.stringContaining('Below the required 50%')]);
  expect(p.whotests('verify', 'double', 'is_adult', '--fail-under', '50').status).toBe(0);

  const report = JSON.parse(p.read('out/mutation.json'));
  const validate = addFormats(new Ajv()).compile(schema);
  expect(validate(report) || validate.errors).toBe(true);
  expect(report.files['shop.py'].mutants.find(({ replacement }) => replacement === 'age > 18')).toMatchObject(
    {
      status: 'Survived',
      location: { start: { line: 8, column: 12 }, end: { line: 8, column: 21 } },
      coveredBy: ['test_shop.py::test_adult'],
    },
  );
});

test.each([
  [['nothing_like_it'], /unknown-element/],
  [['--shard', '3/2'], /i\/n/],
  [['--budget', 'soon'], /seconds/],
  [['--since', 'nowhere'], /git|nowhere/],
  [['--tests', 'test_shop.py::test_bad'], /no-passing-test/],
  [['broken.py'], /broken.py:1/],
])('verify %j says what is wrong', (args, message) => {
  const { p } = opened({
    ...SHOP,
    'broken.py': 'def f(:\n',
    'test_shop.py': 'def test_bad():\n    assert 0\n',
  });
  expect(p.whotests('verify', ...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

test('--since verifies the functions that changed', () => {
  const { p } = opened(SHOP);
  p.git('init', '-q');
  p.git('add', '.');
  p.git('commit', '-qm', 'first');
  p.replace('shop.py', 'x * 2', 'x + x');
  p.replace('shop.py', 'age >= 18', 'age >= 18  # A comment.');
  p.write({ 'new.py': 'def fresh():\n    return 1\n' });
  const { functions } = JSON.parse(p.whotests('--json', 'verify', '--since', 'HEAD').stdout);
  expect(functions.map(({ name, verdict }) => `${name} ${verdict}`)).toEqual([
    'fresh untested',
    'double checked',
  ]);
});

test('over MCP a reply is short, and a warm worker never runs old code', async () => {
  const names = Array.from({ length: 30 }, (_, i) => `apply_seasonal_discount_${i}`);
  const { p } = opened({
    'prices.py': names.map((name) => `def ${name}(amount):\n    return amount - 5\n`).join('\n'),
    'test_prices.py': `import prices\n${names.map((name) => `def test_${name}():\n    prices.${name}(9)\n`).join('')}`,
  });
  const client = await connect(p);
  const all = await client.call('verify_tests');
  expect(all.text).toMatch(/^30 functions, quick depth: 30 pseudo-tested\n[^]*more: cursor=/);
  expect(tokens(all)).toBeLessThanOrEqual(300);
  p.replace('test_prices.py', `    prices.${names[0]}(9)`, `    assert prices.${names[0]}(9) == 4`);
  expect((await client.call('verify_tests', { element: names[0] })).text).toMatch(
    /: checked at full depth; 5 of 5/,
  );
});

test.skipIf(lacksPosix())('kill -9 leaves the files alone, the results so far, and no process', async () => {
  const { p } = opened({
    'm.py': 'def first():\n    return 1\n\ndef second():\n    return 2\n',
    'pyproject.toml': '[tool.whotests]\nsandbox-allow = ["draft", "pid"]\n',
    'test_m.py': `
      import os, time, m
      def test_first():
          assert m.first() == 1
      def test_second():
          if m.second() != 2 and not os.path.exists("pid"):
              open("draft", "w").write(str(os.getpid()))
              os.rename("draft", "pid")
              time.sleep(600)
    `,
  });
  const source = p.read('m.py');
  const command = spawn(process.execPath, [CLI, 'verify', '--jobs', '1'], {
    cwd: p.root,
    env: p.env,
    stdio: 'ignore',
  });
  const folder = join(p.root, '.whotests/verdicts');
  await vi.waitUntil(
    () => existsSync(join(p.root, 'pid')) && existsSync(folder) && readdirSync(folder).length > 0,
    100_000,
  );
  command.kill('SIGKILL');
  await vi.waitFor(() => expect(() => process.kill(Number(p.read('pid')), 0)).toThrow(), 30_000);
  expect(p.read('m.py')).toBe(source);
  const { tried, counts } = JSON.parse(p.whotests('--json', 'verify').stdout);
  expect(counts.assertion + counts.survived).toBe(3);
  expect(tried).toBeLessThan(3);
});

test('a test file that cannot be collected is named, and a failing test does not make a repeat run anything', () => {
  const { p } = opened({
    ...SHOP,
    'test_gone.py': 'import nothing_like_it\n',
    'test_bad.py': 'def test_bad():\n    open(".hidden/ran", "a").write(".")\n    assert 0\n',
    '.hidden/ran': '',
  });
  const first = p.whotests('verify').stdout;
  expect(first).toMatch(/1 pseudo-tested[^]*test_gone.py cannot be collected/);
  expect(p.whotests('verify').stdout).toBe(first);
  expect(p.read('.hidden/ran')).toBe('.');
});
