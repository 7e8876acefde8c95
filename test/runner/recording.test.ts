import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { project } from '../support/project.ts';
import { lacks, lacksPosix } from '../support/skips.ts';
import { codes, linesOf, outcomes, PYTHON_MINOR, run, withTraceFunction } from './support.ts';

const LIBRARY = ['a', 'b', 'c', 'd', 'e'].map((name) => `def ${name}(*_):\n    return 1\n`).join('');
const allPassed = (result) => expect(new Set(Object.values(outcomes(result)))).toEqual(new Set(['passed']));

/** Makes `import coverage` fail, as where it is not installed. */
const NO_COVERAGE = { 'coverage.py': 'raise ImportError' };

describe.each([
  ['lines', 'as installed', {}],
  ['branches', 'as installed', {}],
  ...(PYTHON_MINOR < 12 ? ['lines', 'branches'].map((record) => [record, 'absent', NO_COVERAGE]) : []),
])('%s, with coverage.py %s', (record, _, more) => {
  test('phases, threads, shared fixtures and late imports', async () => {
    const p = project({
      ...more,
      'lib.py': LIBRARY,
      'late.py': 'import lib\nX = lib.e()',
      'env/pyvenv.cfg': '',
      'env/third.py': 'def f():\n    pass',
      'test_a.py': `
        import sys, threading, types, unittest, pytest, lib
        sys.path.append("env")
        import third
        @pytest.fixture
        def own():
            yield lib.a()
            lib.b()
        @pytest.fixture(scope="session")
        def base():
            lib.c()
        @pytest.fixture(scope="module")
        def shared(request):
            request.getfixturevalue("base")
            yield
            lib.d()
        def test_phases(own): lib.a(); third.f()
        def test_first(shared): pass
        def test_thread():
            thread = threading.Thread(target=lib.a); thread.start(); thread.join()
        def test_second(request): request.getfixturevalue("shared")
        def test_import():
            import late
            lib.b()
        def test_copied_code():
            types.FunctionType(lib.c.__code__.replace(co_name="copy"), {})()
        class Case(unittest.TestCase):
            @classmethod
            def setUpClass(cls): lib.a()
            def test_one(self): pass
            def test_two(self): pass
      `,
    });
    const result = await run(p, { record });
    allPassed(result);
    expect(linesOf(result, 'lib.py')).toEqual({
      'test_phases setup': [2],
      'test_phases run': [2],
      'test_phases teardown': [4],
      'test_first indirect': [6, 8],
      'test_thread run': [2],
      'test_second indirect': [6, 8],
      'test_import run': [4, 10],
      'test_copied_code run': [6],
      'Case::test_one indirect': [2],
      'Case::test_two indirect': [2],
    });
    const { files, opaque, branches } = result.recording;
    expect([...files.get('lib.py').outside.lines]).toEqual([1, 3, 5, 7, 9, 10]);
    expect([...files.keys()].filter((path) => path !== 'coverage.py').sort()).toEqual([
      'late.py',
      'lib.py',
      'test_a.py',
    ]);
    expect([opaque.size, branches]).toEqual([0, record === 'branches']);
  });

  test('code that begins on the line that defines it, in every test that calls it', async () => {
    const p = project({
      ...more,
      'lib.py': 'def f(x): return x\ng = lambda: 1\ndef h(): yield 1\ndef k(x): return (x +\n    1)',
      'test_a.py': `
        import lib
        for _ in range(50): lib.f(1); lib.g(); next(lib.h()); lib.k(1)
        def test_a(): lib.f(1); lib.g(); list(lib.h()); lib.k(1)
        test_b = test_a
      `,
    });
    const lines = [1, 2, 3, 4, 5];
    expect(linesOf(await run(p, { record }), 'lib.py')).toEqual({ 'test_a run': lines, 'test_b run': lines });
  });

  test('subprocesses, however they start and end', async () => {
    const p = project({
      ...more,
      'lib.py': LIBRARY,
      'data.txt': '',
      'script.py': 'x = 1',
      'test_a.py': `
        import multiprocessing, os, subprocess, sys, pytest, lib
        def python(code, *flags, **options):
            return subprocess.run([sys.executable, *flags, "-c", code], **options)
        def test_exit(): python("import lib, os; lib.a(); open('data.txt'); os._exit(0)", check=True)
        @pytest.mark.parametrize("how", [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()])
        def test_pool(how):
            lib.a()
            with multiprocessing.get_context(how).Pool(1) as pool: pool.map(lib.b, [1])
        @pytest.fixture(scope="class")
        def server():
            code = "import lib, sys\\nfor _ in sys.stdin: print(lib.c(), flush=True)"
            with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1, bufsize=0) as child:
                yield child
                child.kill()
        class TestServer:
            def test_one(self, server): server.stdin.write(b"\\n"); server.stdout.readline()
            test_two = test_one
        def test_script(): subprocess.run([sys.executable, "script.py"], check=True)
        def test_isolated(): python("pass", "-I")
        SHOW = "import lib, os; lib.d(); print([v for k, v in os.environ.items() if k.startswith(('WHOTESTS_', 'PYTHONPATH'))])"
        def test_own_environment():
            env = {k: v for k, v in os.environ.items() if not k.startswith(("WHOTESTS_", "PYTHONPATH"))}
            before = dict(env)
            assert python(SHOW, env=env, stdout=-1).stdout.strip() == b"[]" and env == before
        def test_own_path(monkeypatch):
            monkeypatch.setenv("PYTHONPATH", "mine")
            python("import os, multiprocessing as m, lib; assert os.environ['PYTHONPATH'] == 'mine'\\n"
                   "with m.get_context('spawn').Pool(1) as pool: pool.map(lib.e, [1])", check=True)
        def test_git(): subprocess.run(["git", "--version"])
        def test_nothing(): pass
      `,
    });
    const result = await run(p, { record });
    allPassed(result);
    const lines = linesOf(result, 'lib.py');
    const bodies = (key) => lines[key]?.filter((line) => line % 2 === 0);
    expect(bodies('test_exit run')).toEqual([2]);
    expect(linesOf(result, 'script.py')).toEqual({ 'test_script run': [1] });
    expect(bodies('test_pool[spawn] run')).toEqual([2, 4]);
    if (!lacksPosix()) expect(bodies('test_pool[fork] run')).toEqual([2, 4]);
    expect([bodies('test_own_environment run'), bodies('test_own_path run')]).toEqual([[8], [10]]);
    expect(bodies('TestServer::test_two indirect')).toEqual([6]);
    expect(Object.keys(lines).filter((key) => key.startsWith('test_nothing'))).toEqual([]);
    // From Python 3.14 the test's own "WHOTESTS_" is a constant of its code, and so names variables.
    const inputs = [...result.recording.inputs.keys()].filter(
      (key) => PYTHON_MINOR < 14 || !key.startsWith('WHOTESTS_'),
    );
    expect(inputs).toEqual(['data.txt']);
    expect([...result.recording.inputs.get('data.txt').tests]).toEqual([0]);
    expect(Object.fromEntries(result.recording.opaque)).toEqual({
      'test_a.py::test_isolated': expect.stringContaining('isolation'),
      'test_a.py::test_git': 'starts git',
    });
  });
});

