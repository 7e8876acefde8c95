import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { assetPath } from '../../src/assets.ts';
import { project } from '../support/project.ts';
import { PYTHON, venvProgram } from '../support/python.ts';
import { lacksPosix } from '../support/skips.ts';
import { codes, failureOf, isRunning, outcomes, PATIENTLY, run } from './support.ts';

const between = (body) => ({
  'test_a.py': `import os, sys, time\ndef test_before(): pass\ndef test_bad():\n    ${body}\ndef test_after(): pass`,
});

describe('a run that cannot start', () => {
  test('no pytest', async () => {
    const p = project(between('pass'));
    p.python('-m', 'venv', '--without-pip', 'bare');
    const python = venvProgram('python', join(p.root, 'bare'));
    expect(await run(p, { settings: { python } })).toMatchObject({
      ending: 'broken',
      problems: [{ code: 'no-pytest', cause: expect.stringContaining(python) }],
    });
  });

  test('a command that is not Python', async () => {
    const command = [process.execPath, '-e', 'console.log("no such service"); process.exit(7)'];
    const result = await run(project(), { settings: { command } });
    expect(result.problems).toMatchObject([
      { code: 'no-python', cause: expect.stringMatching(/7.*no such s/) },
    ]);
  });

  test.each([
    ['no tests', {}, 'no-tests', 'found no tests'],
    [
      'a broken conftest',
      { 'conftest.py': 'x = 1\n1 / 0' },
      'broken-conftest',
      'ZeroDivision.*conftest.py:2',
    ],
    ['a deeper one', { 'a/conftest.py': 'def (', 'a/test_a.py': '' }, 'broken-conftest', 'a/conftest.py:1'],
    ['an unknown option', { 'pytest.ini': '[pytest]\naddopts = --nope' }, 'usage-error', '--nope'],
    ['a broken configuration', { 'pyproject.toml': '[tool' }, 'usage-error', 'table declaration'],
    ['a missing plugin', { 'pytest.ini': '[pytest]\naddopts = -p absent' }, expect.any(String), 'absent'],
    ['a broken hook', { 'conftest.py': 'def pytest_configure(): 1 / 0' }, 'pytest-error', 'ZeroDivision'],
    ['an exit in a conftest', { 'conftest.py': 'raise SystemExit(0)' }, 'pytest-error', 'status 0'],
    ['an exit on import', { 'test_a.py': 'import os; os._exit(0)' }, 'crash', 'test_a.py ended Python'],
  ])('%s', async (_, files, code, words) => {
    const { problems, recording } = await run(project(files));
    expect(problems).toMatchObject([{ code }]);
    expect(problems[0].warning).toBeUndefined();
    expect(`${problems[0].cause} ${problems[0].fix}`).toMatch(new RegExp(words, 's'));
    expect(recording.tests).toEqual([]);
  });
});

test('a file that cannot be collected is named, and the others run', async () => {
  const p = project({
    ...between('pass'),
    'test_b.py': 'import lib',
    'lib.py': 'y = 1\nx = (',
    'test_c.py': 'import nope',
  });
  const result = await run(p);
  expect(result.results).toHaveLength(3);
  expect(result.problems).toMatchObject([
    {
      code: 'collection-error',
      test: 'test_b.py',
      fix: 'Correct lib.py:2.',
      failure: { type: 'SyntaxError' },
    },
    { code: 'collection-error', test: 'test_c.py', fix: expect.stringContaining('Install nope') },
  ]);
  expect([result.recording.complete, result.existing('test_b.py::test_x')]).toEqual([false, true]);
});

