import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const REPOSITORY = resolve(import.meta.dirname, '../..');
const VENV = process.env.WHOTESTS_TEST_VENV ?? join(REPOSITORY, '.cache/venv');

/** A program in a virtual environment. */
export function venvProgram(name, venv = VENV) {
  return process.platform === 'win32' ? join(venv, 'Scripts', `${name}.exe`) : join(venv, 'bin', name);
}

/** The tests' own interpreter, with test/requirements.txt installed. */
export const PYTHON = venvProgram('python');

/** Makes the virtual environment from WHOTESTS_TEST_PYTHON or the system's Python, unless it is current. */
export function prepareVenv() {
  const requirements = join(REPOSITORY, 'test/requirements.txt');
  const stamp = join(VENV, 'requirements.txt');
  const wanted = readFileSync(requirements, 'utf8');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  const base = process.env.WHOTESTS_TEST_PYTHON ?? (process.platform === 'win32' ? 'python' : 'python3');
  execFileSync(base, ['-m', 'venv', VENV], { stdio: 'inherit' });
  execFileSync(PYTHON, ['-m', 'pip', 'install', '--quiet', '-r', requirements], { stdio: 'inherit' });
  writeFileSync(stamp, wanted);
}
