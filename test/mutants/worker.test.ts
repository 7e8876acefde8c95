import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { findInterpreter } from '../../src/runner/interpreter.ts';
import { changeOf, PROBE } from '../../src/mutants/trial.ts';
import { Worker } from '../../src/mutants/worker.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

afterEach(() => vi.unstubAllEnvs());

async function start(files, args = []) {
  const p = project(files);
  const python = process.env.WHOTESTS_WORKER_PYTHON ?? PYTHON;
  const worker = new Worker({
    interpreter: await findInterpreter(p.root, { python }),
    args,
    lanes: 2,
    sandbox: { folder: join(p.root, '.whotests/sandbox'), allow: ['began'] },
  });
  onTestFinished(() => worker.dispose());
  const change = (path, before, after) => {
    expect(p.read(path)).toContain(before);
    return changeOf(path, p.read(path), p.read(path).replace(before, after));
  };
  const run = (before, after, trial = {}) =>
    worker.run({ changes: [change('m.py', before, after)], tests: ['test_m.py'], ...trial });
  return { p, worker, change, run };
}

const failures = ({ outcomes }) =>
  Object.fromEntries(
    outcomes.flatMap(({ id, failure }) => (failure ? [[id.split('::').at(-1), failure.kind]] : [])),
  );

const KINDS = {
  'm.py': `
    from __future__ import annotations
    import contextlib, functools

    def plain(x: Missing):
        return x + 1

    def doubled(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args) * 2
        return wrapper

    @doubled
    def decorated():
        return 21

    @functools.lru_cache
    def cached():
        return "cached"

    async def later():
        return "later"

    def numbers():
        yield 100

    class Base:
        def name(self):
            return "base"

    class Child(Base):
        __secret = "child"

        def name(self):
            return super().name() + self.__secret

        @property
        def size(self):
            return 33

    LIMIT = 10

    def build():
        return {"a": 44}

    TABLE = build()

    def marked():
        return "marked"

    MARKED = {marked.__code__}
  `,
  'test_m.py': `
    import asyncio, unittest
    import m
    from m import plain, decorated, cached, later, numbers, Child

    def test_plain(): assert plain(1) == 2
    def test_decorated(): assert decorated() == 42
    def test_cached(): assert cached() == "cached"
    def test_async(): assert asyncio.run(later()) == "later"
    def test_generator(): assert list(numbers()) == [100]
    def test_method(): assert Child().name() == "basechild"
    def test_limit(): assert m.LIMIT == 10
    def test_table(): assert m.TABLE == {"a": 44}
    def test_marked(): assert m.marked() and m.marked.__code__ in m.MARKED

    class TestOld(unittest.TestCase):
        def test_property(self): self.assertEqual(Child().size, 33)
  `,
};

test('changes every kind of function in memory, and no file', async () => {
  const { p, run, worker } = await start(KINDS);
  const original = p.read('m.py');
  expect(failures(await worker.run({ changes: [], tests: ['test_m.py'] }))).toEqual({});
  for (const [before, after, failed, kind = 'assertion'] of [
    ['x + 1', 'x - 1', 'test_plain'],
    ['x + 1', 'x + None', 'test_plain', 'crash'],
    ['return x + 1', 'x += 5\n    return x', 'test_plain'],
    ['* 2', '* 3', 'test_decorated'],
    ['function(*args) * 2', '0', 'test_decorated'],
    ['21', '22', 'test_decorated'],
    ['"cached"', '""', 'test_cached'],
    ['"later"', '""', 'test_async'],
    ['yield 100', 'yield from ()', 'test_generator'],
    ['super().name() + self', 'self', 'test_method'],
    ['33', '34', 'test_property'],
  ]) {
    const result = await run(before, after);
    expect(failures(result), after).toEqual({ [failed]: kind });
    expect(result.importing, after).toBeUndefined();
  }
  expect(failures(await run('LIMIT = 10', 'LIMIT = 11'))).toEqual({ test_limit: 'assertion' });
  expect(failures(await run('44', '45', { fresh: true }))).toEqual({ test_table: 'assertion' });
  // Swapping this code would fail the test although the change is harmless.
  expect(failures(await run('return "marked"', 'return "x"'))).toEqual({});
  expect((await run('x + 1', 'x +')).invalid).toMatch(/SyntaxError/);
  expect((await run('LIMIT = 10', 'LIMIT = 1 / 0')).importing.failure.type).toBe('ZeroDivisionError');
  expect(p.read('m.py')).toBe(original);
  expect(p.python('-m', 'pytest', '-q').stdout).toContain('10 passed');
});

