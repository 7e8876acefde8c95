import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { statusOf } from '../../src/history/run.ts';
import { latestResults } from '../../src/workspace/results.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

const SHOP = {
  'shop.py': `
    def total(prices):
        return sum(prices) + 1

    def price(table, name):
        return table[name]

    def unused():
        return 0
  `,
  'tests/test_shop.py': `
    import pytest
    from shop import price, total

    @pytest.mark.parametrize('n', [1, 2, 3])
    def test_total(n):
        assert total([n, 10]) == n + 10

    def test_price():
        print('looking')
        assert price({'tea': 2}, 'milk') == 2

    class TestOther:
        def test_fine(self):
            assert price({'tea': 2}, 'tea') == 2
  `,
};

/** A test that tells its process id, and waits for a file. */
const GATED = `
  import os, pathlib, time

  def test_first():
      pass

  def test_waits():
      pathlib.Path('pid.tmp').write_text(str(os.getpid()))
      os.replace('pid.tmp', 'pid')
      while not os.path.exists('go'):
          time.sleep(0.02)
`;
const LONG = { timeout: 60_000, interval: 30 };

function open({ root }, options = {}) {
  const workspace = Workspace.open(root, { settings: { python: PYTHON }, ...options });
  onTestFinished(() => workspace.close());
  return workspace;
}

const ids = ({ results }) => results.map(({ id }) => id.split('::').at(-1));

test('a run gives counts, then each cause with its place and values; details come on request', () => {
  const p = project(SHOP);
  const { stdout, status } = p.whotests('run');
  expect(stdout.replace(/in \S+s;/, 'in T;').replace(/run \w{6}/, 'run ID')).toBe(
    [
      '4 failed, 1 passed in T; coverage 83%; run ID',
      'tests/test_shop.py::test_total[1] (+2 of its cases)',
      ' line 6: assert total([n, 10]) == n + 10',
      ' assert 12 == (1 + 10)',
      ' where 12 = total([1, 10])',
      'tests/test_shop.py::test_price',
      ' shop.py:5: return table[name]',
      " KeyError: 'milk'",
      " table={'tea': 2}, name='milk'\n",
    ].join('\n'),
  );
  expect(status).toBe(1);
  expect(p.whotests('failure', 'test_total').stdout).toContain('Suspects: shop.py:2');
  const full = p.whotests('failure', 'test_price', '--detail', 'full').stdout;
  expect(full).toContain("tests/test_shop.py:10 in test_price: assert price({'tea': 2}, 'milk') == 2");
  expect(full).toContain('Captured stdout:\nlooking');
  const paged = p.whotests(
    'failure',
    'test_price',
    '--detail',
    'full',
    '--limit',
    '1',
    '--cursor',
    '1',
  ).stdout;
  expect(paged).toMatch(/^KeyError: 'milk'\n\+\d+ more: cursor=2/);
  expect(p.whotests('failure', 'test_fine').stdout).toBe('No failure: 1 passed when last run\n');
  p.replace('shop.py', ' + 1', '');
  expect(p.whotests('failure').stdout).toContain('The code has changed since');
});

test('tests are chosen by id in any spelling, keyword, last failure and covered element', async () => {
  const p = project(SHOP);
  const workspace = open(p);
  const events = [];
  await runTests(workspace, {}, { onEvent: ({ kind }) => events.push(kind) });
  expect(events.join(' ')).toBe(`begin collected ${'started result '.repeat(5)}end`);

  const chosen = async (request) => ids(await runTests(workspace, { warm: true, ...request }));
  const tests = [
    'tests\\test_shop.py::TestOther.test_fine',
    'test_price',
    `${p.root}/tests/test_shop.py::test_total[2]`,
  ];
  expect(await chosen({ tests })).toEqual(['test_fine', 'test_price', 'test_total[2]']);
  expect(await chosen({ keyword: 'total and not 2' })).toEqual(['test_total[1]', 'test_total[3]']);
  expect((await chosen({ covering: 'shop.price' })).sort()).toEqual(['test_fine', 'test_price']);
  expect(await chosen({ covering: 'price', lastFailed: true })).toEqual(['test_price']);
  expect(await chosen({ lastFailed: true, failFast: true })).toEqual(['test_total[1]']);
  await expect(chosen({ covering: 'unused' })).rejects.toMatchObject({ code: 'no-tests' });
  await expect(chosen({ tests: ['../elsewhere'] })).rejects.toMatchObject({ code: 'outside-workspace' });

  p.replace('tests/test_shop.py', 'def test_price', 'def test_renamed');
  await chosen({ tests: ['tests/test_shop.py::test_renamed', 'tests/test_shop.py::test_price'] });
  const known = ids({ results: await latestResults(open(p)) });
  expect(known).toContain('test_renamed');
  expect(known).not.toContain('test_price');
  expect((await workspace.recording()).tests.toSorted()).toEqual(
    (await latestResults(workspace)).map(({ id }) => id).sort(),
  );
});

