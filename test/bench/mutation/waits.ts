import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { recordFirst } from '../../../src/verify/record-first.ts';
import { verifyTests } from '../../../src/verify/verify-tests.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { checkout } from '../corpus.ts';
import { interleave, median, spread, table, timed, WHOTESTS } from '../measure.ts';

const FUNCTIONS = 15;

const plain = (project) => timed(project, [project.python, '-m', 'pytest', '-q', ...project.args]);
const seconds = (samples) => samples.map((sample) => sample.seconds);
const forget = ({ root }, folder) => rmSync(join(root, folder), { recursive: true, force: true });

/** The whole project at quick depth, from nothing; and the same command again. */
export async function quick(name) {
  const project = checkout(name, 'mutation');
  const verify = () => {
    const run = timed(project, [...WHOTESTS, '--json', 'verify', '--depth', 'quick']);
    return { ...run, ...JSON.parse(run.stdout) };
  };
  const runs = () => Workspace.open(project.root).store.list('results').join();
  const samples = await interleave({
    plain: () => plain(project),
    first: () => (forget(project, '.whotests'), verify()),
    repeat() {
      const before = runs();
      return { ...verify(), recorded: runs() !== before };
    },
  });
  const ratio = (key) => `${(median(seconds(samples[key])) / median(seconds(samples.plain))).toFixed(1)}×`;
  const { functions, tried, counts } = samples.first[0];
  table([
    {
      project: name,
      functions: functions.length,
      mutants: tried,
      unverified: counts.unverified,
      'plain suite, s': spread(seconds(samples.plain)),
      'quick depth, s': spread(seconds(samples.first)),
      ratio: ratio('first'),
      'repeat, s': spread(seconds(samples.repeat)),
      'repeat ran': samples.repeat.some((run) => run.recorded || run.tried > 0) ? 'tests' : 'no test',
    },
  ]);
}

/** One function at full depth in a process whose worker has started, as in the editor, with no stored result. */
export async function warm(name) {
  const project = checkout(name, 'mutation');
  const workspace = Workspace.open(project.root, { settings: { python: project.python } });
  await recordFirst(workspace, {}, undefined);
  // This lists the functions, and starts the worker.
  const { functions } = await verifyTests(workspace, { depth: 'quick', budgetSeconds: 4, force: true });
  const tested = functions.filter(({ verdict, mutants }) => verdict !== 'untested' && mutants.length > 0);
  const [sample] = fc.sample(fc.shuffledSubarray(tested, { minLength: FUNCTIONS, maxLength: FUNCTIONS }), {
    seed: 1,
    numRuns: 1,
  });
  const [ours, suite] = [[], []];
  for (const [index, { path, name }] of sample.entries()) {
    if (index % 5 === 0) suite.push(plain(project).seconds);
    forget(project, '.whotests/verdicts');
    const started = performance.now();
    await verifyTests(workspace, { element: `${path}::${name}`, depth: 'full' });
    ours.push((performance.now() - started) / 1000);
  }
  await workspace.close();
  const ratio = `${(median(ours) / median(suite)).toFixed(2)}×`;
  table([
    {
      project: name,
      functions: FUNCTIONS,
      'plain suite, s': spread(suite),
      'one function, s': spread(ours),
      ratio,
    },
  ]);
}
