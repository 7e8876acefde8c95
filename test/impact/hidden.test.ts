import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findAffected } from '../../src/queries/affected.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { project } from '../support/project.ts';
import { PYTHON, venvProgram } from '../support/python.ts';
import { recorded } from './recorded.ts';

const twice = (name, check) =>
  [1, 2]
    .map((n) => `def test_${name}${n}(${name === 'shared' ? 'shared' : ''}):\n    assert ${check}\n`)
    .join('');

test('a full garbage collection hides no cached result, and a patch during one is not shared', async () => {
  const p = await recorded({
    'm.py': `
      MODE = 'plain'
      SEEN = {}
      def mode(): return MODE
      def other(): return 1
      def value(): return 2
      def cached():
          if not SEEN:
              SEEN[0] = value()
          return SEEN[0]
    `,
    'test_m.py': `
      import gc, m
      def test_patch(monkeypatch):
          monkeypatch.setattr(m, 'MODE', m.other() and 'patched')
          gc.collect()
      def test_fill():
          assert m.cached() == 2
          gc.collect()
      def test_use(): assert m.cached() == 2
      def test_mode(): assert m.mode() == 'plain'
    `,
  });
  expect(await p.breaks('m.py', 'return 2', 'return 0')).toBe('test_fill test_use');
  const { sharing } = await p.workspace.recording();
  expect(JSON.stringify(sharing)).toContain('SEEN');
  expect(JSON.stringify(sharing)).not.toContain('MODE');
});

test('results that an earlier test left in a cache', async () => {
  const p = await recorded({
    'm.py': `
      import functools
      def a(): return 1
      def b(): return 2
      def c(): return 3
      def d(): return 4
      def e(): return 5

      @functools.lru_cache(maxsize=None)
      def decorated():
          return a()

      _value = None
      def lazy():
          global _value
          if _value is None:
              _value = b()
          return _value

      def keep(f):
          seen = {}
          def wrapper():
              if not seen:
                  seen[0] = f()
              return seen[0]
          return wrapper
      @keep
      def kept():
          return c()

      class Holder:
          def __init__(self):
              self.items = {}
          def get(self):
              if 'k' not in self.items:
                  self.items['k'] = d()
              return self.items['k']
          @functools.cached_property
          def size(self):
              return e()
      HOLDER = Holder()
    `,
    'test_m.py':
      'import m\n' +
      twice('decorated', 'm.decorated() == 1') +
      twice('lazy', 'm.lazy() == 2') +
      twice('kept', 'm.kept() == 3') +
      twice('get', 'm.HOLDER.get() == 4') +
      twice('size', 'm.HOLDER.size == 5'),
  });
  for (const [i, name] of ['decorated', 'lazy', 'kept', 'get', 'size'].entries()) {
    expect(await p.breaks('m.py', `return ${i + 1}`, 'return 0')).toBe(`test_${name}1 test_${name}2`);
  }
  expect(await p.breaks('m.py', 'return a()', 'global _value\n    _value = 9\n    return a()')).toContain(
    'test_lazy2',
  );
});

test('shared fixtures, setup_class and conftest', async () => {
  const p = await recorded({
    'm.py': 'def a():\n    return 1\ndef b():\n    return 2\n',
    'pytest.ini': '[pytest]\npythonpath = .\n',
    'one/conftest.py':
      "import pytest, m\n@pytest.fixture(scope='session')\ndef shared():\n    return m.a()\n",
    'one/test_one.py': twice('shared', 'shared == 1'),
    'two/test_two.py': `
      import m
      class TestTwo:
          @classmethod
          def setup_class(cls):
              cls.value = m.b()
          def test_x(self):
              assert self.value == 2
          def test_y(self):
              assert self.value == 2
    `,
  });
  expect(await p.breaks('m.py', 'return 1', 'return 0')).toBe('test_shared1 test_shared2');
  expect(await p.breaks('m.py', 'return 2', 'return 0')).toBe('TestTwo::test_x TestTwo::test_y');
  expect(await p.selects('one/conftest.py', "'session'", "'module'")).toBe('test_shared1 test_shared2');
  expect(await p.breaks('one/conftest.py', "'session'", "'never'")).toBe('all');
  expect(await p.breaks('pytest.ini', 'pythonpath = .', 'usefixtures = absent')).toBe('all');
  p.write({
    'two/conftest.py': 'import pytest\n@pytest.fixture(autouse=True)\ndef spoil():\n    raise OSError\n',
  });
  expect(await p.breaking()).toBe('TestTwo::test_x TestTwo::test_y');
});

test('data files, folders that were listed, and configuration that is new', async () => {
  const p = await recorded({
    'data/a.txt': 'a',
    'data/b.txt': 'b',
    'test_m.py':
      "import functools, os\n@functools.cache\ndef text():\n    return open('data/a.txt').read()\n" +
      twice('text', "text() == 'a'") +
      "def test_list():\n    assert len(os.listdir('data')) == 2\n",
  });
  expect(await p.breaks('data/a.txt', 'a', 'z')).toBe('test_text1 test_text2');
  expect(await p.selects('data/b.txt', 'b', 'z')).toBe('');
  p.write({ 'data/c.txt': '' });
  expect(await p.breaking()).toBe('test_list');
  p.write({ 'pytest.ini': '[pytest]\nusefixtures = absent\n' });
  expect(await p.breaking()).toBe('all');
});