test('runs tests in the given order, says which reached the change, and stops when asked', async () => {
  const { run, change, worker } = await start(KINDS);
  const tests = [
    'test_m.py::test_limit',
    'test_m.py::test_gone',
    'test_m.py::test_plain',
    'test_m.py::test_table',
  ];
  const { outcomes } = await run('x + 1', `${PROBE} or x`, { tests, patience: 0, explain: true });
  expect(outcomes).toMatchObject([
    { id: tests[0], status: 'passed', reached: false },
    { id: tests[2], status: 'failed', reached: true, failure: { frame: { path: 'test_m.py' } } },
  ]);
  const changes = [change('test_m.py', 'm.LIMIT == 10', 'm.LIMIT == 12')];
  const edited = await worker.run({ changes, tests: [tests[0]], explain: true });
  expect(edited.outcomes[0].failure.message).toContain('assert 10 == 12');
});

const SMALL = {
  'm.py': 'def f():\n    return 1\n',
  'test_m.py': 'from m import f\ndef test_f(): assert f() == 1\ndef test_other(): pass\n',
};

describe.each(['fork', 'spawn'])('by %s', (way) => {
  test('a change that loops, eats memory or ends the interpreter is bounded, and the rest runs', async () => {
    if (way === 'spawn') vi.stubEnv('WHOTESTS_FORK', '0');
    const { run } = await start(SMALL);
    const trial = { tests: ['test_m.py::test_f', 'test_m.py::test_other'], limit: () => 0.3 };
    const cases = [
      ['while True: pass', process.platform === 'win32' ? 'Stall' : 'Timeout'],
      ['import os; os._exit(0)', 'Exit'],
      ['return 2', 'AssertionError'],
      ...(process.platform === 'linux' ? [['return bytearray(8 << 30)', 'MemoryError']] : []),
      ...(way === 'fork' ? [['import time; time.sleep(999)', 'Stall']] : []),
    ];
    const results = await Promise.all(cases.map(([text]) => run('return 1', text, trial)));
    expect(results.map(({ outcomes }) => outcomes.map((each) => each.failure?.type))).toEqual(
      cases.map(([, type]) => [type, undefined]),
    );
  });
});

test('a cancelled trial leaves the worker ready', async () => {
  const { p, run, worker, change } = await start(SMALL);
  const stop = new AbortController();
  const changes = [change('m.py', 'return 1', 'open("began", "w").close()\n    while True: pass')];
  const looping = worker.run({ changes, tests: ['test_m.py'] }, stop.signal);
  await vi.waitUntil(() => existsSync(join(p.root, 'began')), 60_000);
  stop.abort();
  await expect(looping).rejects.toThrow(/abort/);
  expect(failures(await run('1', '2'))).toEqual({ test_f: 'assertion' });
});

test('trials that use the same file take turns', async () => {
  const { worker } = await start({
    'test_m.py': `
      import os, time
      def test_file():
          with open("fixed.txt", "x"):
              time.sleep(0.05)
          os.remove("fixed.txt")
    `,
  });
  const results = await Promise.all(
    [1, 2, 3, 4].map(() => worker.run({ changes: [], tests: ['test_m.py'] })),
  );
  expect(results.map(({ outcomes }) => outcomes[0].status)).toEqual(Array(4).fill('passed'));
});

test("the project's options for coverage, workers and reports are off, and its warning filters are on", async () => {
  const { p, run } = await start({
    ...SMALL,
    '.coverage': 'earlier',
    'pytest.ini':
      '[pytest]\naddopts = -n 2 --cov=m --junitxml=out.xml -x -p no:asyncio\nfilterwarnings = error\n',
  });
  for (const fresh of [false, true]) {
    const result = await run('return 1', 'import warnings; warnings.warn("x"); return 1', { fresh });
    expect(result.outcomes.map(({ failure }) => failure?.type)).toEqual(['UserWarning', undefined]);
  }
  expect(readdirSync(p.root).filter((name) => /xml|coverage/.test(name))).toEqual(['.coverage']);
  expect(p.read('.coverage')).toMatch(/^earlier/);
});

test('a broken conftest.py is named', async () => {
  const { run } = await start({ ...SMALL, 'conftest.py': 'import nothing_like_it\n' });
  await expect(run('1', '2')).rejects.toMatchObject({
    code: 'worker-failed',
    message: expect.stringContaining('nothing_like_it'),
  });
});
