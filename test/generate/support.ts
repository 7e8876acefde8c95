import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { generateTests } from '../../src/workspace/generate.ts';
import { open } from '../support/covered.ts';
import { PYTHON, venvProgram } from '../support/python.ts';

/** The budget is far more than these small modules need, so a search ends when it runs out of ideas. */
export function generateIn(made, request, job = {}) {
  return generateTests(open(made, { settings: { python: PYTHON } }), { budgetSeconds: 90, ...request }, job);
}

/** Runs the tests with plain pytest, as a user would after saving them. */
export function pytestOn(made, { testCode }, ...args) {
  made.write({ 'test_generated.py': Buffer.from(testCode) });
  return made.python(
    '-m',
    'pytest',
    '-q',
    '-W',
    'error',
    '--disable-plugin-autoload',
    '-p',
    'no:cacheprovider',
    'test_generated.py',
    ...args,
  );
}

export function expectClean({ testCode }) {
  const ruff = (...args) =>
    spawnSync(venvProgram('ruff'), [...args, '--isolated', '--no-cache', '--stdin-filename', 'test_it.py'], {
      input: testCode,
      encoding: 'utf8',
    });
  const { stdout, status } = ruff(
    'check',
    '--extend-select',
    'E,F,W,B,UP,SIM,PT,C4',
    '--ignore',
    'I001,PT011',
  );
  expect(status, stdout).toBe(0);
  expect(ruff('format').stdout).toBe(testCode);
}
