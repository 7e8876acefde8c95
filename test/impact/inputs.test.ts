import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { affectedReply } from '../../src/replies/affected.ts';
import { TestPatterns } from '../../src/impact/test-patterns.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { PYTHON } from '../support/python.ts';
import { recorded } from './recorded.ts';

const POSIX = process.platform !== 'win32';

/** The selection after these files are created, which are then removed. */
async function afterCreating(p, files) {
  p.write(files);
  const selected = await p.selected();
  Object.keys(files).forEach(p.remove);
  return selected;
}

test('files that were looked for, by any means', async () => {
  const p = await recorded({
    '.gitignore': '__pycache__\n',
    'plugins/a/plugin.json': '',
    'plugins/b/README': '',
    'present.txt': '1',
    'sized.txt': '1',
    'conftest.py': 'import os\nif not os.path.isdir("logs"): os.mkdir("logs")\n',
    'test_m.py': `
      import glob, os, pathlib, pytest
      def test_exists(): assert not os.path.exists("a.ini") and os.path.isfile("present.txt")
      def test_pathlib(): assert not pathlib.Path(".hidden/b.ini").is_file()
      def test_stat():
          with pytest.raises(OSError): os.stat("c.ini")
      def test_access(): assert not os.access("d.ini", os.R_OK)
      def test_size(): assert os.path.getsize("sized.txt") == 1
      def test_glob(): assert len(glob.glob("plugins/*/plugin.json")) == 1
      def test_path_glob(): assert len([*pathlib.Path("plugins").glob("*/plugin.json")]) == 1
      def test_resolves(): pathlib.Path("a.ini").resolve()
    `,
  });
  p.remove('logs');
  expect(await afterCreating(p, { 'other.txt': '', '.env': 'A=1' })).toBe('');
  expect(await afterCreating(p, { 'a.ini': '' })).toBe('test_exists');
  expect(await afterCreating(p, { '.hidden/b.ini': '' })).toBe('test_pathlib');
  expect(await afterCreating(p, { 'c.ini': '', 'd.ini': '' })).toBe('test_access test_stat');
  expect(await afterCreating(p, { 'plugins/b/plugin.json': '' })).toBe('test_glob test_path_glob');
  expect(await p.selects('present.txt', '1', '2')).toBe('');
  expect(await p.selects('sized.txt', '1', '22')).toBe('test_size');

  p.git('init');
  p.git('add', '.');
  p.git('commit', '-m', 'first');
  p.remove('present.txt');
  p.replace('plugins/a/plugin.json', '', '{}');
  expect(await p.breaking()).toBe('test_exists');
  await p.run();
  expect([await p.selected(), await p.selected({ since: 'HEAD' })]).toEqual(['', 'test_exists']);
});

test('tests see the same os.stat and os.environ as under plain pytest', async () => {
  const p = await recorded({
    'test_m.py': `
      import copy, inspect, os, pickle, shutil, sys, pytest
      from unittest import mock
      def test_stat():
          assert inspect.isbuiltin(os.stat) and repr(os.stat) == "<built-in function stat>"
          assert (os.stat.__name__, os.stat.__module__) == ("stat", os.name)
          assert os.stat in os.supports_fd and os.stat == sys.modules[os.name].stat
          assert pickle.loads(pickle.dumps(os.stat)) == os.stat == copy.deepcopy(os.stat)
          assert type("Holder", (), {"stat": os.stat})().stat(".") == os.stat(path=".")
          with pytest.raises(TypeError, match="missing required argument"): os.stat()
          with pytest.raises(FileNotFoundError) as caught: os.stat("absent")
          assert len(caught.traceback) == (1 if sys.version_info >= (3, 11) else 2)
          with mock.patch("os.stat", autospec=True) as stat:
              assert os.path.exists("absent") == (os.name == "posix" or sys.version_info < (3, 12))
          assert stat.call_count <= 1
      def test_environ():
          assert type(os.environ) is os._Environ and type(os.environ.copy()) is dict
          with mock.patch.dict(os.environ, {"ONLY": "1"}, clear=True): assert dict(os.environ) == {"ONLY": "1"}
          assert copy.deepcopy(os.environ) == os.environ
          with pytest.raises(KeyError, match="^'ONLY'$"): os.environ["ONLY"]
    `,
  });
  expect(p.python('-m', 'pytest').stdout).toContain('2 passed');
});