test.each([
  ['the usual tracer', () => {}],
  ["coverage.py's trace function", withTraceFunction],
  ['our trace function', (p) => withTraceFunction(p).write(NO_COVERAGE)],
])("arcs equal coverage.py's, with %s", async (_, prepare) => {
  const p = project({
    'lib.py': `
      import asyncio
      def numbers(n):
          for i in range(n):
              if i % 2:
                  yield i
          yield from [7]
      async def wait():
          await asyncio.sleep(0)
          return 1
      def work(n):
          try:
              total = sum(x for x in numbers(n))
              1 / (n - 3)
          except ZeroDivisionError:
              return None
          finally:
              n += asyncio.run(wait())
          while n > 2:
              n -= 1
          return total
    `,
    'test_a.py': 'import lib\ndef test_a(): lib.work(3); lib.work(4)',
  });
  p.python('-m', 'coverage', 'run', '--branch', '-m', 'pytest');
  const read = 'd = coverage.CoverageData(); d.read(); print(json.dumps(d.arcs(os.path.abspath("lib.py"))))';
  const theirs = JSON.parse(p.python('-c', `import coverage, json, os; ${read}`).stdout);
  prepare(p);
  const { outside, footprints } = (await run(p, { record: 'branches' })).recording.files.get('lib.py');
  const ours = [outside, ...footprints].flatMap(({ arcs }) =>
    Array.from({ length: arcs.length / 2 }, (_, i) => `${arcs[2 * i]},${arcs[2 * i + 1]}`),
  );
  expect(new Set(ours)).toEqual(new Set(theirs.map(String)));
});

