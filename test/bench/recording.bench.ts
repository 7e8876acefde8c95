import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RECORDINGS_FOLDER } from '../../src/store/recording-log.ts';
import { checkout, HOME, withPlugins } from './corpus.ts';
import { median, ROUNDS, spread, table, WHOTESTS } from './measure.ts';
import { compareLines, compareOutcomes, stored } from './recording/equality.ts';
import { timedTree } from './recording/tree.ts';

// Each tool has its own copy of the project and its own environment, and starts with cached bytecode and
// nothing stored. WhoTests' time includes Node's start, storing the recording and the coverage figure; it
// parses sources on a second core. pytest-testmon is patched so that it does not crash on jinja2's templates.
// Memory is sampled every 25 ms. Every (test, phase, line) is compared with pytest-cov's.

// A project may be narrowed to a folder: `networkx:networkx/classes`. WHOTESTS_BENCH_ONLY=plain,whotests
// runs only those contenders, and WHOTESTS_BENCH_PEER_ROUNDS gives the peers fewer rounds than the others.
const PROJECTS = ['jinja2', 'marshmallow', 'click', 'boltons', 'more-itertools', 'networkx'];
const ONLY = process.env.WHOTESTS_BENCH_ONLY?.split(',');
const PEER_ROUNDS = Number(process.env.WHOTESTS_BENCH_PEER_ROUNDS ?? ROUNDS);
/** Another build's dist/cli.js, to run beside this one. */
const EARLIER = process.env.WHOTESTS_BENCH_EARLIER;
const PEERS = ['cov', 'testmon', 'slipcover'];

function copyOf(name, label, packages) {
  const copy = checkout(name, label, packages);
  // Every run takes the same paths, so that their lines can be compared.
  Object.assign(copy.env, { PYTHONHASHSEED: '0', COVERAGE_CORE: 'ctrace' });
  // Set behind some proxies. Node then reads every certificate as it starts.
  delete copy.env.NODE_EXTRA_CA_CERTS;
  spawnSync(copy.python, ['-m', 'pytest', '--collect-only'], {
    cwd: copy.root,
    env: copy.env,
    stdio: 'ignore',
  });
  return copy;
}

/** A first recording each time: whatever the tool stored before is removed. */
function afresh(copy, state, command) {
  for (const name of readdirSync(copy.root).filter((entry) => entry.startsWith(state))) {
    rmSync(join(copy.root, name), { recursive: true });
  }
  return timedTree(copy, command);
}

function pytest(copy, state, args, under = []) {
  const command = [copy.python, ...under, '-m', 'pytest', '-q', '-p', 'outcomes', ...args];
  return afresh(withPlugins(copy), state, command);
}

/** The first run after a build caches the bytecode of the command and of the plugin. */
async function warmUp({ env }) {
  const root = join(HOME, 'recording', 'warm-up');
  mkdirSync(root, { recursive: true });
  writeFileSync(join(root, 'one.py'), 'def one():\n    return 1\n');
  writeFileSync(join(root, 'test_one.py'), 'import one\ndef test_one(): one.one()\n');
  await afresh({ root, env }, '.whotests', [...WHOTESTS, 'run']);
}

function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);
}

async function measure(project) {
  const [name, ...paths] = project.split(':');
  const wanted = (contender) =>
    (contender !== 'earlier' || EARLIER) &&
    (!ONLY || ONLY.includes(contender)) &&
    (PEER_ROUNDS > 0 || !PEERS.includes(contender));
  const plain = copyOf(name, 'recording');
  const cov = wanted('cov') && copyOf(name, 'recording-cov', ['pytest-cov']);
  const testmon = wanted('testmon') && copyOf(name, 'recording-testmon', ['pytest-testmon']);
  const slipcover = wanted('slipcover') && copyOf(name, 'recording-slipcover', ['slipcover']);
  // Lines only and no report, whatever the project configures: pytest-cov at its quickest.
  if (cov) writeFileSync(join(cov.root, '.venv/coveragerc'), '[run]\n');
  const covArgs = [
    `--cov=${plain.source}`,
    '--cov-context=test',
    '--cov-report=',
    '--cov-config=.venv/coveragerc',
  ];
  const contenders = Object.entries({
    plain: () => pytest(plain, '.coverage.', paths),
    earlier: () => afresh(plain, '.whotests', [process.execPath, EARLIER, 'run', ...paths]),
    whotests: () => afresh(plain, '.whotests', [...WHOTESTS, 'run', ...paths]),
    cov: () => pytest(cov, '.coverage.', [...covArgs, ...paths]),
    testmon: () => pytest(testmon, '.testmondata', ['-p', 'spare_testmon', '--testmon-noselect', ...paths]),
    slipcover: () => pytest(slipcover, '.coverage.', paths, ['-m', 'slipcover', '--source', plain.source]),
  }).filter(([contender]) => wanted(contender));
  if (wanted('whotests')) await warmUp(plain);
  const samples = Object.fromEntries(contenders.map(([contender]) => [contender, []]));
  // A whole networkx takes minutes.
  for (let round = 0; round < (project === 'networkx' ? 1 : ROUNDS); round++) {
    for (const [contender, run] of contenders) {
      if (round < PEER_ROUNDS || !PEERS.includes(contender)) samples[contender].push(await run());
    }
  }
  return { project, plain, cov, samples };
}