test('subprocesses', async () => {
  const p = await recorded({
    'tool.py': 'def main():\n    print(1)\ndef other():\n    return 2\nmain()\n',
    'hidden.py': "print(open('seen.txt').read())\n",
    'seen.txt': '1',
    'test_m.py': `
      import subprocess, sys
      def test_python():
          assert subprocess.check_output([sys.executable, '-m', 'tool']).strip() == b'1'
      def test_isolated():
          assert subprocess.check_output([sys.executable, '-I', 'hidden.py']).strip() == b'1'
      def test_plain():
          pass
    `,
  });
  expect(await p.selects('hidden.py', 'print', '# why\nprint')).toBe('');
  expect(await p.breaks('tool.py', 'print(1)', 'print(2)')).toBe('test_isolated test_python');
  expect(await p.selects('tool.py', 'return 2', 'return 3')).toBe('test_isolated');
  expect(await p.breaks('hidden.py', 'read()', 'read(0)')).toBe('test_isolated');
  expect(await p.breaks('seen.txt', '1', '2')).toBe('test_isolated');
});

test('a package that was installed', async () => {
  const venv = join(project().root, 'venv');
  execFileSync(PYTHON, ['-m', 'venv', '--without-pip', venv]);
  const python = venvProgram('python', venv);
  const siteOf = (program) =>
    execFileSync(program, ['-c', 'import sysconfig; print(sysconfig.get_path("purelib"))'], {
      encoding: 'utf8',
    }).trim();
  writeFileSync(join(siteOf(python), 'borrowed.pth'), siteOf(PYTHON));
  const p = await recorded({ 'test_m.py': 'def test_a():\n    pass\n' }, { python });
  expect(await p.selected()).toBe('');
  mkdirSync(join(siteOf(python), 'extra-2.0.dist-info'));
  expect(await findAffected(p.workspace)).toMatchObject({
    all: true,
    reason: 'the interpreter or its packages changed',
  });
});

test('the arguments that every run gets', async () => {
  const passing = (name) => `def test_${name}():\n    pass\n`;
  const files = { 'tests/unit/test_a.py': passing('a') + passing('slow'), 'tests/test_b.py': passing('b') };
  const { root } = project(files);
  const using = (pytestArgs, work) => {
    const workspace = Workspace.open(root, { settings: { python: PYTHON, pytestArgs } });
    return work(workspace).finally(() => workspace.close());
  };
  const changed = { all: true, reason: expect.stringContaining("pytest's arguments changed") };
  const same = { all: false, tests: [] };
  for (const narrow of [['-k', 'not slow'], ['tests/unit']]) {
    await using(narrow, (workspace) => runTests(workspace, {}));
    expect(await using(narrow, findAffected)).toMatchObject(same);
    expect(await using([], findAffected)).toMatchObject(changed);
  }
  // A run of one test does not stand for those that the earlier arguments left out.
  await using([], (workspace) => runTests(workspace, { tests: ['tests/unit/test_a.py::test_a'] }));
  const { results } = await using([], (workspace) => runTests(workspace, { affected: true }));
  expect(results.map(({ id }) => id)).toContain('tests/test_b.py::test_b');

  for (const alike of [['tests'], ['.', '-vv', '--tb=short']])
    expect(await using(alike, findAffected)).toMatchObject(same);
  vi.stubEnv('PYTEST_ADDOPTS', '-W error');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await using([], findAffected)).toMatchObject(changed);
});

test('new, edited, inherited and removed tests', async () => {
  const p = await recorded({
    'mixin.py': 'class Checks:\n    def test_a(self):\n        pass\n',
    'test_m.py': `
      import pytest
      from mixin import Checks
      class TestThing(Checks):
          def test_b(self):
              pass
      @pytest.mark.skip
      def test_skipped():
          assert 0
      def test_last():
          pass
    `,
  });
  expect(await p.breaks('test_m.py', 'def test_last', 'def test_new():\n    assert 0\ndef test_last')).toBe(
    'test_new',
  );
  expect(await p.breaks('test_m.py', '@pytest.mark.skip\n', '')).toBe('test_skipped');
  expect(await p.breaks('mixin.py', 'pass', 'pass\n    def test_c(self):\n        assert 0')).toContain(
    'TestThing::test_c',
  );
  expect(await p.selects('test_m.py', 'test_last', 'test_renamed')).toBe('test_renamed');
  expect(await p.breaks('test_m.py', 'import pytest', 'import pytest, absent')).not.toBe('');
  p.write({ 'test_new.py': 'def test_n():\n    assert 0\n' });
  expect(await p.breaking()).toBe('test_new.py');
  p.remove('test_m.py');
  expect(await p.selected()).toBe('test_new.py');
});

test('docstrings that are doctests', async () => {
  const p = await recorded({
    'pytest.ini': '[pytest]\naddopts = --doctest-modules\n',
    'm.py': `
      LIMIT = 3
      def f():
          """
          >>> f()
          1
          """
          return 1
      def g():
          """
          >>> LIMIT
          3
          """
      def h():
          """Nothing yet."""
    `,
  });
  expect(await p.breaks('m.py', '    1\n', '    2\n')).toBe('m.f');
  expect(await p.breaks('m.py', 'return 1', 'return 2')).toBe('m.f');
  expect(await p.breaks('m.py', 'LIMIT = 3', 'LIMIT = 4')).toContain('m.g');
  expect(await p.breaks('m.py', 'Nothing yet.', '>>> 1')).toBe('m.f m.g m.h');
  expect(await p.selects('m.py', 'Nothing yet.', 'Prose.')).toBe('');
});