describe.each(['1', '0'])('with WHOTESTS_FORK=%s', (fork) => {
  const use = () => {
    vi.stubEnv('WHOTESTS_FORK', fork);
    onTestFinished(() => vi.unstubAllEnvs());
  };

  test.each([
    ['hangs', 'time.sleep(1000)', 'timeout', 'timeout', /did not end within 2 s, at test_a.py:4 in test_bad/],
    ['segfaults', 'import ctypes; ctypes.string_at(1)', 'crashed', 'crash', /SIGSEGV.*at test_a.py:4/],
    ['exits', 'os._exit(0)', 'crashed', 'crash', /ended Python with exit code 0/],
  ])('a test that %s is named, and the results so far are kept', async (_, body, ending, code, cause) => {
    use();
    const result = await run(project(between(body)), { timeout: code === 'timeout' ? 2 : 0 });
    expect(outcomes(result)).toEqual({ test_before: 'passed', test_bad: 'failed' });
    expect(result).toMatchObject({ ending, problems: [{ code, test: 'test_a.py::test_bad' }] });
    expect(result.problems[0].cause).toMatch(cause);
    expect(result.recording).toMatchObject({ tests: ['test_a.py::test_before'], complete: false });
  });

  const FAMILY = between(
    'import subprocess; child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(1000)"], start_new_session=True); ' +
      'open("draft", "w").write(f"{os.getpid()} {child.pid}"); os.rename("draft", "pids"); time.sleep(1000)',
  );
  const pidsOf = async (p) => {
    await vi.waitUntil(() => existsSync(join(p.root, 'pids')), PATIENTLY);
    return p.read('pids').split(' ').map(Number);
  };

  test('cancelling ends the whole tree', async () => {
    use();
    const [p, controller] = [project(FAMILY), new AbortController()];
    const running = run(p, {}, { signal: controller.signal });
    const pids = await pidsOf(p);
    controller.abort();
    const result = await running;
    expect([result.ending, outcomes(result)]).toEqual(['cancelled', { test_before: 'passed' }]);
    await expect.poll(() => pids.filter(isRunning), PATIENTLY).toEqual([]);
  });

  test('the tree ends when its parent is killed', async () => {
    const p = project(FAMILY);
    const python = spawn(PYTHON, ['-m', 'whotests_plugin'], {
      cwd: p.root,
      env: { ...process.env, PYTHONPATH: assetPath('src/plugin') },
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const setup = { root: '.', args: [], record: false, warm: false, fork: fork === '1' };
    python.stdin.write(`${JSON.stringify(setup)}\n{"do":"run"}\n`);
    const pids = await pidsOf(p);
    // All that a process sees of its parent's death.
    python.stdin.destroy();
    await expect.poll(() => [python.pid, ...pids].filter(isRunning), PATIENTLY).toEqual([]);
  });
});

test.skipIf(lacksPosix()).each(['1', '0'])(
  'a hang in C that holds the interpreter still shows its place, with WHOTESTS_FORK=%s',
  async (fork) => {
    vi.stubEnv('WHOTESTS_FORK', fork);
    onTestFinished(() => vi.unstubAllEnvs());
    const result = await run(project(between('import re; re.match("(a+)+$", "a" * 99 + "b")')), {
      timeout: 2,
    });
    expect(failureOf(result, 'test_bad')).toMatchObject({
      type: 'Timeout',
      statement: expect.stringContaining('re.m'),
    });
  },
);

test("a worker's crash and a worker's hang are named", async () => {
  const crashed = await run(project(between('os._exit(3)')), { plugins: true, workers: 1 });
  expect(outcomes(crashed)).toEqual({ test_before: 'passed', test_bad: 'failed', test_after: 'passed' });
  expect(crashed).toMatchObject({ ending: 'crashed', problems: [{ test: 'test_a.py::test_bad' }] });
  const hung = await run(project(between('time.sleep(1000)')), { plugins: true, workers: 1, timeout: 2 });
  expect(hung.problems[0].cause).toMatch(/test_bad did not end.*test_a.py:4/);
});

test.each([[[]], [['-s']]])('a test that reads stdin fails at once, given %j', async (args) => {
  const result = await run(project(between('input()')), { args });
  expect(outcomes(result)).toEqual({ test_before: 'passed', test_bad: 'failed', test_after: 'passed' });
});

test.each([[[]], [['-s']]])('a test that floods its output is named, given %j', async (args) => {
  const flood = 'print(\'{"event":"done","status":0}\'); [print("x" * 2**20) for _ in range(40)]; assert 0';
  const result = await run(project(between(flood)), { args });
  expect(outcomes(result)).toEqual({ test_before: 'passed', test_bad: 'failed', test_after: 'passed' });
  expect(result.problems).toMatchObject([
    { code: 'output-flood', test: 'test_a.py::test_bad', warning: true },
  ]);
  expect(JSON.stringify(result).length).toBeLessThan(100_000);
});

test('what a test leaves open or suspended is finalized as Python ends', () => {
  const leaving = (code) => {
    const p = project({
      'lib.py': `def f(): pass\n${code}`,
      'test_a.py': 'from lib import f\ndef test_a(): pass',
    });
    expect(p.whotests('run').status).toBe(0);
    return p.read('note');
  };
  const note = 'with open("note", "w") as file: file.write("kept")';
  expect(leaving('LOG = open("note", "w"); LOG.write("kept")')).toBe('kept');
  expect(leaving(`class A:\n  def __del__(self, open=open):\n    ${note}\nA.one = A()`)).toBe('kept');
  expect(leaving(`def g(open=open):\n  try: yield\n  finally:\n    ${note}\nG = g(); next(G)`)).toBe('kept');
});

test('pytest.exit with status 0 is not a pass', async () => {
  const result = await run(project(between('import pytest; pytest.exit("enough", 0)')));
  expect(result).toMatchObject({
    ending: 'stopped',
    problems: [{ code: 'interrupted', test: 'test_a.py::test_bad' }],
  });
});

test('one worker needs no pytest-xdist', async () => {
  const result = await run(project(between('pass')), { workers: 1 });
  expect([result.results.length, codes(result)]).toEqual([3, []]);
});
