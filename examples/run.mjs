// Gives the example project a virtual environment with pytest, runs its tests, and asks about them.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

const shop = join(import.meta.dirname, 'shop');
const windows = process.platform === 'win32';
const python = join(shop, '.venv', windows ? 'Scripts/python.exe' : 'bin/python');

function run(program, args) {
  const { status, error } = spawnSync(program, args, { cwd: shop, stdio: 'inherit' });
  if (error) console.error(`${program} could not be started: ${error.message}`);
  if (status !== 0) process.exit(status ?? 2);
}

if (spawnSync(python, ['-c', 'import pytest']).status !== 0) {
  run(windows ? 'python' : 'python3', ['-m', 'venv', '.venv']);
  run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', 'pytest']);
}
for (const args of [['run'], ['covering', 'Cart.total'], ['covered-by', 'test_total_with_code']]) {
  console.log(`\n$ whotests ${args.join(' ')}`);
  run(process.execPath, [join(import.meta.dirname, '../dist/cli.js'), ...args]);
}