test('environment variables and .env, of which no value or plain hash is kept', async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ['SHOP_PIN', 'SHOP_OTHER', 'APP_COLOUR', 'LIBRARY_OWN']) vi.stubEnv(name, 'tiger');
  const p = await recorded({
    'pytest.ini': '[pytest]\npythonpath = site-packages\n',
    '.env': 'PIN=1234\n',
    'site-packages/settings_library.py': `
      import os
      def get(name): return os.environ.get("LIBRARY_OWN") and os.environ.get(name)
    `,
    'test_m.py': `
      import os, settings_library
      def test_set(): assert os.environ["SHOP_PIN"]
      def test_unset(): assert os.getenv("SHOP_MODE") is None and "SHOP_DEBUG" not in os.environ
      def test_library(): assert settings_library.get("SHOP_URL") is None
      def test_copies(): assert {**os.environ} == os.environ.copy()
      def saved(names): return [os.environ.get(name) for name in names]
      def test_saves(): assert saved(sorted(os.environ)) and saved(["SHOP_".lower() + "x"])
      def test_prefix(): assert [value for name, value in os.environ.items() if name.startswith("APP_")]
      def test_dotenv(): assert open(".env").read()
    `,
  });
  const selects = async (name, value) => {
    const before = process.env[name];
    vi.stubEnv(name, value);
    const affected = await findAffected(p.workspace);
    expect(JSON.stringify(affected)).not.toMatch(/tiger|lion/);
    const selected = await p.selected();
    vi.stubEnv(name, before);
    return selected;
  };
  expect(await p.selected()).toBe('');
  expect(await selects('SHOP_PIN', 'lion')).toBe('test_set');
  expect(await selects('SHOP_PIN', undefined)).toBe('test_set');
  expect(await selects('SHOP_DEBUG', '')).toBe('test_unset');
  expect(await selects('shop_x', 'lion')).toBe('test_saves');
  // The other tests are selected too, since the library may keep the value.
  vi.stubEnv('SHOP_URL', 'lion');
  expect((await findAffected(p.workspace)).tests[0]).toMatchObject({
    id: 'test_m.py::test_library',
    reason: 'reads the environment variable SHOP_URL',
  });
  vi.stubEnv('SHOP_URL', undefined);
  expect(await selects('APP_COLOUR', 'lion')).toBe('test_prefix');
  expect([await selects('SHOP_OTHER', 'lion'), await selects('LIBRARY_OWN', 'lion')]).toEqual(['', '']);
  expect(await p.selects('.env', '1234', '4321')).toBe('test_dotenv');
  // Without the key, even the right values cannot be confirmed.
  expect(await selects('WHOTESTS_KEY', 'k'.repeat(32))).toBe('test_dotenv test_prefix test_set');
  const { inputs } = await p.workspace.recording();
  expect(JSON.stringify([...inputs])).not.toMatch(new RegExp(`tiger|${p.workspace.files.hash('.env')}`));
  vi.stubEnv('WHOTESTS_KEY', 'short');
  await expect(findAffected(p.workspace)).rejects.toMatchObject({ code: 'short-key' });
});

test('SQLite files that are opened by URI', async () => {
  const p = await recorded({
    'a b.db': '',
    'c.db': '',
    'test_m.py': `
      import pathlib, sqlite3, pytest
      def test_relative(): sqlite3.connect("file:c.db?mode=ro", uri=True).close()
      def test_absolute(): sqlite3.connect(pathlib.Path("a b.db").absolute().as_uri(), uri=True).close()
      def test_memory(): sqlite3.connect("file:c.db?mode=memory", uri=True).close()
      def test_absent():
          with pytest.raises(sqlite3.Error): sqlite3.connect("file:d.db?mode=ro", uri=True)
    `,
  });
  expect(await p.selects('c.db', '', 'x')).toBe('test_relative');
  expect(await p.selects('a b.db', '', 'x')).toBe('test_absolute');
  expect(await afterCreating(p, { 'd.db': '' })).toBe('test_absent');
});

test.runIf(POSIX)('scripts and programs in the workspace', async () => {
  const p = await recorded(
    {
      '.tools/hello.sh': '. scripts/words.sh\n',
      'scripts/words.sh': 'echo hello\n',
      'words.txt': '1',
      'bin/tool': 'print(1)\n',
      'bin/program': `#!${PYTHON}\nprint(1)\n`,
      'test_m.py': `
        import subprocess, sys
        def test_shell(): subprocess.run("sh .tools/hello.sh >/dev/null", shell=True, check=True)
        def test_script(): subprocess.run([sys.executable, "tool"], cwd="bin", check=True)
        def test_program(): subprocess.run(["bin/program"], check=True)
        def test_cat(): assert subprocess.check_output(["cat", "words.txt"]) == b"1"
      `,
    },
    { passing: false },
  );
  chmodSync(join(p.root, 'bin/program'), 0o755);
  await p.run();
  expect(await p.selected()).toBe('');
  expect(await p.selects('.tools/hello.sh', '.', 'exit 1; .')).toBe('test_shell');
  expect(await p.selects('words.txt', '1', '2')).toBe('test_cat test_shell');
  expect(await p.selects('bin/tool', '1', '2')).toBe('test_script test_shell');
  chmodSync(join(p.root, 'bin/program'), 0o644);
  expect(await p.selected()).toBe('test_program');
  chmodSync(join(p.root, 'bin/program'), 0o755);
  p.remove('scripts/words.sh');
  expect(await p.breaking()).toBe('test_shell');
});

