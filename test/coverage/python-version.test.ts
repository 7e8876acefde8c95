import { expect, test, vi } from 'vitest';
import { readCoverageConfig } from '../../src/coverage/configuration/config.ts';
import { project } from '../support/project.ts';

test("statements follow the version of the project's environment", () => {
  vi.stubEnv('WHOTESTS_PYTHON', '');
  const { root } = project({
    '.venv/pyvenv.cfg': 'home = /usr/bin\nversion_info = 3.14.0\n',
    'old/venv/pyvenv.cfg': 'version = 3.12.1\n',
  });
  expect(readCoverageConfig(root).exclusions.lazyAnnotations).toBe(true);
  expect(readCoverageConfig(root, 'old').exclusions.lazyAnnotations).toBeUndefined();
  vi.unstubAllEnvs();
});

test('a chosen interpreter comes before the environments that are found', () => {
  vi.stubEnv('WHOTESTS_PYTHON', '');
  const { root } = project({
    '.venv/pyvenv.cfg': 'version = 3.12.1\n',
    'envs/new/pyvenv.cfg': 'version = 3.14.0\n',
  });
  const isLazy = (settings) => readCoverageConfig(root, '', settings).exclusions.lazyAnnotations ?? false;
  const spellings = [
    'envs/new',
    'envs/new/bin/python',
    'envs/new/Scripts/python.exe',
    'python3.14',
    'Python314/python.exe',
  ];
  for (const python of spellings) expect([python, isLazy({ python })]).toEqual([python, true]);
  expect(isLazy({ editorPython: 'envs/new/bin/python' })).toBe(true);
  expect(isLazy({ python: 'python3.13', editorPython: 'envs/new/bin/python' })).toBe(false);
  expect(isLazy({})).toBe(false);
  vi.unstubAllEnvs();
});