export default async function recording(projects) {
  const [times, memory, sameness, ratios] = [[], [], [], []];
  for (const each of projects.length > 0 ? projects : PROJECTS) {
    const { project, plain, cov, samples } = await measure(each);
    const of = (contender, key) => samples[contender]?.map((sample) => sample[key]);
    const base = median(of('plain', 'seconds') ?? [NaN]);
    const time = (contender) => {
      const seconds = of(contender, 'seconds');
      if (!seconds) return '';
      if (samples.plain && of(contender, 'status')[0] > of('plain', 'status')[0]) return 'failed';
      const sameRounds = of('plain', 'seconds')?.slice(0, seconds.length) ?? [NaN];
      return `${spread(seconds)}, ${(median(seconds) / median(sameRounds)).toFixed(2)}×`;
    };
    const megabytes = (contender, key) => (samples[contender] ? median(of(contender, key)).toFixed(0) : '');
    times.push({
      project,
      'pytest -q, s': spread(of('plain', 'seconds') ?? [NaN]),
      'whotests run': time('whotests'),
      ...(EARLIER && { 'the earlier build': time('earlier') }),
      'pytest-cov': time('cov'),
      'pytest-testmon': time('testmon'),
      'slipcover (not per test)': time('slipcover'),
    });
    memory.push({
      project,
      'pytest, MB': megabytes('plain', 'total'),
      'whotests: largest process': megabytes('whotests', 'largest'),
      'whotests: all processes': megabytes('whotests', 'total'),
      'pytest-cov': megabytes('cov', 'total'),
    });
    console.error(Object.values(times.at(-1)).join(' | '), '|', Object.values(memory.at(-1)).join(' | '));
    if (!samples.whotests || !samples.plain) continue;
    ratios.push(median(of('whotests', 'seconds')) / base);

    const ours = await stored(plain);
    const outcomes = compareOutcomes(ours, plain);
    const lines = cov ? compareLines(ours, cov) : undefined;
    const size = bytesIn(join(plain.root, '.whotests', RECORDINGS_FOLDER));
    sameness.push({
      project,
      tests: outcomes.tests,
      'outcomes that differ': outcomes.differences.length,
      "pytest-cov's (test, phase, line)": lines?.pairs,
      'ours as indirect': lines?.shared,
      'only theirs': lines?.missing.length,
      'only ours': lines?.extra.length,
      'stored, kB': (size / 1000).toFixed(0),
      'all of .whotests, kB': (bytesIn(join(plain.root, '.whotests')) / 1000).toFixed(0),
      'coverage.json at least, kB': lines && (lines.contextBytes / 1000).toFixed(0),
    });
    console.error(Object.values(sameness.at(-1)).join(' | '));
    const differences = {
      outcomes: outcomes.differences,
      onlyTheirs: lines?.missing,
      onlyOurs: lines?.extra,
    };
    writeFileSync(join(plain.root, '.venv/differences.json'), JSON.stringify(differences, null, 1));
  }
  for (const rows of [times, memory, sameness]) {
    table(rows);
    console.log();
  }
  const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
  console.log(`whotests run against plain pytest, geometric mean: ${mean.toFixed(2)}×`);
  console.log('Each difference is listed in .venv/differences.json, in the "recording" copy of its project.');
}
