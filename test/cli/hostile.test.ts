import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CLI, project } from '../support/project.ts';
import { lacksLinux } from '../support/skips.ts';

const BASE = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'm.py': 'def one():\n    return 1\n',
  'test_m.py': 'import m\ndef test_one():\n    assert m.one() == 1\n',
};
const LONG = { timeout: 60_000, interval: 100 };
const SLOW_PATTERN = {
  '.coveragerc': '[report]\nexclude_also = (a+)+b\n',
  'slow.py': `${'a'.repeat(60)} = 1\n`,
};

function start(made, ...args) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd: made.root, env: made.env });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

/** A zombie has ended: a container may have nobody to collect it. */
function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return false;
  }
}

test('brackets nested beyond Python’s limit are a syntax error, before and after an edit', () => {
  const deep = `x = ${'('.repeat(50_000)}${')'.repeat(50_000)}\n`;
  const made = project({ ...BASE, 'd.py': deep });
  expect(made.whotests('run').status).toBe(0);
  made.write({ 'd.py': `${deep}z = 1\n` });
  expect(made.whotests('analyze', 'd.py').stdout).toContain('too many nested brackets');
  expect(made.whotests('affected').status).toBe(0);
});

test('an exclusion pattern that backtracks without end is named', () => {
  const made = project({ ...BASE, ...SLOW_PATTERN });
  expect(made.whotests('analyze', 'slow.py')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"(a+)+b" takes too long'),
  });
});

test('a file pattern that backtracks without end is named', () => {
  const omit = `${'*a'.repeat(20)}*b`;
  const made = project({
    ...BASE,
    '.coveragerc': `[run]\nomit = ${omit}\n`,
    [`${'a'.repeat(80)}.py`]: 'x = 1\n',
  });
  expect(made.whotests('run').stdout).toContain('too many stars');
});

describe.skipIf(lacksLinux())('on Linux', () => {
  test('pipes, devices and link loops are passed over', () => {
    const made = project(BASE);
    execFileSync('mkfifo', ['pipe.py', 'pyproject.toml', 'setup.cfg', '.coveragerc'], { cwd: made.root });
    symlinkSync('/dev/zero', join(made.root, 'zero.py'));
    symlinkSync('loop.py', join(made.root, 'loop.py'));
    expect(made.whotests('run').stdout).toContain('coverage 100%');
    for (const path of ['pipe.py', 'zero.py', 'loop.py'])
      expect(made.whotests('analyze', path).status).toBe(2);
  });

  test('SIGTERM ends the command while its thread is busy', async () => {
    const child = start(project({ ...BASE, ...SLOW_PATTERN }), 'analyze', 'slow.py');
    const userTicks = () => Number(readFileSync(`/proc/${child.pid}/stat`, 'latin1').split(' ')[13]);
    await vi.waitFor(() => expect(userTicks()).toBeGreaterThan(50), LONG);
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([null, 'SIGTERM']);
  });

  const SLEEP = 'import os, time\nprint(os.getpid(), file=open(NOTE, "w"), flush=True)\ntime.sleep(100)\n';
  test.each([
    ['run', 'conftest.py'],
    ['watch', 'conftest.py'],
    ['doctor', 'sitecustomize.py'],
  ])('SIGTERM to %s ends a Python that hangs in %s', async (command, path) => {
    const made = project(BASE);
    made.write({ [path]: SLEEP.replace('NOTE', JSON.stringify(join(made.root, 'pid'))) });
    made.env.PYTHONPATH = made.root;
    const child = start(made, command);
    const pid = await vi.waitFor(() => /^\d+(?=\n)/.exec(made.read('pid'))[0], LONG);
    child.kill('SIGTERM');
    await once(child, 'exit');
    await vi.waitFor(() => expect(isRunning(pid)).toBe(false), LONG);
  });
});
