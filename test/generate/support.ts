import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { generateTests } from '../../src/generate/generate-tests.ts';
import { open } from '../support/covered.ts';
import { PYTHON, venvProgram } from '../support/python.ts';

/** The budget is far more than these small modules need, so a search ends when it runs out of ideas. */
export function generateIn(made, request, job = {}) {
  return generateTests(open(made, { settings: { python: PYTHON } }), { budgetSeconds: 90, ...request }, job);
}

/** Runs the tests with plain pytest, as a user would after saving them. */
export function pytestOn(made, { testCode }, ...args) {
  made.write({ 'test_generated.py': Buffer.from(testCode) });
  const options = ['-q', '-W', 'error', '-p', 'no:cacheprovider'];
  const env = { ...made.env, PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' };
  return spawnSync(PYTHON, ['-m', 'pytest', ...options, 'test_generated.py', ...args], {
    cwd: made.root,
    env,
    encoding: 'utf8',
  });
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
    'I001,PT009,PT011,PT027',
  );
  expect(status, stdout).toBe(0);
  expect(ruff('format').stdout).toBe(testCode);
}