test.each([
  ['no tests', { 'a.py': '' }, [], 'no-tests'],
  ['an unknown id', SHOP, ['tests/test_shop.py::TestOther', 'tests/test_shop.py::test_nope'], 'unknown-test'],
  ['a keyword that matches nothing', SHOP, ['-k', 'nothing'], 'no-tests'],
  ['a keyword that looks like an option', SHOP, ['--keyword=--version'], 'no-tests'],
  [
    'a collection error',
    { 'test_a.py': 'import gone', 'test_b.py': 'def test_b(): pass' },
    [],
    'collection-error',
  ],
  ['a broken conftest', { ...SHOP, 'conftest.py': '1 / 0' }, [], 'broken-conftest'],
])('%s is never a pass', (_, files, args, code) => {
  const { stdout, status } = project(files).whotests('run', ...args);
  expect(stdout).toMatch(new RegExp(`^Not a pass: .*\\n${code}: `));
  expect(status).toBe(2);
});

test('a file that could not be collected counts as failed until it loads', async () => {
  const p = project({ 'test_a.py': 'import gone\ndef test_a(): pass', 'test_b.py': 'def test_b(): pass' });
  const workspace = open(p);
  await runTests(workspace, { warm: true });
  await runTests(workspace, { warm: true, tests: ['test_b.py'] });
  expect(p.whotests('failure').stdout).toContain("No module named 'gone'");
  p.write({ 'gone.py': '' });
  expect(ids(await runTests(workspace, { warm: true, lastFailed: true }))).toEqual(['test_a']);
  await expect(runTests(workspace, { lastFailed: true })).rejects.toMatchObject({ code: 'no-tests' });
});

test('a suite that never collects whole still runs only what an edit affects', () => {
  const p = project({
    'lib.py': 'def a():\n    return 1\ndef b():\n    return 2\ndef c():\n    return 3\n',
    'test_ab.py': 'import lib\ndef test_a(): assert lib.a()\ndef test_b(): assert lib.b()',
    'test_c.py': 'import optional, lib\ndef test_c(): assert lib.c()',
    'extra/conftest.py': 'import optional',
    'extra/test_d.py': 'def test_d(): pass',
  });
  const affected = () => JSON.parse(p.whotests('affected', '--json').stdout).tests.map(({ id }) => id);
  p.whotests('run');
  expect(p.whotests('covering', 'c').stdout).toContain('could not collect');
  expect(JSON.parse(p.whotests('report', '--json').stdout).warnings).toEqual([
    expect.stringMatching(/^pytest could not collect \S+ and 1 more/),
  ]);
  p.write({ 'lib.py': p.read('lib.py').replace('return 2', 'return 4') });
  expect(affected().sort()).toEqual(['extra/', 'test_ab.py::test_b', 'test_c.py']);
  expect(p.whotests('run', '--affected').stdout).toContain('1 passed');
  expect(affected().sort()).toEqual(['extra/', 'test_c.py']);
  p.write({ 'optional.py': '' });
  expect(p.whotests('run', '--affected').stdout).toMatch(/^2 passed/);
  expect(affected()).toEqual([]);
  expect(p.whotests('covering', 'c').stdout).not.toContain('could not collect');
});

test('a test that ends the process is named, and the results before it are kept', () => {
  const p = project({
    'test_a.py': 'import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass',
  });
  const { stdout, status } = p.whotests('run');
  expect(stdout).toMatch(/^1 failed, 1 passed, 1 not run in \S+; crashed/);
  expect(stdout).toContain('test_a.py::test_b');
  expect(status).toBe(1);
  expect(p.whotests('failure', 'test_a.py::test_a').stdout).toContain('1 passed');
});

