import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RECORDINGS_FOLDER } from '../../src/store/recording-log.ts';
import { HOME } from './corpus.ts';
import { median, ROUNDS, spread, table, WHOTESTS } from './measure.ts';
import { CONTENDERS } from './recording/contenders.ts';
import { compareBranches, compareLines, compareOutcomes, stored } from './recording/equality.ts';
import { timedTree } from './recording/tree.ts';

// Each contender has its own copy of the project, with cached bytecode. A ratio is to plain pytest in the same round.
// WhoTests' time includes Node's start, storing the recording, the coverage figure and Python's exit; it parses sources
// on a second core. pytest-testmon is patched so that it does not crash on jinja2's templates. Memory is sampled every
// 25 ms. Outcomes are compared with pytest's, and lines and branches with pytest-cov's.

// A project may be narrowed to folders: `networkx:networkx/classes`. WHOTESTS_BENCH_ONLY=cold,warm runs only
// those beside plain pytest, and WHOTESTS_BENCH_PEER_ROUNDS gives the other recorders fewer rounds.
const PROJECTS = ['jinja2', 'marshmallow', 'click', 'boltons', 'more-itertools', 'networkx'];
const CHOSEN = [
  'plain',
  ...(process.env.WHOTESTS_BENCH_ONLY?.split(',') ?? Object.keys(CONTENDERS).slice(1)),
];
const PEER_ROUNDS = Number(process.env.WHOTESTS_BENCH_PEER_ROUNDS ?? ROUNDS);
const PEERS = ['cov', 'cov-branches', 'testmon', 'slipcover'];
const OURS = ['cold', 'warm', 'branches', 'forks'];

/** The first run after a build caches the bytecode of the command and of the plugin. */
async function warmUp({ env }) {
  const root = join(HOME, 'recording', 'warm-up');
  mkdirSync(root, { recursive: true });
  writeFileSync(join(root, 'one.py'), 'def one():\n    return 1\n');
  writeFileSync(join(root, 'test_one.py'), 'import one\ndef test_one(): one.one()\n');
  for (const more of [[], ['--branch']]) await timedTree({ root, env }, [...WHOTESTS, 'run', ...more]);
}

function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);
}

async function measure(project) {
  const [name, ...paths] = project.split(':');
  const all = {};
  try {
    for (const each of CHOSEN) all[each] = { ...(await CONTENDERS[each](name, paths)), samples: [] };
    await warmUp(all.plain.copy);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [each, { run, samples }] of Object.entries(all))
        if (round < PEER_ROUNDS || !PEERS.includes(each)) samples.push(await run());
    }
  } finally {
    for (const { close } of Object.values(all)) await close?.();
  }
  return all;
}

const ratiosOf = ({ samples }, base) =>
  samples.map(({ seconds }, round) => seconds / base.samples[round].seconds);

async function sameness(all) {
  const { plain, cold, cov, branches, 'cov-branches': covBranches } = all;
  const differences = {};
  const row = {};
  for (const each of OURS.filter((name) => all[name])) {
    const outcomes = compareOutcomes(await stored(all[each].copy), plain.copy);
    [row.tests, differences[`outcomes, ${each}`]] = [outcomes.tests, outcomes.differences];
  }
  if (cold)
    row['stored, kB'] = (bytesIn(join(cold.copy.root, '.whotests', RECORDINGS_FOLDER)) / 1000).toFixed(0);
  if (cold && cov) {
    const { pairs, missing, extra } = compareLines(await stored(cold.copy), cov.copy);
    row["pytest-cov's (test, phase, line)"] = pairs;
    Object.assign(differences, { 'lines, only theirs': missing, 'lines, only ours': extra });
  }
  if (branches && covBranches) {
    const { taken, missing, extra } = compareBranches(branches.copy, covBranches.copy);
    row["pytest-cov's branches"] = taken;
    Object.assign(differences, { 'branches, only theirs': missing, 'branches, only ours': extra });
  }
  writeFileSync(join(plain.copy.root, '.venv/differences.json'), JSON.stringify(differences, null, 1));
  return {
    ...row,
    ...Object.fromEntries(Object.entries(differences).map(([key, { length }]) => [key, length])),
  };
}

export default async function recording(projects) {
  const tables = [[], [], []];
  const medians = {};
  for (const project of projects.length > 0 ? projects : PROJECTS) {
    const all = await measure(project);
    const { plain, ...others } = all;
    const times = { 'pytest -q, s': spread(plain.samples.map(({ seconds }) => seconds)) };
    const ratios = Object.entries(others).map(([name, each]) => [name, each, plain]);
    if (all.cold && all.speedups) ratios.push(['cold, against speedups', all.cold, all.speedups]);
    for (const [name, each, base] of ratios) {
      const hasFailed = each.samples.some(({ status }) => status > plain.samples[0].status);
      times[name] = `${spread(ratiosOf(each, base))}${hasFailed ? ', failed' : ''}`;
      (medians[name] ??= []).push(median(ratiosOf(each, base)));
    }
    const memory = ['plain', 'cold', 'cov']
      .filter((name) => all[name])
      .map((name) => [`${name}, MB`, median(all[name].samples.map(({ total }) => total)).toFixed(0)]);
    const rows = [times, Object.fromEntries(memory), await sameness(all)];
    rows.forEach((row, at) => tables[at].push({ project, ...row }));
    console.error(project, JSON.stringify(rows));
  }
  const mean = (values) => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
  const means = Object.entries(medians).map(([name, values]) => [name, mean(values).toFixed(2)]);
  tables[0].push({ project: 'geometric mean', ...Object.fromEntries(means) });
  for (const rows of tables) {
    table(rows);
    console.log();
  }
  console.log('Each difference is listed in .venv/differences.json, in the "recording" copy of its project.');
}
