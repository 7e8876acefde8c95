import { expect, test } from 'vitest';
import { named, opened, verdicts } from './support.ts';

test('caches neither hide a kill nor fake one', async () => {
  const { verify } = opened({
    'm.py': `
      import functools

      @functools.lru_cache
      def filled_by_a_weak_test():
          return 7

      def behind_a_cache():
          return 8

      _memo = {}
      def memoised():
          if not _memo:
              _memo["value"] = behind_a_cache()
          return _memo["value"]

      @functools.lru_cache
      def filled_at_import():
          return 9

      def key(name):
          return "key:" + name

      TABLE = {key("a"): filled_at_import()}

      _seen = set()
      def visit(name):
          if name in _seen:
              return 100
          _seen.add(name)
          return 0
    `,
    'test_m.py': `
      import m
      def test_weak():
          m.filled_by_a_weak_test(), m.memoised(), m.visit("a")
      def test_first():
          assert m.filled_by_a_weak_test() == 7
      def test_second():
          assert m.memoised() == 8
      def test_third():
          assert m.filled_at_import() == 9
      def test_lookup():
          assert m.key("a") in m.TABLE
      def test_revisit():
          assert m.visit("a") in (0, 100)
    `,
  });
  const result = await verify({ depth: 'full' });
  expect(verdicts(result)).toMatchObject({
    filled_by_a_weak_test: 'checked',
    behind_a_cache: 'checked',
    filled_at_import: 'checked',
    // Both sides of the lookup change together, as they would in a file.
    key: 'pseudo-tested',
  });
  expect(named(result, 'visit').mutants.find(({ replacement }) => replacement === '101').status).toBe(
    'assertion',
  );
});

test('failing, flaky and order-dependent tests kill nothing that they do not catch', async () => {
  const { verify } = opened({
    'pyproject.toml': '[tool.whotests]\nsandbox-allow = ["runs"]\n',
    'm.py': ['failing', 'mixed', 'flaky', 'dependent', 'idle_dependent', 'victim']
      .map((name) => `def ${name}():\n    return 5\n`)
      .join('\n'),
    'test_m.py': `
      import os, m
      STATE = []

      def test_failing():
          assert m.failing() + m.mixed() == 0
      def test_mixed():
          m.mixed()

      def test_flaky():
          m.flaky()
          with open("runs", "a") as file:
              file.write(".")
          assert os.path.getsize("runs") % 3 == 1

      def test_prepare():
          STATE.append("ready")
      def test_dependent():
          m.idle_dependent()
          assert "ready" in STATE and m.dependent() == 5

      def test_innocent():
          m.victim()
          assert "dirty" not in STATE
      def test_victim_polluter():
          m.victim()
          STATE.append("dirty")
    `,
  });
  const result = await verify({ element: 'm.py' });
  expect(verdicts(result)).toEqual({
    failing: 'executed',
    mixed: 'pseudo-tested',
    flaky: expect.stringMatching(/executed|pseudo-tested/),
    dependent: 'checked',
    idle_dependent: 'pseudo-tested',
    victim: 'pseudo-tested',
  });
  expect(named(result, 'flaky').counts).toMatchObject({ assertion: 0, crash: 0 });
  expect(named(result, 'failing').reason).toMatch(/fail/);
  expect(result.notes.join()).toMatch(/Not counted, as failing or flaky: test_m.py::test_flaky and 1 more/);
});

test('tells assertions from crashes and timeouts, and code that is passed by from survivors', async () => {
  const { verify } = opened({
    'm.py': `
      def count_down(n):
          while n:
              n -= 1

      def pair():
          return (1, 2)

      def guarded():
          return "ok"

      def use():
          assert guarded() == "ok"

      def either(a):
          return a or 5

      def crash_first():
          return [3]
    `,
    'test_m.py': `
      import m
      def test_count():
          m.count_down(2)
      def test_pair():
          a, b = m.pair()
      def test_use():
          m.use()
      def test_either():
          assert m.either(2) == 2
      def test_crash_first():
          m.crash_first()[0]
      def test_value():
          assert m.crash_first() == [3]
    `,
  });
  const result = await verify({ depth: 'full' });
  const status = (name, text) =>
    named(result, name).mutants.find(({ replacement }) => replacement === text).status;
  expect(status('count_down', 'n += 1')).toBe('timeout');
  expect(status('pair', 'return ()')).toBe('crash');
  expect(status('guarded', 'return "x"')).toBe('crash');
  expect(status('either', '6')).toBe('uncovered');
  expect(status('crash_first', 'return []')).toBe('assertion');
});

test('a thread from import, a slow shared fixture and a second project all work', async () => {
  const { verify } = opened({
    'a/.venv/pyvenv.cfg': '',
    'a/pytest.ini': '[pytest]\n',
    'a/pool.py': `
      from concurrent.futures import ThreadPoolExecutor
      POOL = ThreadPoolExecutor(1)
      POOL.submit(int).result()
      def threaded():
          return POOL.submit(int, "4").result()
    `,
    'a/test_pool.py': 'import pool\ndef test_pool():\n    assert pool.threaded() == 4\n',
    'm.py': 'def slow():\n    print(5)\n',
    'test_m.py': `
      import time, pytest, m
      @pytest.fixture(scope="session")
      def costly():
          start = time.process_time()
          while time.process_time() - start < 0.7: pass
      def test_pays(costly): pass
      def test_slow(costly):
          m.slow()
    `,
  });
  expect(verdicts(await verify())).toEqual({ threaded: 'checked', slow: 'pseudo-tested' });
});

