import { linkSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { lacksPosix } from '../support/skips.ts';

const QUICK = '[pytest]\naddopts = -p no:xdist -p no:cov -p no:asyncio -p no:anyio\n';
const ROOTED = { 'pytest.ini': `${QUICK}pythonpath = .\n`, '.gitignore': '__pycache__\n' };
const json = (made, ...args) => JSON.parse(made.whotests('--json', ...args).stdout);
const pathsIn = ({ files }) => files.map(({ path }) => path);

function commit(made) {
  made.git('init', '-q');
  made.git('add', '-A');
  made.git('commit', '-qm', 'base');
}

test('a statement has changed when any of its lines was rewritten or removed', () => {
  const made = project({
    ...ROOTED,
    'm.py': `
      def one():
          return 1
      def idle(text):
          a = (text
               .lower())
          b = [
              'kept',
              'gone',
          ]
          c = """first
          second"""
          if (a and
                  b):
              pass
          @wraps(
              a)
          def inner(x,
                    y=1):
              pass
          d = 'whole statement'
          e = \\
          print(text)
          return a
    `,
    'test_m.py': 'import m\ndef test_one():\n    assert m.one() == 1\n',
  });
  commit(made);
  made.replace('m.py', 'lower', 'upper');
  made.replace('m.py', "        'gone',\n", '');
  made.replace('m.py', 'second', 'third');
  made.replace('m.py', ' b):', ' not b):');
  made.replace('m.py', '   a)\n', '   b)\n');
  made.replace('m.py', 'y=1', 'y=2');
  made.replace('m.py', "    d = 'whole statement'\n    e = \\\n", '');
  made.whotests('run');
  expect(json(made, 'coverage', '--since', 'HEAD').files).toEqual([
    { path: 'm.py', statements: 7, missing: [4, 6, 9, 11, 14, 16, 19] },
  ]);
  expect(made.whotests('coverage', '--since', 'HEAD', '--fail-under', '1').status).toBe(1);
});

test('a gate over nothing says so, and the summary has a function that only lost a statement', () => {
  const made = project({
    ...ROOTED,
    'm.py': 'def one():\n    print(1)\n    return 1\n',
    'empty.py': '',
    'test_m.py': 'import m\ndef test_one():\n    assert m.one() == 1\n',
  });
  commit(made);
  made.replace('m.py', '    print(1)\n', '');
  made.write({ 'other/new.py': 'x = 1\n' });
  made.whotests('run');
  expect(made.whotests('coverage', '--since', 'HEAD', '--fail-under', '90')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/not among the measured files: other\/new.py[^]*nothing to check/),
  });
  expect(made.whotests('coverage', 'empty.py', '--fail-under', '90')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('nothing to measure'),
  });
  expect(made.whotests('report', '--format', 'markdown', '--since', 'HEAD').stdout).toMatch(
    /1 .*not verified/,
  );
});

const FEE = 'def up(n):\n    return n + 1\n';
const TEST_FEE = 'from fee import rates\ndef test_up():\n    assert rates.up(1) == 2\n';
const installedIn = (folder) => ({
  'pytest.ini': `${QUICK}testpaths = tests\npythonpath = ${folder}\n`,
  'pyproject.toml': '',
  'src/fee/__init__.py': '',
  'src/fee/rates.py': FEE,
  'tests/test_fee.py': TEST_FEE,
});

test.each([
  ['alone', {}, TEST_FEE],
  [
    'beside code that does run',
    { 'src/other.py': 'x = 1\n' },
    `import sys\nsys.path.append('src')\nimport other\n${TEST_FEE}`,
  ],
  ['by a computed name', {}, "import importlib\ndef test_up():\n    importlib.import_module('fee.rates')\n"],
])('tests that import an installed copy, %s, pass no gate', (_, more, tests) => {
  const made = project({
    ...installedIn('site-packages'),
    ...more,
    'tests/test_fee.py': tests,
    'site-packages/fee/__init__.py': '',
    'site-packages/fee/rates.py': FEE,
  });
  commit(made);
  expect(made.whotests('run').stdout).toMatch(/never entered.*pip install -e/);
  expect(pathsIn(json(made, 'coverage'))).toContain('src/fee/rates.py');
  for (const gate of [['coverage'], ['coverage', '--since', 'HEAD'], ['verify']]) {
    expect(made.whotests(...gate, '--fail-under', '1')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('never entered'),
    });
  }
});

