import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf } from '../kept.ts';
import { WHOTESTS } from '../measure.ts';
import { newFailures } from './truth.ts';

/**
 * What WhoTests selects in each state of each commit. It records the first commit, and then keeps its data up
 * by running what it selects, with `runOptions`. Results are kept, as is the recording at each commit, and no
 * commit is started after `deadline`.
 */
export async function selectionsOf(copy, commits, runOptions, deadline) {
  const output = `${copy.root}.jsonl`;
  const store = join(copy.root, '.whotests');
  const storeAt = (index) => join(`${copy.root}-recordings`, commits[index].commit);
  const known = entriesOf(output).length;
  rmSync(store, { recursive: true, force: true });
  if (known > 0) cpSync(storeAt(known - 1), store, { recursive: true });

  for (let index = known; index < commits.length && Date.now() < deadline; index++) {
    const { states } = commits[index];
    // A crossed state without a failure has nothing to miss.
    const isWanted = ({ truth }, at) =>
      at === states.length - 1 || newFailures(commits[index - 1], truth).count > 0;
    const selections = [];
    // The commit itself goes first, so that its time gains nothing from what the crossed states cache.
    for (const each of index === 0 ? [] : states.filter(isWanted).reverse()) {
      await copy.moveTo(each.state);
      const { stdout, seconds } = whotests(copy, ['--json', 'affected']);
      selections.unshift({ at: states.indexOf(each), affected: JSON.parse(stdout), seconds });
    }
    if (selections.length !== 1) await copy.moveTo(states.at(-1).state);
    whotests(copy, ['run', ...(index === 0 ? [] : ['--affected']), ...runOptions]);
    rmSync(storeAt(index), { recursive: true, force: true });
    cpSync(store, storeAt(index), { recursive: true });
    appendFileSync(output, `${JSON.stringify(selections)}\n`);
  }
  return entriesOf(output).slice(0, commits.length);
}

/** Runs the command, and gives its output and the CPU time of all its processes. */
export function whotests({ root, env }, args) {
  const report = `${root}.time`;
  const { stdout } = spawnSync('/usr/bin/time', ['-f', '%U %S', '-o', report, ...WHOTESTS, ...args], {
    cwd: root,
    env,
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  const [user, system] = readFileSync(report, 'utf8').trim().split('\n').at(-1).split(' ').map(Number);
  return { stdout, seconds: user + system };
}
