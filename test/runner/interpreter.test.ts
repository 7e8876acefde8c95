import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { environmentFingerprint } from '../../src/runner/environment.ts';
import { findInterpreter } from '../../src/runner/interpreter.ts';
import { spawnPython } from '../../src/runner/process.ts';
import { findPytestRoots, rootOf } from '../../src/runner/roots.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';
import { lacksPosix } from '../support/skips.ts';
import { linesOf, run } from './support.ts';

beforeEach(() => {
  for (const name of ['WHOTESTS_PYTHON', 'VIRTUAL_ENV', 'CONDA_PREFIX', 'UV_PROJECT_ENVIRONMENT']) {
    vi.stubEnv(name, undefined);
  }
});
afterEach(() => vi.unstubAllEnvs());

function withPrograms(programs, files = {}) {
  const p = project({ ...programs, ...files });
  for (const path of Object.keys(programs)) chmodSync(join(p.root, path), 0o755);
  return p;
}
const environments = (...names) => Object.fromEntries(names.map((name) => [`${name}/bin/python`, '']));

describe.skipIf(lacksPosix())('finding the interpreter', () => {
  test('each source gives way to the one before it', async () => {
    const p = withPrograms(
      {
        ...environments('forced', 'set', 'editor', 'active', '.venv', 'poetic', 'conda/envs/shop', 'system'),
        'system/bin/poetry': '#!/bin/sh\necho "$PWD/poetic"',
      },
      { 'poetry.lock': '', 'environment.yml': '\ufeffname: shop\r\n' },
    );
    const settings = { python: 'set', editorPython: join(p.root, 'editor/bin/python') };
    vi.stubEnv('PATH', join(p.root, 'system/bin'));
    vi.stubEnv('WHOTESTS_PYTHON', 'forced/bin/python');
    vi.stubEnv('VIRTUAL_ENV', join(p.root, 'active'));
    vi.stubEnv('MAMBA_ROOT_PREFIX', join(p.root, 'conda'));
    for (const [expected, remove] of [
      ['set', () => delete settings.python],
      ['forced', () => vi.stubEnv('WHOTESTS_PYTHON', undefined)],
      ['editor', () => delete settings.editorPython],
      ['active', () => vi.stubEnv('VIRTUAL_ENV', undefined)],
      ['.venv', () => p.remove('.venv')],
      ['poetic', () => p.remove('poetry.lock')],
      ['conda/envs/shop', () => p.remove('environment.yml')],
      ['system', () => p.remove('system')],
    ]) {
      expect((await findInterpreter(p.root, settings)).command).toEqual([
        join(p.root, expected, 'bin/python'),
      ]);
      remove();
    }
    await expect(findInterpreter(p.root, {})).rejects.toMatchObject({ code: 'no-python' });
    await expect(findInterpreter(p.root, { python: 'typo' })).rejects.toThrow('typo');
  });

  test("in a monorepo, a project's own environment comes before the workspace's", async () => {
    const p = withPrograms(environments('.venv', 'api/.venv'), { 'web/x': '' });
    vi.stubEnv('VIRTUAL_ENV', join(p.root, '.venv'));
    const found = await Promise.all(['api', 'web'].map((folder) => findInterpreter(folder, {}, p.root)));
    expect(found.map(({ command }) => command[0])).toEqual(
      ['api/.venv', '.venv'].map((folder) => join(p.root, folder, 'bin/python')),
    );
  });

  test.each([[['uv', 'run']], [['uv', 'run', 'pytest']], [['uv', 'run', 'python', '-m', 'pytest']]])(
    'the command %j starts Python',
    async (command) => {
      const p = withPrograms({ uv: '' });
      vi.stubEnv('PATH', p.root);
      expect((await findInterpreter(p.root, { command })).command).toEqual([
        join(p.root, 'uv'),
        'run',
        'python',
      ]);
    },
  );

  test('a custom command that shares only stdio and the files, at another path', async () => {
    const elsewhere = project();
    const script = `#!/bin/sh\necho starting; cp -R . "${elsewhere.root}"; cd "${elsewhere.root}"\nenv -i PATH="${dirname(PYTHON)}" "$@"`;
    const p = withPrograms(
      { container: script },
      {
        'lib.py': 'def f():\n    pass',
        'test_a.py': 'import lib, time\ndef test_a(): lib.f()\ndef test_b(): time.sleep(999)',
      },
    );
    const result = await run(p, { settings: { command: ['./container'] }, timeout: 2 });
    expect(linesOf(result, 'lib.py')).toEqual({ 'test_a run': [2] });
    expect(result.problems).toMatchObject([{ cause: expect.stringContaining('at test_a.py:3') }]);
  });

  test('the fingerprint follows installed packages, and not where they are', async () => {
    const files = {
      '.venv/pyvenv.cfg': 'version = 3.12.1',
      '.venv/lib/python3.12/site-packages/a-1.dist-info/x': '',
    };
    const [p, q] = [0, 1].map(() => withPrograms(environments('.venv'), files));
    const print = async ({ root }) => environmentFingerprint(await findInterpreter(root, {}));
    expect(await print(p)).toBe(await print(q));
    p.write({ '.venv/lib/python3.12/site-packages/b-1.dist-info/x': '' });
    expect(await print(p)).not.toBe(await print(q));
  });
});

test('our secrets stay with us', async () => {
  vi.stubEnv('GITHUB_TOKEN', 'ours');
  vi.stubEnv('OPENAI_API_KEY', 'ours');
  vi.stubEnv('DATABASE_URL', 'theirs');
  const interpreter = await findInterpreter(project().root, { python: PYTHON });
  const values = await text(
    spawnPython(interpreter, ['-c', 'import os; print([*os.environ.values()])']).stdout,
  );
  expect([values.includes("'theirs'"), values.includes("'ours'")]).toEqual([true, false]);
});

test('pytest roots', () => {
  const roots = (files, settings = {}) => {
    const python = Object.keys(files).filter((path) => path.endsWith('.py'));
    return findPytestRoots(project(files).root, python, settings);
  };
  const projects = { 'a/pyproject.toml': '', 'a/tests/test_a.py': '', 'b/pytest.ini': '', 'b/test_b.py': '' };
  const configured = { ...projects, 'pyproject.toml': '\ufeff[tool.pytest.ini_options]\r\n' };
  expect(roots({})).toEqual(['.']);
  expect(roots(projects)).toEqual(['a', 'b']);
  expect(roots({ ...projects, 'tests/test_c.py': '' })).toEqual(['.', 'a', 'b']);
  expect(roots(configured)).toEqual(['.']);
  expect(roots({ ...configured, 'a/.venv/pyvenv.cfg': '' })).toEqual(['.', 'a']);
  expect(roots(projects, { roots: ['.\\b\\'] })).toEqual(['b']);
  expect(['a/x.py::t', 'ab/x.py'].map((id) => rootOf(['.', 'a'], id))).toEqual(['a', '.']);
});