test('mutants reach subprocesses and scripts, or the function is not verified', async () => {
  const program = (name) =>
    `def ${name}():\n    return "hello"\n\nif __name__ == "__main__":\n    print(${name}())\n`;
  const { verify } = opened({
    'tool.py': program('greet'),
    'script.py': program('shout'),
    'apart.py': program('call'),
    'plugin.py': 'def pytest_report_header():\n    return "from the plugin"\n',
    'compiled.py': program('whisper'),
    'failing.py': 'def idle():\n    print(1)\n\nidle()\nraise ValueError(__file__)\n',
    'test_m.py': `
      import os, subprocess, sys, compiled
      def output(*args):
          return subprocess.check_output([sys.executable, *args]).strip()
      def test_module():
          assert output("-m", "tool") == b"hello"
      def test_script():
          assert output("script.py") == b"hello"
      def test_own_environment():
          env = {"PYTHONPATH": os.getcwd(), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
          assert subprocess.check_output([sys.executable, "-m", "apart"], env=env).strip() == b"hello"
      def test_plugin(tmp_path):
          (tmp_path / "test_none.py").write_text("def test_none(): pass")
          assert b"from the plugin" in output("-m", "pytest", "-p", "plugin", "-c", "pytest.ini", str(tmp_path))
      def test_traceback():
          path = os.path.abspath("failing.py")
          run = subprocess.run([sys.executable, path], capture_output=True, text=True)
          assert (run.returncode, run.stderr.count("File "), run.stderr.splitlines()[-1]) == (1, 1, f"ValueError: {path}")
      def test_compiled():
          assert output("-c", "import runpy; runpy.run_path('compiled.py', run_name='__main__')") == b"hello"
      def test_weak():
          compiled.whisper()
    `,
  });
  const result = await verify();
  expect(verdicts(result)).toEqual({
    greet: 'checked',
    shout: 'checked',
    call: 'checked',
    pytest_report_header: 'checked',
    idle: 'pseudo-tested',
    whisper: 'executed',
  });
  expect(named(result, 'whisper').reason).toMatch(/test_compiled runs it in a program/);
});

test('odd files and odd tests read like plain ones', async () => {
  const { verify } = opened({
    'größe.py': Buffer.from('# coding: latin-1\r\ndef é(x):\r\n\treturn "é" * x\r\n', 'latin1'),
    'marked.py': Buffer.from('\ufeffdef short(x): return x + 1\n\f\ndef each(x):\n    return x + 2\n'),
    'lazy.py': 'def late():\n    return 4\n',
    'told.py': 'def twice(x):\n    """\n    >>> twice(3)\n    6\n    """\n    return x * 2\n',
    'conftest.py':
      'def pytest_configure(config):\n    config.option.doctestmodules = True\n    config.addinivalue_line("markers", "x")\ncollect_ignore = ["lazy.py"]\n',
    'test_m.py': `
      import unittest, pytest, größe, marked
      @pytest.mark.parametrize("x", [2], ids=["a::b [é]"])
      def test_text(x):
          assert größe.é(x) == "éé" and marked.short(x) == 3
      def test_lazy():
          import lazy
          assert lazy.late() == 4
      class TestOld(unittest.TestCase):
          def test_each(self):
              with self.subTest():
                  self.assertEqual(marked.each(1), 3)
    `,
  });
  const checked = ['é', 'late', 'short', 'each', 'twice'].map((name) => [name, 'checked']);
  expect(verdicts(await verify({ depth: 'full' }))).toEqual(Object.fromEntries(checked));
});

test("a test that reads pytest's explanation of a comparison has its say", async () => {
  const { verify } = opened({
    'm.py': 'def expected():\n    return [2]\n\ndef idle():\n    print(1)\n',
    'test_m.py': `
      import pytest, m
      def test_explanation():
          m.idle()
          with pytest.raises(AssertionError, match="At index 0 diff: 1 != 2"):
              assert [1] == m.expected()
    `,
  });
  const expected = { expected: 'checked', idle: 'pseudo-tested' };
  expect(verdicts(await verify())).toEqual(expected);
  expect(verdicts(await verify({ tests: ['test_m.py'], depth: 'quick' }))).toEqual(expected);
});

test("a package's own set-up runs before its tests", async () => {
  const { verify } = opened({
    'm.py': 'def five():\n    return 5\n',
    'tests/__init__.py': 'STATE = []\ndef setup_module():\n    STATE.append(5)\n',
    'tests/test_m.py': 'import m, tests\ndef test_five():\n    assert [m.five()] == tests.STATE[-1:]\n',
  });
  expect(verdicts(await verify())).toEqual({ five: 'checked' });
});

test('a test that a plugin has named catches code that runs at import', async () => {
  const { verify } = opened({
    'm.py': 'def build():\n    return [1]\n\nTABLE = build()\n',
    'conftest.py': `
      import pytest
      def pytest_pycollect_makeitem(collector, name, obj):
          if name.startswith("it_"):
              return pytest.Function.from_parent(collector, name=name[3:], callobj=obj)
    `,
    'test_m.py': 'import m\ndef it_imports():\n    m.TABLE\ndef it_builds():\n    assert m.TABLE == [1]\n',
  });
  expect(verdicts(await verify())).toEqual({ build: 'checked' });
});
