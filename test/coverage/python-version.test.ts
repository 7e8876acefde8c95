import { expect, test, vi } from 'vitest';
import { readCoverageConfig } from '../../src/coverage/config.ts';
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
