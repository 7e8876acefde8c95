import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { HOME } from '../corpus.ts';
import { copyOf } from './clone.ts';

const OPTIONS = ['-q', '--tb=no', '--assert=plain', '--continue-on-collection-errors', '-p', 'listener'];

/**
 * For each commit: what plain pytest does in each state on the way to it, and what pytest-testmon selects
 * there. Results are kept, so a run goes on where the last one stopped.
 */
export function truthOf(clone, name, count, onlyKnown) {
  const home = join(HOME, 'history-truth');
  const output = join(home, `${name}.jsonl`);
  const read = () =>
    existsSync(output) ? readFileSync(output, 'utf8').trim().split('\n').map(JSON.parse) : [];
  if (onlyKnown) return read();

  const copy = copyOf(clone, name, 'history-truth', ['pytest-testmon']);
  const [kept, trial] = [join(home, `${name}-testmon`), join(home, `${name}-trial`)];
  const pytest = (args, data = kept) => {
    const LISTENER_OUTPUT = join(home, `${name}.json`);
    const PYTHONPATH = join(import.meta.dirname, '../plugins');
    const TESTMON_DATAFILE = join(data, 'data');
    const env = {
      ...process.env,
      PYTHONDONTWRITEBYTECODE: '1',
      PYTHONPATH,
      LISTENER_OUTPUT,
      TESTMON_DATAFILE,
    };
    rmSync(LISTENER_OUTPUT, { force: true });
    spawnSync(copy.python, ['-m', 'pytest', ...OPTIONS, ...args], { cwd: copy.root, env, stdio: 'ignore' });
    if (existsSync(LISTENER_OUTPUT)) return JSON.parse(readFileSync(LISTENER_OUTPUT, 'utf8'));
    // pytest could not start, as when conftest.py does not import.
    return { collected: [], failed: [], broken: [''], seconds: {} };
  };
  // Without the second option, `-m` in a project's addopts turns testmon's selection off.
  const testmon = ['--testmon', '--testmon-forceselect', '-p', 'spare_testmon'];
  mkdirSync(kept, { recursive: true });

  const commits = copy.commits(count + 1);
  for (let index = read().length; index < commits.length; index++) {
    const commit = commits[index];
    const path =
      index === 0 ? [{ source: commit, tests: commit }] : copy.statesBetween(commits[index - 1], commit);
    const states = path.map((state) => {
      copy.moveTo(state);
      const truth = pytest([]);
      if (state === path.at(-1)) return { state, truth, testmon: pytest(testmon) };
      rmSync(trial, { recursive: true, force: true });
      cpSync(kept, trial, { recursive: true });
      return { state, truth, testmon: pytest([...testmon, '--collect-only'], trial) };
    });
    appendFileSync(output, `${JSON.stringify({ commit, states })}\n`);
  }
  return read();
}