test('branches are recorded without harm to deep recursion, odd code objects or patched builtins', async () => {
  const p = project({
    'lib.py': `
      def endless(n):
          return endless(n + 1)
      def depth(n):
          try:
              return depth(n + 1)
          except RecursionError:
              return n
      def long(c):
          if c:
              c = [${Array(1500).fill('c or 1').join(', ')}]
          return c
      def plain(c):
          if c:
              c = 2
          return c
    `,
    'test_a.py': `
      import types, pytest, lib
      from unittest import mock
      def test_deep():
          with pytest.raises(RecursionError): lib.endless(0)
          assert lib.depth(0) > 500
      def test_long(): assert len(lib.long(1)) == 1500
      def test_no_lines(): assert types.FunctionType(lib.plain.__code__.replace(${PYTHON_MINOR > 9 ? 'co_linetable' : 'co_lnotab'}=b""), {})(1) == 2
      def test_patched():
          with mock.patch("builtins.sorted") as fake: lib.plain(0)
          fake.assert_not_called()
    `,
  });
  const result = await run(p, { record: 'branches' });
  allPassed(result);
  expect(linesOf(result, 'lib.py')).toMatchObject({
    'test_long run': [9, 10, 11],
    'test_patched run': [13, 15],
  });
});

test('inputs: what was read or listed, but not by the machinery, nor what the run wrote', async () => {
  const p = project({
    'pytest.ini': '[pytest]',
    'lib.py': LIBRARY,
    'pkg/__init__.py': '',
    'pkg/words.bin': '',
    'data/dé.txt': '',
    'settings.json': '{}',
    'test_a.py': `
      import glob, inspect, os, pathlib, pkgutil, sqlite3, pytest, lib
      open("settings.json").close()
      @pytest.fixture(scope="module")
      def shared(): return pathlib.Path("data/dé.txt").read_text()
      def test_0(shared): glob.glob("data/*")
      def test_1(shared):
          with pytest.raises(OSError): open("absent.txt")
      def test_2(tmp_path):
          for path in (pathlib.Path("made.txt"), tmp_path / "x"):
              path.write_text("x"); path.read_text()
      def test_3(): inspect.getsource(lib.a); pkgutil.get_data("pkg", "words.bin")
      def test_4(): assert 0
    `,
  });
  const { inputs } = (await run(p)).recording;
  const shown = [...inputs].map(([path, { outside, tests }]) => [path, outside ? 'outside' : [...tests]]);
  expect(Object.fromEntries(shown)).toEqual({
    'pytest.ini?pytest': 'outside',
    'settings.json': 'outside',
    'data/dé.txt': [0, 1],
    'data/': [0],
    'absent.txt': [1],
    'lib.py': [3],
    'pkg/words.bin': [3],
  });
});

test("a plugin's own state and its reading of source are no inputs; the project's database is", async () => {
  const connect = (name) => `sqlite3.connect("${name}").execute("create table if not exists t (x)")`;
  const p = project({
    'pytest.ini': '[pytest]\naddopts = --cov=lib --cov-report=xml -p hypothesis.reader',
    'lib.py': LIBRARY,
    'site-packages/hypothesis/reader.py': `
      import inspect, pathlib, sqlite3
      def pytest_collection_finish():
          import lib
          inspect.getsource(lib); pathlib.Path("test_a.py").read_bytes(); pathlib.Path("rules.txt").read_bytes()
          ${connect('state.db')}
    `,
    'rules.txt': '',
    'state.db': '',
    'shop.db': '',
    'test_a.py': `import sqlite3\ndef test_a():\n    ${['shop.db', 'new.db', 'new.db'].map(connect).join('; ')}`,
  });
  vi.stubEnv('PYTHONPATH', join(p.root, 'site-packages'));
  onTestFinished(() => vi.unstubAllEnvs());
  p.write({ '.coverage': '' });
  const result = await run(p, { plugins: true });
  allPassed(result);
  expect([...result.recording.inputs.keys()].sort()).toEqual(['pytest.ini?pytest', 'rules.txt', 'shop.db']);

  p.write({ '.coverage': 'mine', 'coverage.xml': 'mine' });
  for (const aside of [{ collectOnly: true }, { record: false }]) {
    expect(codes(await run(p, { plugins: true, ...aside }))).toEqual([]);
    expect([p.read('.coverage'), p.read('coverage.xml')]).toEqual(['mine', 'mine']);
  }
});

