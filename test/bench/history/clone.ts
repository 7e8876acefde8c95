import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { venvProgram } from '../../support/python.ts';
import { BASE_PYTHON, HOME, uv } from '../corpus.ts';

/** What the tests of the usual projects import. Their older commits warn under pytest 9, and warnings fail them. */
const PACKAGES = ['pytest==8.3.*', 'simplejson', 'tzdata', 'pytz', 'trio'];
const TESTS = 'tests';

/** A copy of a local clone, installed editable in an environment beside it. */
export function copyOf(clone, name, label, packages = []) {
  const root = join(HOME, label, name);
  const venv = `${root}-venv`;
  const python = venvProgram('python', venv);
  const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' }).trim();
  if (!existsSync(join(venv, 'ready'))) {
    mkdirSync(root, { recursive: true });
    if (!existsSync(join(root, '.git'))) git('clone', '--quiet', clone, '.');
    uv(['venv', '--clear', '--python', BASE_PYTHON, venv], root);
    uv(['pip', 'install', '--python', python, '-e', '.', ...PACKAGES, ...packages], root);
    writeFileSync(join(venv, 'ready'), '');
  }
  const env = { ...process.env, WHOTESTS_PYTHON: python };
  delete env.PYTHONDONTWRITEBYTECODE;
  let movedAt = Date.now();
  return {
    root,
    python,
    env,
    /** The last commits of the main line that change Python, the oldest first. */
    commits: (count) =>
      git('rev-list', '--first-parent', '--reverse', `-${count}`, 'origin/HEAD', '--', '*.py').split('\n'),
    /** The states to try on the way from one commit to the next. The last is the next commit itself. */
    statesBetween(from, to) {
      const changed = git('diff', '--name-only', from, to, '--', '*.py').split('\n');
      const tests = changed.filter((path) => path.startsWith(`${TESTS}/`)).length;
      const mixed = tests > 0 && tests < changed.length;
      const crossed = [
        { source: to, tests: from },
        { source: from, tests: to },
      ];
      return [...(mixed ? crossed : []), { source: to, tests: to }];
    },
    async moveTo({ source, tests }) {
      // Python trusts bytecode by its source's size and time in whole seconds, so each move has its own second.
      await setTimeout(Math.max(0, 1000 * Math.ceil(movedAt / 1000) + 20 - Date.now()));
      git('checkout', '--quiet', '--force', '--detach', source);
      if (tests !== source) git('restore', `--source=${tests}`, '--staged', '--worktree', TESTS);
      movedAt = Date.now();
    },
  };
}