test('an untrusted workspace runs nothing', async () => {
  const p = project({ 'conftest.py': "open('ran', 'w')" });
  await expect(runTests(open(p, { trusted: false }))).rejects.toMatchObject({ code: 'untrusted' });
  expect(existsSync(join(p.root, 'ran'))).toBe(false);
});

test('each pytest root runs in its own folder, and one answer covers them all', async () => {
  const part = (name) => ({
    [`${name}/pytest.ini`]: '[pytest]\npythonpath = .',
    [`${name}/core.py`]: `def name():\n    return '${name}'`,
    [`${name}/tests/test_core.py`]: `import core\ndef test_${name}():\n    assert core.name() == '${name}'`,
  });
  const workspace = open(project({ ...part('api'), ...part('web') }));
  const all = await runTests(workspace);
  expect(all.results.map(({ id }) => id)).toEqual([
    'api/tests/test_core.py::test_api',
    'web/tests/test_core.py::test_web',
  ]);
  expect([statusOf(all), all.whole, all.coverage.percent]).toEqual(['passed', true, 100]);
  const one = await runTests(workspace, { keyword: 'test_web' });
  expect([statusOf(one), ids(one), one.whole]).toEqual(['passed', ['test_web'], false]);
  expect((await workspace.recording()).tests).toHaveLength(2);
});

test('each pytest root has its own interpreter, and one that cannot run keeps the whole from passing', async () => {
  vi.stubEnv('WHOTESTS_PYTHON', '');
  vi.stubEnv('VIRTUAL_ENV', '');
  onTestFinished(() => void vi.unstubAllEnvs());
  const p = project({ 'api/test_api.py': 'def test_api(): pass', 'web/test_web.py': 'def test_web(): pass' });
  symlinkSync(join(PYTHON, '../..'), join(p.root, 'api/.venv'), 'junction');
  p.python('-m', 'venv', '--without-pip', 'web/.venv');
  const run = await runTests(open(p, { settings: {} }));
  expect([statusOf(run), ids(run), run.whole]).toEqual(['incomplete', ['test_api'], false]);
  expect(run.problems).toMatchObject([{ code: 'no-pytest', cause: expect.stringContaining('web') }]);
});

test('a long run answers with its id, goes on, and can be fetched from another connection', async () => {
  const p = project({ 'test_a.py': GATED });
  const [client, other] = await Promise.all([connect(p), connect(p)]);
  const first = await client.call('run_tests', { wait: 0 });
  const [, id] = /^Still running .*run_id=(\w+)/.exec(first.text);
  const queued = client.call('run_tests', { tests: 'test_a.py::test_first' });
  await vi.waitFor(async () => {
    expect((await other.call('run_tests', { run_id: id, wait: 0 })).text).toContain(
      '1 of 2 tests (1 passed)',
    );
  }, LONG);
  p.write({ go: '' });
  expect((await other.call('run_tests', { run_id: id })).text).toMatch(new RegExp(`^2 passed .*run ${id}$`));
  expect((await queued).text).toMatch(/^1 passed/);
  expect(await other.call('run_tests', { run_id: '../x' })).toMatchObject({
    isError: true,
    text: expect.stringMatching(/^unknown-run/),
  });
});

test('cancelling ends the process and keeps the results so far', async () => {
  const p = project({ 'test_a.py': GATED });
  const client = await connect(p);
  const started = () => vi.waitFor(() => Number(p.read('pid')), LONG);
  const ended = (pid) => vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), LONG);

  const cancel = new AbortController();
  const call = client.call('run_tests', {}, { signal: cancel.signal }).catch(() => {});
  const pid = await started();
  cancel.abort();
  await Promise.all([call, ended(pid)]);

  p.remove('pid');
  const [, id] = /run_id=(\w+)/.exec((await client.call('run_tests', { wait: 0 })).text);
  const second = await started();
  const reply = await client.call('run_tests', { run_id: id, cancel: true });
  expect(reply.text).toMatch(/^Not a pass: 1 passed, 1 not run in \S+; cancelled/);
  await ended(second);
});
