import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

/** Beside the tests' virtual environment, and kept like it. */
const PREFIX = `${dirname(dirname(PYTHON))}-conda env`;
const OWN_FILES = {
  'conda-meta/state': JSON.stringify({ env_vars: { FROM_STATE: 'a value' } }),
  'etc/conda/env_vars.d/package.json': JSON.stringify({ FROM_PACKAGE: 'é' }),
  'etc/conda/activate.d/a-fails.sh': 'echo noise\nno-such-program\n',
  'etc/conda/activate.d/b.sh': 'export FROM_SCRIPT="$CONDA_PREFIX/share\n$FROM_STATE"\n',
};
// libxml2's own activation script sets the last.
const NAMES = ['CONDA_PREFIX', 'FROM_STATE', 'FROM_PACKAGE', 'FROM_SCRIPT', 'XML_CATALOG_FILES'];

test('tests see a conda environment as micromamba activates it', { timeout: 300_000 }, () => {
  if (!existsSync(join(PREFIX, 'bin/pytest'))) {
    execFileSync('micromamba', [
      'create',
      '-qy',
      '-p',
      PREFIX,
      '-c',
      'conda-forge',
      'python=3.12',
      'pytest',
      'libxml2',
    ]);
  }
  for (const [path, text] of Object.entries(OWN_FILES)) {
    mkdirSync(dirname(join(PREFIX, path)), { recursive: true });
    writeFileSync(join(PREFIX, path), text);
  }
  const folder = project(
    {
      'test_env.py': `
        import json, os, pathlib, shutil

        def test_env():
            seen = [os.environ[name] for name in ${JSON.stringify(NAMES)}] + [shutil.which("xmllint")]
            pathlib.Path("seen.json").write_text(json.dumps(seen))
      `,
    },
    join(PREFIX, 'bin/python'),
  );
  execFileSync('micromamba', ['run', '-p', PREFIX, 'python', '-m', 'pytest'], {
    cwd: folder.root,
    stdio: 'pipe',
  });
  const expected = JSON.parse(folder.read('seen.json'));
  folder.remove('seen.json');
  expect(folder.whotests('run').stdout).toMatch(/^1 passed/);
  expect(JSON.parse(folder.read('seen.json'))).toEqual(expected);
});
