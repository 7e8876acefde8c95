import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '../../support/postgres.ts';
import { venvProgram } from '../../support/python.ts';
import { BASE_PYTHON, HOME, uv } from '../corpus.ts';

/**
 * Real applications, from the clones in the folder WHOTESTS_BENCH_CLONES. Their packages are those of their own lock
 * files. `part` is the part of the suite that the benchmarks run: it becomes pytest's `testpaths`.
 */
export const APPLICATIONS = {
  linkding: {
    repository: 'sissbruecker/linkding',
    commit: '65813a75404b1319aca8b09700fadc0b15adabaf',
    source: 'bookmarks',
    needs: ['pytest', 'pytest-django', 'psycopg[binary]'],
    // A server that needs compiling, and that the tests do not use.
    without: ['uwsgi'],
    folders: ['data/assets', 'data/favicons', 'data/previews'],
    // With Django's default hasher, nine tenths of the tests' time goes on passwords, which would hide our costs.
    files: {
      'bookmarks/settings/custom.py':
        'PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]\n',
    },
    options: ['DJANGO_SETTINGS_MODULE = bookmarks.settings.dev'],
    part: [
      'test_bundles_*.py',
      'test_tags_*.py',
      'test_toasts_view.py',
      'test_bookmark_edit_view.py',
      'test_bookmark_asset_view.py',
      'test_settings_export_view.py',
      'test_settings_integrations_view.py',
      'test_layout.py',
    ].map((name) => `bookmarks/tests/${name}`),
    onPostgres: true,
  },
  mealie: {
    repository: 'mealie-recipes/mealie',
    commit: 'b5643a9399465d8b4ea339e7a6639df2d697741b',
    source: 'mealie',
    needs: ['pytest', 'pytest-asyncio', 'freezegun', 'rich'],
    options: ['asyncio_default_fixture_loop_scope = function', 'python_classes = *Tests'],
    part: [
      'category_tag_tool_tests',
      'user_tests/test_user_api_token.py',
      'user_household_tests/test_group_cookbooks.py',
      'user_household_tests/test_group_webhooks.py',
      'user_recipe_tests/test_recipe_comments.py',
      'user_recipe_tests/test_recipe_foods.py',
      'user_recipe_tests/test_recipe_units.py',
    ].map((name) => `tests/integration_tests/${name}`),
  },
  flaskbb: {
    repository: 'flaskbb/flaskbb',
    commit: '4b78af85e96b375fdbc4d53723cedea459c99ac4',
    source: 'flaskbb',
    needs: ['-e', '.', 'pytest', 'pytest-mock', 'freezegun', 'responses'],
    // Its annotations do not evaluate on earlier versions. The program must be on PATH.
    base: 'python3.14',
    options: [],
    part: [
      'tests/endtoend',
      'tests/unit/user',
      'tests/unit/forum',
      'tests/unit/tokens',
      'tests/unit/test_email.py',
    ],
  },
};

const run = (program, args, cwd, env = process.env) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });

/**
 * A copy of an application in a git repository of its own, with its `.venv`. Each label is a separate copy. One on
 * PostgreSQL gets a new `server`, with a migrated development database `dev`. Call `stop` afterwards.
 */
export async function application(name, label, packages = []) {
  const project = APPLICATIONS[name];
  const root = join(HOME, label, name);
  const python = venvProgram('python', join(root, '.venv'));
  if (!existsSync(join(root, '.venv/ready'))) {
    copy(name, root);
    install(project, root, python, packages);
  }
  // A run that was stopped may have left an edit.
  run('git', ['checkout', '--', '.'], root);
  const env = { ...process.env, WHOTESTS_PYTHON: python };
  delete env.PYTHONDONTWRITEBYTECODE;
  delete env.PYTHONUNBUFFERED;
  const server = project.onPostgres ? await startPostgres() : undefined;
  if (server) {
    server.sql('postgres', 'create database dev');
    const address = { LD_DB_HOST: '127.0.0.1', LD_DB_PORT: String(server.port), LD_DB_USER: 'postgres' };
    Object.assign(env, { LD_DB_ENGINE: 'postgres', LD_DB_DATABASE: 'dev', ...address });
    run(python, ['manage.py', 'migrate'], root, env);
  }
  return { name, root, python, env, args: [], server, stop: () => server?.stop(), ...project };
}

function copy(name, root) {
  const { repository, commit, folders = [], files = {}, options, part } = APPLICATIONS[name];
  const clone = join(process.env.WHOTESTS_BENCH_CLONES ?? '.', name);
  if (!existsSync(clone))
    throw new Error(`Clone ${repository} into a folder, and name that folder in WHOTESTS_BENCH_CLONES.`);
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  const wanted = ['.', ':!docs', ':!frontend', ':!tests/data/migrations/recipekeeper.zip'];
  run('git', ['archive', '--output', join(root, 'source.tar'), commit, '--', ...wanted], clone);
  run('tar', ['xf', 'source.tar', '--no-same-owner'], root);
  rmSync(join(root, 'source.tar'));
  for (const folder of folders) mkdirSync(join(root, folder), { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(root, file), text);
  writeFileSync(
    join(root, 'pytest.ini'),
    ['[pytest]', ...options, `testpaths = ${part.join(' ')}\n`].join('\n'),
  );
  run('git', ['init', '--quiet'], root);
  run('git', ['add', '--all'], root);
  run(
    'git',
    ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', 'commit', '-qm', name],
    root,
  );
}

function install({ needs, without = [], base = BASE_PYTHON }, root, python, packages) {
  const venv = join(root, '.venv');
  uv(['venv', '--python', base, venv], root);
  const read = (file) => readFileSync(join(root, file), 'utf8');
  const lock = read(['uv.lock', 'poetry.lock'].find((file) => existsSync(join(root, file))));
  const pins = [...lock.matchAll(/^name = "(.+)"\nversion = "(.+)"/gm)].map(
    ([, name, to]) => `${name}==${to}`,
  );
  writeFileSync(join(venv, 'pins.txt'), pins.join('\n'));
  const own = run(python, [join(import.meta.dirname, 'requirements.py')], root).split('\n');
  const wanted = own.filter((line) => line && !without.some((name) => line.startsWith(name)));
  uv(
    ['pip', 'install', '--python', python, '-c', join(venv, 'pins.txt'), ...wanted, ...needs, ...packages],
    root,
  );
  const site = run(python, ['-c', 'import site; print(site.getsitepackages()[0])'], root).trim();
  copyFileSync(join(import.meta.dirname, '../plugins/loopback_only.py'), join(site, 'loopback_only.py'));
  writeFileSync(join(site, 'loopback_only.pth'), 'import loopback_only\n');
  writeFileSync(join(venv, 'ready'), '');
}