test('a compiled extension that is built for the first time', async () => {
  const p = await recorded({
    'optional.py': 'try:\n    from fast import f\nexcept ModuleNotFoundError:\n    f = None\n',
    'slow.py': 'X = 1\n',
    'test_optional.py': 'import optional\ndef test_optional(): assert not optional.f\n',
    'test_slow.py': 'import slow\ndef test_slow(): assert slow.X\n',
  });
  const suffix = POSIX ? 'so' : 'pyd';
  expect(await afterCreating(p, { [`unrelated.${suffix}`]: '' })).toBe('');
  expect(await afterCreating(p, { [`slow.${suffix}`]: '' })).toBe('test_slow');
  p.write({ [`fast.${suffix}`]: '' });
  expect(await p.breaking()).toBe('test_optional');
});

test('new test files, under any of the patterns', async () => {
  const p = await recorded({
    'pytest.ini': '[pytest]\npython_files = tests.py check_*.py\naddopts = --doctest-glob="*.rst"\n',
    'conftest.py': `
      import pytest
      class Cell(pytest.Item):
          def runtest(self): assert "fail" not in self.path.read_text()
      class Notebook(pytest.File):
          def collect(self): yield Cell.from_parent(self, name="cell")
      def pytest_collect_file(file_path, parent):
          if file_path.suffix == ".ipynb" and file_path.stem != "draft": return Notebook.from_parent(parent, path=file_path)
    `,
    'cart/__init__.py': '',
    'cart/tests.py': 'def test_cart(): pass\n',
    'stub/__init__.py': '',
    'stub/tests.py': 'import unittest\n',
    'notebooks/a.ipynb': '{}',
  });
  expect(await afterCreating(p, { 'billing/models.py': 'X = 1\n', 'notes.txt': '' })).toBe('');
  expect(await p.breaks('stub/tests.py', 'unittest', 'unittest\ndef test_new(): assert 0')).toBe('test_new');
  expect(await p.selects('notebooks/a.ipynb', '{}', 'fail')).toBe('cell');
  p.write({
    'billing/check_invoice.py': 'def test_invoice(): assert 0\n',
    'guide.rst': '>>> 1\n2\n',
    'prose.rst': 'No examples.\n',
    'notebooks/b.ipynb': 'fail',
    'notebooks/draft.ipynb': 'fail',
  });
  expect(await p.breaking()).toBe('billing/check_invoice.py cell guide.rst');
  const { results, problems } = await p.run({ affected: true });
  expect([results.map(({ outcome }) => outcome).sort(), problems]).toEqual([
    ['failed', 'failed', 'failed', 'passed'],
    [],
  ]);
  expect(await p.selected()).toBe('');
});

test('a new file that a plugin may collect at the top of the workspace', async () => {
  const p = await recorded({
    'conftest.py': `
      import pytest
      class Case(pytest.Item):
          def runtest(self): assert "fail" not in self.path.read_text()
      class Cases(pytest.File):
          def collect(self): yield Case.from_parent(self, name=self.path.stem)
      def pytest_collect_file(file_path, parent):
          if file_path.suffix == ".yaml": return Cases.from_parent(parent, path=file_path)
    `,
    'a.yaml': '',
  });
  p.write({ 'b.yaml': 'fail' });
  expect(await p.breaking()).toBe('a');
  expect(affectedReply(await findAffected(p.workspace), {}).text).toMatch(/^1 of 1 test affected/);
  const { results } = await p.run({ affected: true });
  expect(results.map(({ id, outcome }) => `${id} ${outcome}`)).toEqual([
    'a.yaml::a passed',
    'b.yaml::b failed',
  ]);
  expect(await p.selected()).toBe('');
});

test.each([
  [{ python_files: '*.py' }, 'app/a.py', 'def test_a(): pass', true],
  [{ python_files: '*.py' }, 'app/a.py', 'def a(): pass', false],
  [{ python_files: '*.py', python_functions: 'it_*' }, 'a.py', 'def it_works(): pass', true],
  [{ python_files: ['specs/*.py'] }, 'app/specs/a.py', 'class TestA: pass', true],
  [{ python_files: 'tests.py', testpaths: 'apps/*' }, 'apps/a/tests.py', '', true],
  [{ python_files: 'tests.py', testpaths: 'apps' }, 'apps2/tests.py', '', false],
  [{ addopts: '-o "python_files=a_*.py b_*.py"' }, 'b_1.py', '', true],
  [{ addopts: ['--nbmake'] }, 'docs/a.ipynb', '', true],
  [{}, 'docs/a.ipynb', '', false],
  [{}, 'tests/test_usage.txt', '', true],
])('with the options %j, %s holding %j has tests: %s', (options, path, text, expected) => {
  const patterns = new TestPatterns([{ folder: '', options }], [], []);
  expect(path.endsWith('.py') ? patterns.isTestModule(path, text) : patterns.isOtherTestFile(path)).toBe(
    expected,
  );
});
