import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { PYTHON } from '../support/python.ts';

test('the Python unit tests pass', () => {
  const { status, stdout, stderr } = spawnSync(PYTHON, ['-B', '-m', 'pytest', '-q'], {
    cwd: import.meta.dirname,
    env: { ...process.env, PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' },
    encoding: 'utf8',
  });
  expect(status, stdout + stderr).toBe(0);
  for (const line of stdout.match(/^SKIPPED .*/gm) ?? []) console.warn(line);
});