test('mocks of the file system neither mislead the recorder nor see it', async () => {
  const p = project({
    'deep/data.txt': '',
    'test_a.py': `
      import contextlib, pytest
      from unittest import mock
      NAMES = "path.exists path.islink path.realpath path.abspath listdir getcwd stat lstat access lseek"
      def test_a():
          with contextlib.ExitStack() as stack:
              mocks = [stack.enter_context(mock.patch(f"os.{name}")) for name in NAMES.split()]
              open("deep/data.txt").close()
          assert not any(each.called for each in mocks)
    `,
  });
  const result = await run(p);
  allPassed(result);
  expect([...result.recording.inputs.keys()]).toEqual(['deep/data.txt']);
});

test("a subprocess still runs the environment's own sitecustomize", async () => {
  const p = project({
    'site/sitecustomize.py': 'import sys; sys.customized = True',
    'test_a.py': `
      import os, subprocess, sys
      def test_a(monkeypatch):
          monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"] + os.pathsep + "site")
          subprocess.run([sys.executable, "-c", "import sys; sys.customized"], check=True)
    `,
  });
  allPassed(await run(p));
});

test('a test that takes the trace function is opaque, and the next is recorded', async () => {
  const p = project({
    'lib.py': LIBRARY,
    'test_a.py': 'import sys, lib\ndef test_a(): sys.settrace(None)\ndef test_b(): lib.a()',
  });
  const result = await run(withTraceFunction(p), { record: 'branches' });
  expect([...result.recording.opaque.keys()]).toEqual(['test_a.py::test_a']);
  expect(linesOf(result, 'lib.py')).toEqual({ 'test_b run': [2] });
});

test('pytest-cov goes on beside sys.monitoring, and is off where both need the trace function', async ({
  skip,
}) => {
  const p = project({
    'pytest.ini': '[pytest]\naddopts = --cov=lib --cov-fail-under=99',
    'lib.py': LIBRARY,
    'test_a.py': 'import lib\ndef test_a(): lib.a()\ndef test_b(): lib.a()',
  });
  const expected = { 'test_a run': [2], 'test_b run': [2] };
  const traced = await run(withTraceFunction(p), { plugins: true });
  vi.unstubAllEnvs();
  expect([codes(traced), linesOf(traced, 'lib.py')]).toEqual([['not-recorded'], expected]);
  expect(existsSync(join(p.root, '.coverage'))).toBe(false);
  skip(lacks('Python 3.12', PYTHON_MINOR >= 12), 'The rest needs sys.monitoring.');
  for (const record of ['lines', 'branches']) {
    const whole = await run(p, { plugins: true, record });
    expect(linesOf(whole, 'lib.py')).toEqual(expected);
    expect(whole.output).toMatch(/lib\.py +10 +4 +60%/);
    expect(whole.problems).toMatchObject([{ code: 'pytest-error', cause: expect.stringContaining('99%') }]);
  }
  expect(codes(await run(p, { plugins: true, tests: ['test_a.py::test_a'] }))).toEqual([]);
});

test.skipIf(lacksPosix())('a workspace that is reached through a link', async () => {
  const p = project({
    'real/pytest.ini': '[pytest]',
    'real/lib.py': LIBRARY,
    'real/test_a.py': 'import lib\ndef test_a(): lib.a()',
  });
  symlinkSync(join(p.root, 'real'), join(p.root, 'link'));
  const result = await run({ root: join(p.root, 'link') }, { args: ['-o', `pythonpath=${p.root}/link`] });
  expect(linesOf(result, 'lib.py')).toEqual({ 'test_a run': [2] });
});
