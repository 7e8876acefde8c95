import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { withoutParameters } from '../../../src/attribution/test-ids.ts';
import { HOME } from '../corpus.ts';
import { entriesOf } from '../kept.ts';
import { copyOf } from './clone.ts';

const OPTIONS = ['-q', '--tb=no', '--assert=plain', '--continue-on-collection-errors', '-p', 'listener'];
/** Without the second option, `-m` in a project's addopts turns testmon's selection off. */
const TESTMON = ['--testmon', '--testmon-forceselect', '-p', 'spare_testmon'];

/**
 * For each commit: what plain pytest does in each state on the way to it, and what pytest-testmon runs at
 * the commit itself. Results are kept, and no commit is started after `deadline`.
 */
export async function truthOf(clone, name, count, deadline) {
  const home = join(HOME, 'history-truth');
  const output = join(home, `${name}.jsonl`);
  const known = entriesOf(output).length;
  if (known > count || Date.now() > deadline) return entriesOf(output).slice(0, count + 1);

  const copy = copyOf(clone, name, 'history-truth', ['pytest-testmon']);
  const pytest = (args) => {
    const LISTENER_OUTPUT = join(home, `${name}.json`);
    const PYTHONPATH = join(import.meta.dirname, '../plugins');
    const TESTMON_DATAFILE = join(home, `${name}.testmon`);
    const env = { ...copy.env, PYTHONPATH, LISTENER_OUTPUT, TESTMON_DATAFILE };
    rmSync(LISTENER_OUTPUT, { force: true });
    spawnSync(copy.python, ['-m', 'pytest', ...OPTIONS, ...args], { cwd: copy.root, env, stdio: 'ignore' });
    if (existsSync(LISTENER_OUTPUT)) return JSON.parse(readFileSync(LISTENER_OUTPUT, 'utf8'));
    // pytest could not start, as when conftest.py does not import.
    return { collected: [], failed: [], broken: [''], seconds: {} };
  };

  const commits = copy.commits(count + 1);
  for (let index = known; index < commits.length && Date.now() < deadline; index++) {
    const commit = commits[index];
    const path =
      index === 0 ? [{ source: commit, tests: commit }] : copy.statesBetween(commits[index - 1], commit);
    const states = [];
    for (const state of path) {
      await copy.moveTo(state);
      states.push({ state, truth: pytest([]) });
    }
    appendFileSync(output, `${JSON.stringify({ commit, states, testmon: pytest(TESTMON) })}\n`);
  }
  return entriesOf(output);
}

/** Some ids hold the time of day. All such cases of a function count as one. */
export const keyOf = (id) => (/\[.*\d\d:\d\d:\d\d/.test(id) ? `${withoutParameters(id)}[?]` : id);

/** The tests that fail, and the places that cannot be collected, in a state but not at the commit before it. */
export function newFailures(parent, truth) {
  const before = parent.states.at(-1).truth;
  const known = new Set([...before.failed, ...before.broken].map(keyOf));
  const [failed, broken] = [truth.failed, truth.broken].map((all) =>
    [...new Set(all)].filter((id) => !known.has(keyOf(id))),
  );
  return { failed, broken, count: failed.length + broken.length };
}
