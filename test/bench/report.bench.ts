import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { roleOf, testOf } from '../../src/attribution/recording.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { checkout } from './corpus.ts';
import { median, ROUNDS, spread, table, timed, WHOTESTS } from './measure.ts';

/** The peer is stopped after this many seconds, and what it had reached is given as a lower bound. */
const PEER_LIMIT = Number(process.env.WHOTESTS_BENCH_PEER_SECONDS ?? 3600);

/**
 * Records the suite once, as the .coverage file that both sides then read. Our recorder does that, and
 * coverage.py writes the file: under pytest-cov with contexts, networkx takes many times as long.
 */
async function record(project) {
  const { root, env, python, source } = project;
  if (existsSync(join(root, '.coverage'))) return;
  const workspace = Workspace.open(root);
  if (!(await workspace.recording())?.complete) timed(project, [...WHOTESTS, 'run']);
  const { complete, files, tests } = await workspace.recording();
  if (!complete) throw new Error(`The suite in ${root} did not run to its end.`);
  const contexts = {};
  const add = (context, path, lines) => ((contexts[context] ??= {})[join(root, path)] ??= []).push(...lines);
  for (const [path, { outside, footprints }] of files) {
    if (!path.startsWith(`${source}/`) || path.includes('/tests/')) continue;
    add('', path, outside.lines);
    for (const { lines, contexts: users } of footprints) {
      // pytest-cov credits a shared fixture's lines to the one test that set it up.
      const own = [...users].filter((context, i) => roleOf(context) !== 'indirect' || i === 0);
      for (const context of own)
        add(`${tests[testOf(context)]}|${roleOf(context).replace('indirect', 'setup')}`, path, lines);
    }
  }
  execFileSync(python, [join(import.meta.dirname, 'report/write_data.py')], {
    cwd: root,
    env,
    input: JSON.stringify(contexts),
  });
  await workspace.close();
}

function filesIn(folder) {
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

export default async function (names) {
  const rows = [];
  for (const name of names.length > 0 ? names : ['marshmallow', 'networkx']) {
    const project = checkout(name, 'report', ['pytest-cov']);
    await record(project);
    const [store, pages] = [join(project.root, '.whotests'), join(project.root, 'htmlcov')];
    const peer = [
      'timeout',
      String(PEER_LIMIT),
      project.python,
      '-m',
      'coverage',
      'html',
      '--show-contexts',

      '-d',
      pages,
    ];
    const [ours, again, theirs] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      rmSync(store, { recursive: true, force: true });
      for (const samples of [ours, again]) samples.push(timed(project, [...WHOTESTS, '--json', 'report']));
      if (ours.at(-1).status !== 0) throw new Error(ours.at(-1).stderr);
      // One run that does not end says all that a second would.
      if (theirs.some(({ cut }) => cut)) continue;
      const run = timed(project, peer);
      if (run.status !== 0 && run.status !== 124) throw new Error(run.stdout + run.stderr);
      const files = filesIn(pages);
      const bytes = files.reduce((sum, file) => sum + statSync(file).size, 0);
      const zipped =
        round === 0 ? files.reduce((sum, file) => sum + gzipSync(readFileSync(file)).length, 0) : 0;
      theirs.push({
        ...run,
        bytes,
        zipped,
        pages: files.filter((file) => file.endsWith('_py.html')).length,
        cut: run.status === 124,
      });
      rmSync(pages, { recursive: true, force: true });
    }
    const report = JSON.parse(ours[0].stdout);
    const seconds = (samples) => samples.map((sample) => sample.seconds);
    const atLeast = theirs[0].cut ? '≥ ' : '';
    rows.push({
      project: name,
      tests: report.tests,
      'files: ours, peer': `${report.files}, ${theirs[0].pages}${theirs[0].cut ? ' when stopped' : ''}`,
      'ours, s': spread(seconds(ours)),
      'ours again, s': spread(seconds(again)),
      'peer, s': atLeast + spread(seconds(theirs)),
      quicker: `${atLeast}${(median(seconds(theirs)) / median(seconds(ours))).toFixed(1)}×`,
      'ours, MB': (report.bytes / 1e6).toFixed(2),
      'peer, MB (gzipped)': `${atLeast}${(theirs[0].bytes / 1e6).toFixed(1)} (${(theirs[0].zipped / 1e6).toFixed(2)})`,
    });
  }
  table(rows);
}
