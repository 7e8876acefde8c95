import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { djangoPython } from '../support/frameworks.ts';
import { startPostgres, WHY_NO_POSTGRES } from '../support/postgres.ts';
import { project } from '../support/project.ts';

const OPTIONS = '[pytest]\naddopts = -p no:xdist -p no:asyncio -p no:anyio';
/** The JUnit report then says which process ran each test. */
const CONFTEST = `
  import os, pytest

  @pytest.fixture(autouse=True)
  def process(record_property):
      record_property("pid", os.getpid())
`;

function suite(files, options = '') {
  const p = project({
    'pytest.ini': `${OPTIONS} --junitxml=report.xml ${options}\n`,
    'conftest.py': CONFTEST,
    ...files,
  });
  const run = (...args) => {
    const { stdout, status } = p.whotests('run', ...args);
    const report = existsSync(join(p.root, 'report.xml')) ? p.read('report.xml') : '';
    const pids = Object.fromEntries(
      [...report.matchAll(/ name="(test_\w+)"[^>]*><properties><property name="pid" value="(\d+)"/g)].map(
        ([, name, pid]) => [name, pid],
      ),
    );
    return { stdout, status, pids, processes: new Set(Object.values(pids)).size };
  };
  return { p, run };
}

test('forks run whole files, record as one process does, and report to plugins once', () => {
  const { p, run } = suite({
    'app.py': 'def one():\n    return 1\n\ndef two():\n    return 2\n',
    'test_a.py':
      'import app\n\ndef test_a1(capfd):\n    print("a")\n    assert capfd.readouterr().out == "a\\n"\n\ndef test_a2():\n    assert app.one()\n',
    'test_b.py': `
      import subprocess, sys

      def test_b1():
          subprocess.run([sys.executable, "-c", "import app; app.two()"], check=True)

      def test_b2():
          print("said")
          assert 1 == 2
    `,
  });
  const { stdout, status, pids, processes } = run('-n', '2');
  expect([status, processes, pids.test_a1, pids.test_b1], stdout).toEqual([1, 2, pids.test_a2, pids.test_b2]);
  expect(stdout).toMatch(/^1 failed, 3 passed.*coverage 100%/);
  expect(p.whotests('failure', '--detail', 'full').stdout).toContain('said');
  expect(['one', 'two'].map((name) => p.whotests('covering', name).stdout.match(/test_\w\d/g))).toEqual([
    ['test_a2'],
    ['test_b1'],
  ]);
  expect(JSON.parse(p.whotests('--json', 'affected').stdout).all).toBeFalsy();
});

test('a test that fails only beside another is named, and from then on they take turns', () => {
  const holder = (name) => `
    import os, time

    def test_${name}():
        os.mkdir("lock")
        time.sleep(1.5)
        os.rmdir("lock")
  `;
  const { run } = suite({
    'test_a.py': holder('a'),
    'test_b.py': holder('b'),
    'test_c.py': 'def test_c():\n    pass\n',
  });
  const first = run('-n', '2');
  expect([first.status, first.stdout]).toEqual([
    0,
    expect.stringMatching(/^3 passed.*test_[ab] failed with several workers/s),
  ]);
  const { status, stdout, pids, processes } = run('-n', '2');
  expect([status, processes, pids.test_a, stdout.includes('workers')]).toEqual([0, 2, pids.test_b, false]);
});

test("a failure that an earlier file causes stands, as in plain pytest's order", () => {
  const { run } = suite({
    'state.py': 'SEEN = []\n',
    'test_a.py': 'import state\n\ndef test_a():\n    state.SEEN.append(1)\n',
    'test_b.py': 'def test_b():\n    pass\n',
    'test_c.py': 'import state\n\ndef test_c():\n    assert not state.SEEN\n',
  });
  const { stdout, status, pids } = run('-n', '2');
  expect([pids.test_a, status, stdout]).toEqual([
    pids.test_c,
    1,
    expect.stringMatching(/^1 failed, 2 passed/),
  ]);
});

test.each([
  ['dies', 'os._exit(3)', /ended its worker/],
  ['hangs', 'time.sleep(600)', /did not end within 2 s/],
])('a worker that %s is no pass, and loses no result', (_, statement, cause) => {
  const { run } = suite({
    'test_a.py': `import os, time\n\ndef test_first():\n    pass\n\ndef test_bad():\n    ${statement}\n`,
    'test_b.py': 'def test_b():\n    pass\n',
  });
  const { stdout, status } = run('-n', '2', '--timeout', '2');
  expect([status > 0, stdout]).toEqual([true, expect.stringMatching(/1 failed, 2 passed/)]);
  expect(stdout).toMatch(cause);
});

test('what forks cannot share keeps the tests in one process, with the cause', () => {
  const files = { 'test_a.py': 'def test_a():\n    pass\n', 'test_b.py': 'def test_b():\n    pass\n' };
  const threaded =
    'import threading, time\nthreading.Thread(target=time.sleep, args=[60], daemon=True).start()\n';
  for (const [{ run }, cause] of [
    [suite(files, '--cov=.'), '--cov needs that'],
    [suite({ ...files, 'test_c.py': threaded }), 'importing them starts a thread'],
  ]) {
    const { stdout, status, processes } = run('-n', '2');
    expect([status, processes, stdout]).toEqual([
      0,
      1,
      expect.stringContaining(`one process, because ${cause}`),
    ]);
  }
});

test.skipIf(WHY_NO_POSTGRES)('each worker has a Django database of its own', async () => {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const user = (name) => `
    from django.db import connection

    def test_${name}(db):
        open("${name}", "w").write(connection.settings_dict["NAME"])
  `;
  const p = project(
    {
      'pytest.ini': '[pytest]\nDJANGO_SETTINGS_MODULE = settings\npythonpath = .\n',
      'settings.py': `DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "dev", "USER": "postgres", "HOST": "127.0.0.1", "PORT": ${server.port}}}\n`,
      'test_a.py': user('a'),
      'test_b.py': user('b'),
    },
    djangoPython(),
  );
  expect(p.whotests('run', '-n', '2').stdout).toMatch(/^2 passed/);
  expect([p.read('a'), p.read('b')]).toEqual(['test_dev_gw0', 'test_dev_gw1']);
  expect(server.sql('postgres', "select datname from pg_database where datname like 'test%'")).toBe('');
});
