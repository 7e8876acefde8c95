import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isUnder, withoutParameters } from '../../src/attribution/test-ids.ts';
import { copyOf } from './history/clone.ts';
import { truthOf } from './history/truth.ts';
import { median, table, WHOTESTS } from './measure.ts';

const COMMITS = Number(process.env.WHOTESTS_BENCH_COMMITS ?? 30);
/** `truth` only runs plain pytest and the peer. `ours` only judges the commits whose truth is known. */
const PART = process.env.WHOTESTS_BENCH_PART;
const LABEL = process.env.WHOTESTS_BENCH_LABEL ?? 'history-ours';
const VERBOSE = process.env.WHOTESTS_BENCH_VERBOSE;

/** Replays the last commits of local clones, whose tests are in `tests/`: `npm run bench -- history ~/click`. */
export default function history(clones) {
  if (clones.length === 0) console.log('Name the folders of local clones to replay.');
  const rows = [];
  for (const clone of clones.map((each) => resolve(each))) {
    const name = basename(clone);
    const commits = truthOf(clone, name, COMMITS, PART === 'ours');
    if (PART !== 'truth') rows.push(summary(name, replay(copyOf(clone, name, LABEL), commits)));
  }
  table(rows);
}

/** Each tool records the first commit, and then keeps its data up by running what it selects. */
function replay(copy, commits) {
  const env = { ...process.env, WHOTESTS_PYTHON: copy.python };
  delete env.PYTHONDONTWRITEBYTECODE;
  const whotests = (...args) =>
    spawnSync(WHOTESTS[0], [WHOTESTS[1], ...args], {
      cwd: copy.root,
      env,
      encoding: 'utf8',
      maxBuffer: 1 << 28,
    });
  rmSync(join(copy.root, '.whotests'), { recursive: true, force: true });
  copy.moveTo(commits[0].states[0].state);
  whotests('run');
  return commits.slice(1).flatMap(({ commit, states }, index) => {
    const before = commits[index].states.at(-1).truth;
    const steps = states.map(({ state, truth, testmon }) => {
      copy.moveTo(state);
      const started = performance.now();
      const affected = JSON.parse(whotests('--json', 'affected').stdout);
      const seconds = (performance.now() - started) / 1000;
      const prefixes = affected.all
        ? ['']
        : affected.tests.filter(({ prefix }) => prefix).map(({ id }) => id);
      const ids = affected.tests.map(({ id }) => id);
      return {
        commit: commit.slice(0, 8),
        isReal: state.source === state.tests,
        seconds,
        reason: affected.reason ?? commonest(affected.tests.map(({ reason }) => reason)),
        ours: measure(before, truth, ids, prefixes),
        peer: measure(before, truth, testmon.collected, testmon.broken),
      };
    });
    whotests('run', '--affected');
    for (const step of steps) report(step);
    return steps;
  });
}

function measure(before, truth, ids, prefixes) {
  // Some ids hold the time of day. Such a case counts as selected when any such case of its function is.
  const key = (id) => (/\[.*\d\d:\d\d:\d\d/.test(id) ? `${withoutParameters(id)}[?]` : id);
  const keys = new Set(ids.map(key));
  const has = (id) => keys.has(key(id)) || prefixes.some((prefix) => isUnder(id, prefix));
  const reaches = (place) => has(place) || [...ids, ...prefixes].some((id) => isUnder(id, place));
  const failedBefore = new Set([...before.failed, ...before.broken].map(key));
  const [failed, broken] = [truth.failed, truth.broken].map((all) =>
    [...new Set(all)].filter((id) => !failedBefore.has(key(id))),
  );
  const time = (tests) => tests.reduce((sum, id) => sum + truth.seconds[id], 0);
  return {
    failures: failed.length + broken.length,
    missed: [...failed.filter((id) => !has(id)), ...broken.filter((place) => !reaches(place))],
    share: time(truth.collected.filter(has)) / time(truth.collected),
  };
}

function commonest(texts) {
  const counts = new Map();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

const percent = (share) => `${(100 * share).toFixed(0)}%`;

function report({ commit, isReal, reason, ours, peer }) {
  if (ours.missed.length > 0) {
    console.log(
      `MISSED at ${commit}${isReal ? '' : ', crossed'}: ${ours.missed.length}, such as ${ours.missed[0]}`,
    );
    process.exitCode = 1;
  }
  if (isReal && (ours.share > 0.9 || VERBOSE))
    console.log(`${commit}: ${percent(ours.share)} (testmon ${percent(peer.share)}): ${reason}`);
}

function summary(project, steps) {
  const real = steps.filter(({ isReal }) => isReal);
  const mean = (side) => real.reduce((sum, step) => sum + step[side].share, 0) / real.length;
  const missing = (side) => steps.filter((step) => step[side].missed.length > 0).length;
  const over = (side) => real.filter((step) => step[side].share > 0.9).length;
  return {
    project,
    commits: real.length,
    'states with new failures': steps.filter(({ ours }) => ours.failures > 0).length,
    'with a miss': `${missing('ours')} (testmon ${missing('peer')})`,
    'share of test time': `${percent(mean('ours'))} (testmon ${percent(mean('peer'))})`,
    ratio: (mean('ours') / mean('peer')).toFixed(2),
    'over 90%': `${over('ours')} (testmon ${over('peer')})`,
    'seconds to select': median(real.map(({ seconds }) => seconds)).toFixed(2),
  };
}
