import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { hashOf } from '../../src/hash.ts';

export const REPOSITORY = resolve(import.meta.dirname, '../..');
const { WHOTESTS_TEST_PYTHON, WHOTESTS_TEST_PYTEST: PYTEST } = process.env;
const BASE = WHOTESTS_TEST_PYTHON ?? (process.platform === 'win32' ? 'python' : 'python3');
const VENV = process.env.WHOTESTS_TEST_VENV ?? join(REPOSITORY, `.cache/venv-${variant()}`);

/** Each interpreter and each pytest gets an environment of its own. */
function variant() {
  const code = 'import sys; print(sys.base_prefix, sys.version)';
  return hashOf(`${execFileSync(BASE, ['-c', code], { encoding: 'utf8' })} ${PYTEST}`).slice(0, 8);
}

/** A program in a virtual environment. */
export function venvProgram(name, venv = VENV) {
  return process.platform === 'win32' ? join(venv, 'Scripts', `${name}.exe`) : join(venv, 'bin', name);
}

/** The tests' own interpreter, with test/requirements.txt installed. */
export const PYTHON = venvProgram('python');

/**
 * Makes the virtual environment from WHOTESTS_TEST_PYTHON or the system's Python, unless it is current. With
 * WHOTESTS_TEST_PYTEST, such as `7.4`, it has that pytest and the newest of the other packages that fit.
 */
export function prepareVenv() {
  const requirements = join(REPOSITORY, 'test/requirements.txt');
  const stamp = join(VENV, 'requirements.txt');
  const wanted = readFileSync(requirements, 'utf8');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  execFileSync(BASE, ['-m', 'venv', VENV], { stdio: 'inherit' });
  const packages = PYTEST ? [...wanted.match(/^[\w-]+/gm), `pytest==${PYTEST}.*`] : ['-r', requirements];
  execFileSync(PYTHON, ['-m', 'pip', 'install', '--quiet', ...packages], { stdio: 'inherit' });
  writeFileSync(stamp, wanted);
}

/**
 * An interpreter with pytest and these pinned packages alone, made on first use. Plugins get environments of
 * their own, because pytest loads every plugin that is installed.
 */
export function pythonWith(...packages) {
  const pytest = packages.some((each) => /^pytest[=<]/.test(each)) ? [] : [`pytest==${PYTEST ?? '9.2'}.*`];
  const venv = `${VENV}-with-${hashOf(packages.join(' ')).slice(0, 8)}`;
  if (!existsSync(venv)) {
    const draft = `${venv}.${process.pid}`;
    execFileSync(PYTHON, ['-m', 'venv', '--without-pip', draft]);
    const pip = ['-m', 'pip', '--python', venvProgram('python', draft)];
    execFileSync(PYTHON, [...pip, 'install', '--quiet', ...pytest, ...packages]);
    // Another test file may have made it meanwhile.
    if (existsSync(venv)) rmSync(draft, { recursive: true });
    else renameSync(draft, venv);
  }
  return venvProgram('python', venv);
}
