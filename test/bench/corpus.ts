import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { venvProgram } from '../support/python.ts';

/**
 * Real projects, from their source distributions. `source` is the package's folder; `args` are pytest's. `options`
 * are the lines of a pytest.ini that replaces the project's configuration.
 */
export const CORPUS = {
  click: { pin: 'click==8.5.1', source: 'src/click', needs: [], args: [] },
  jinja2: { pin: 'jinja2==3.1.6', source: 'src/jinja2', needs: ['trio'], args: [] },
  marshmallow: {
    pin: 'marshmallow==4.4.0',
    source: 'src/marshmallow',
    needs: ['simplejson', 'tzdata'],
    args: [],
  },
  marshmallow3: {
    pin: 'marshmallow==3.23.0',
    source: 'src/marshmallow',
    needs: ['simplejson', 'tzdata'],
    args: [],
  },
  'more-itertools': { pin: 'more-itertools==11.2.1', source: 'more_itertools', needs: [], args: [] },
  boltons: { pin: 'boltons==26.2.0', source: 'boltons', needs: [], args: [] },
  bioframe: {
    pin: 'bioframe==0.8.0',
    source: 'bioframe',
    needs: ['pandas==2.3.3'],
    args: [],
    options: ['testpaths = tests/test_ops_select.py tests/test_core_c*.py tests/test_extras.py'],
  },
  aiojobs: {
    pin: 'aiojobs==1.4.0',
    source: 'aiojobs',
    needs: ['pytest-asyncio'],
    args: [],
    options: ['asyncio_mode = auto', 'testpaths = tests/test_job.py tests/test_scheduler.py'],
  },
  networkx: { pin: 'networkx==3.7', source: 'networkx', needs: [], args: [] },
};

export const HOME = process.env.WHOTESTS_CORPUS ?? join(tmpdir(), 'whotests-corpus');
export const BASE_PYTHON = process.env.WHOTESTS_BENCH_PYTHON ?? 'python3';
const TOOLS = join(HOME, 'tools');

const run = (program, args, cwd = HOME) =>
  execFileSync(program, args, { cwd, stdio: ['ignore', 'ignore', 'inherit'] });

export function uv(args, cwd) {
  if (!existsSync(venvProgram('uv', TOOLS))) {
    run(BASE_PYTHON, ['-m', 'venv', TOOLS]);
    run(venvProgram('python', TOOLS), ['-m', 'pip', 'install', '--quiet', 'uv']);
  }
  run(venvProgram('uv', TOOLS), ['--quiet', '--no-config', ...args], cwd);
}

function sdist(pin) {
  const folder = join(HOME, 'sdists', pin);
  if (!existsSync(folder) || readdirSync(folder).length === 0) {
    uv(['--version'], HOME);
    const only = pin.split('==')[0];
    run(venvProgram('pip', TOOLS), [
      'download',
      '--quiet',
      '--no-deps',
      '--no-binary',
      only,
      '-d',
      folder,
      pin,
    ]);
  }
  return join(folder, readdirSync(folder)[0]);
}

/**
 * A copy of a project in a git repository of its own, installed editable in its `.venv` with pytest and
 * `packages`. Each label is a separate copy, so that one peer's plugin never slows another's run.
 */
export function checkout(name, label, packages = [], project = CORPUS[name]) {
  const root = join(HOME, label, name);
  const venv = join(root, '.venv');
  const python = venvProgram('python', venv);
  const ready = join(venv, 'ready');
  if (!existsSync(ready)) {
    rmSync(root, { recursive: true, force: true });
    mkdirSync(root, { recursive: true });
    run('tar', ['xzf', sdist(project.pin), '--strip-components=1', '--no-same-owner'], root);
    if (project.options) writeFileSync(join(root, 'pytest.ini'), ['[pytest]', ...project.options].join('\n'));
    run('git', ['init', '--quiet'], root);
    run('git', ['add', '--all'], root);
    run(
      'git',
      ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', 'commit', '-qm', name],
      root,
    );
    uv(['venv', '--python', BASE_PYTHON, venv], root);
    uv(['pip', 'install', '--python', python, '-e', '.', 'pytest', ...project.needs, ...packages], root);
    writeFileSync(ready, '');
  }
  const env = { ...process.env, WHOTESTS_PYTHON: python };
  delete env.PYTHONDONTWRITEBYTECODE;
  delete env.PYTHONUNBUFFERED;
  return { name, root, python, env, ...project };
}

/** The checkout, with the benchmarks' own pytest plugins on Python's path. */
export function withPlugins(copy) {
  return { ...copy, env: { ...copy.env, PYTHONPATH: join(import.meta.dirname, 'plugins') } };
}
