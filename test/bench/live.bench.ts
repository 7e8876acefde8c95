import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { secondsOf } from '../../src/history/run.ts';
import { checkout, withPlugins } from './corpus.ts';
import { draws, restore, save, testedFunctions, withStatement } from './live/edits.ts';
import { startWatching } from './live/session.ts';
import { spread, table, timed } from './measure.ts';

// Each edit puts a statement first in a function that some test runs. The clock runs from the write to the
// first result, and on to the end of all affected tests with their recording. pytest-testmon runs on the same
// edit in a second checkout, timed from its start to the same two moments, and plain pytest after every fourth edit. pytest's
// start is taken as `pytest --collect-only` on the first chosen test.

const EDITS = Number(process.env.WHOTESTS_BENCH_ROUNDS ?? 11);

/** From a save to the first verdict, for an edit in one function. */
export default async function live(names) {
  const rows = [];
  for (const name of names.length ? names : ['jinja2', 'marshmallow']) {
    rows.push(await measure(name));
    console.error(Object.values(rows.at(-1)).join(' | '));
  }
  table(rows);
}

async function measure(name) {
  const [ours, theirs] = [checkout(name, 'live'), checkout(name, 'live-testmon', ['pytest-testmon'])];
  const pytest = (project, ...args) => {
    const command = [project.python, '-m', 'pytest', '-q', ...project.args, ...args];
    const started = Date.now() / 1000;
    const { seconds, status, stdout } = timed(project, command);
    if (status === 3) throw new Error(`pytest crashed, so its time means nothing:\n${stdout.slice(-500)}`);
    const first = /^first result at (.*)$/m.exec(stdout)?.[1] - started;
    return { seconds, first };
  };
  restore(theirs);
  for (const ending of ['', '-wal', '-shm'])
    rmSync(join(theirs.root, `.testmondata${ending}`), { force: true });
  // A project's own -m would otherwise turn testmon's selection off.
  const testmon = () =>
    pytest(
      withPlugins(theirs),
      '-p',
      'spare_testmon',
      '-p',
      'first_result',
      '--testmon',
      '--testmon-forceselect',
    );
  testmon();
  const session = await startWatching(ours);
  const samples = [];
  const full = [];
  try {
    const functions = await testedFunctions(session.workspace, ours);
    const draw = draws(1);
    for (let i = 0; i < EDITS; i++) {
      const [target] = functions.splice(draw(functions.length), 1);
      const text = await withStatement(session.workspace, target, `_edit = ${i}`);
      const cycle = await session.save(target.path, text);
      save(theirs, target.path, text);
      const [verdict] = cycle.results;
      const cold = pytest(ours, verdict.id.replace(/\[.*/s, ''), '--collect-only').seconds;
      const own = cycle.results.reduce((sum, result) => sum + secondsOf(result), 0);
      const peer = testmon();
      samples.push({
        ...cycle,
        testmon: peer.seconds,
        testmonFirst: peer.first,
        cold,
        own,
        bound: 2 * own + cold / 10,
      });
      if (i % 4 === 0) full.push(pytest(ours).seconds);
      if (process.env.WHOTESTS_BENCH_VERBOSE)
        console.log(target.name, { ...samples.at(-1), results: cycle.results.length });
    }
  } finally {
    await session.close();
    [ours, theirs].forEach(restore);
  }
  const of = (key) => samples.map((sample) => sample[key]);
  return {
    Project: name,
    'Tests chosen': spread(
      samples.map(({ results }) => results.length),
      0,
    ),
    'First verdict, s': spread(of('first'), 3),
    "testmon's first, s": spread(of('testmonFirst').filter(Number.isFinite), 3),
    'All verdicts, s': spread(of('all')),
    "testmon's whole command, s": spread(of('testmon')),
    'Full suite, s': spread(full),
    'Bound, s': spread(of('bound'), 3),
    'Within it': `${samples.filter(({ first, bound }) => first <= bound).length} of ${samples.length}`,
  };
}