test.skipIf(lacksPosix()).each([
  ['symbolic', 'build/__editable__.fee-1-py3-none-any', symlinkSync],
  ['hard', 'build/__editable__.fee-1-py3-none-any', linkSync],
  ['hard', 'site-packages', linkSync],
])('an editable install of %s links in %s is recorded and mutated', (_, folder, link) => {
  const made = project(installedIn(folder));
  for (const path of ['fee/__init__.py', 'fee/rates.py']) {
    mkdirSync(dirname(join(made.root, folder, path)), { recursive: true });
    link(join(made.root, 'src', path), join(made.root, folder, path));
  }
  expect(made.whotests('run').stdout).toContain('coverage 100%');
  expect(made.whotests('covering', 'src/fee/rates.py::up').stdout).toContain('test_up');
  expect(json(made, 'verify', '--depth', 'full').functions).toMatchObject([{ verdict: 'checked' }]);
});

test('code that tests run is source, whatever its file is called', () => {
  const run = [
    'app/ab_test.py',
    'app/test_utils.py',
    'app/testing.py',
    'docs/conf.py',
    'manage.py',
    'setup.py',
    'tasks.py',
  ];
  const modules = run.map((path) => path.slice(0, -3).replace('/', '.'));
  const made = project({
    'pytest.ini': `${ROOTED['pytest.ini']}testpaths = tests\n`,
    ...Object.fromEntries(run.map((path) => [path, FEE])),
    'app/ab_test.py': `${FEE}def test_connection():\n    return 1\n`,
    'app/test_base.py': 'class Base:\n    def test_inherited(self):\n        pass\n',
    'noxfile.py': FEE,
    'tests/test_helpers.py': FEE,
    'tests/test_all.py': `
      import test_helpers, ${modules.join(', ')}
      from app.test_base import Base
      class TestIt(Base):
          def test_all(self):
              for module in [test_helpers, ${modules.join(', ')}]:
                  module.up(1)
    `,
  });
  made.whotests('run');
  expect(pathsIn(json(made, 'coverage'))).toEqual(run);
  const { functions } = json(made, 'verify');
  expect(functions.filter(({ verdict }) => verdict === 'pseudo-tested')).toHaveLength(run.length);
});

test.each([
  '[run]\nsource = app\n',
  '[run]\nsource_pkgs = app\n',
  '[run]\nsource = .\n',
  '[run]\ninclude = app/*\n',
  '[run]\nsource = app\n[report]\ninclude_namespace_packages = true\n',
])('files that nothing imports count as in coverage.py with %j', (config) => {
  const made = project({
    ...ROOTED,
    '.coveragerc': config,
    'app/__init__.py': FEE,
    'app/idle.py': FEE,
    'app/idle.old.py': FEE,
    'app/sub/__init__.py': FEE,
    'app/scripts/seed.py': FEE,
    'app/scripts/used.py': FEE,
    'app/scripts/deep/__init__.py': FEE,
    'test_app.py': 'import app.scripts.used\ndef test_up():\n    assert app.up(1) == 2\n',
  });
  made.whotests('run');
  const ours = json(made, 'coverage');
  made.python('-m', 'coverage', 'run', '-m', 'pytest');
  made.python('-m', 'coverage', 'json');
  const theirs = JSON.parse(made.read('coverage.json'));
  expect(pathsIn(ours)).toEqual(
    Object.keys(theirs.files)
      .map((path) => path.replaceAll('\\', '/'))
      .sort(),
  );
  expect(ours.display).toBe(theirs.totals.percent_covered_display);
});
