import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { checkout } from './corpus.ts';
import { median, ROUNDS, spread, table, timed, WHOTESTS } from './measure.ts';

/** The peer is stopped after this many seconds, and what it had reached is given as a lower bound. */
const PEER_LIMIT = Number(process.env.WHOTESTS_BENCH_PEER_SECONDS ?? 3600);
const FILES_PER_SLICE = 40;

/** Records the suite once with pytest-cov, in slices that outlast an interruption. Both sides read the result. */
function record({ root, env, python, source }) {
  if (existsSync(join(root, '.coverage'))) return;
  const tests = execFileSync('git', ['ls-files', '**/test_*.py'], { cwd: root, encoding: 'utf8' })
    .trim()
    .split('\n');
  const slices = [];
  for (let start = 0; start < tests.length; start += FILES_PER_SLICE) {
    const slice = join(root, '.venv', `slice-${start}`);
    slices.push(slice);
    if (existsSync(slice)) continue;
    const args = ['-m', 'pytest', '-q', `--cov=${source}`, '--cov-context=test', '--cov-report='];
    const { status } = spawnSync(python, [...args, ...tests.slice(start, start + FILES_PER_SLICE)], {
      cwd: root,
      env: { ...env, COVERAGE_CORE: 'ctrace', COVERAGE_FILE: `${slice}-draft` },
      stdio: 'ignore',
    });
    if (status !== 0 && status !== 1) throw new Error(`pytest ended with ${status} in ${root}`);
    renameSync(`${slice}-draft`, slice);
  }
  execFileSync(python, ['-m', 'coverage', 'combine', '--quiet', '--data-file=.coverage', ...slices], {
    cwd: root,
    env,
  });
}

function filesIn(folder) {
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

export default function (names) {
  const rows = [];
  for (const name of names.length > 0 ? names : ['marshmallow', 'networkx']) {
    const project = checkout(name, 'report', ['pytest-cov']);
    record(project);
    const [store, pages] = [join(project.root, '.whotests'), join(project.root, 'htmlcov')];
    const peer = [
      'timeout',
      String(PEER_LIMIT),
      project.python,
      '-m',
      'coverage',
      'html',
      '--show-contexts',
      '--omit=*/tests/*',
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
