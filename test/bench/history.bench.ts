import { basename, resolve } from 'node:path';
import { isUnder } from '../../src/attribution/test-ids.ts';
import { copyOf } from './history/clone.ts';
import { selectionsOf } from './history/replay.ts';
import { keyOf, newFailures, truthOf } from './history/truth.ts';
import { spread, table } from './measure.ts';

const COMMITS = Number(process.env.WHOTESTS_BENCH_COMMITS ?? 30);
/** `truth` only runs plain pytest and the peer. `ours` only judges the commits whose truth is known. */
const PART = process.env.WHOTESTS_BENCH_PART;
/** Results are kept under this name, and a run goes on where the last one stopped. Another name starts anew. */
const LABEL = process.env.WHOTESTS_BENCH_LABEL ?? 'history-ours';
/** No commit is started after this long. */
const SECONDS = Number(process.env.WHOTESTS_BENCH_SECONDS ?? Infinity);
const RUN_OPTIONS = process.env.WHOTESTS_BENCH_ISOLATED ? ['--isolated'] : [];
const VERBOSE = process.env.WHOTESTS_BENCH_VERBOSE;

/** Replays the last commits of local clones, whose tests are in `tests/`: `npm run bench -- history ~/click`. */
export default async function history(clones) {
  if (clones.length === 0) console.log('Name the folders of local clones to replay.');
  const deadline = Date.now() + 1000 * SECONDS;
  const rows = [];
  for (const clone of clones.map((each) => resolve(each))) {
    const name = basename(clone);
    const commits = await truthOf(clone, name, COMMITS, PART === 'ours' ? 0 : deadline);
    if (PART === 'truth') {
      rows.push({ project: name, 'commits with known truth': Math.max(0, commits.length - 1) });
      continue;
    }
    const selections = await selectionsOf(copyOf(clone, name, LABEL), commits, RUN_OPTIONS, deadline);
    const steps = selections.flatMap((each, index) => judge(commits[index - 1], commits[index], each));
    for (const step of steps) report(step);
    if (steps.length > 0) rows.push(summary(name, steps));
  }
  table(rows);
}

function judge(parent, { commit, states, testmon }, selections) {
  return selections.map(({ at, affected, seconds }) => {
    const { state, truth } = states[at];
    const isReal = state.source === state.tests;
    const ids = affected.tests.map(({ id }) => id);
    const prefixes = affected.all ? [''] : affected.tests.filter(({ prefix }) => prefix).map(({ id }) => id);
    return {
      commit: commit.slice(0, 8),
      isReal,
      seconds,
      reason: affected.reason ?? commonest(affected.tests.map(({ reason }) => reason)),
      ours: measure(parent, truth, ids, prefixes),
      peer: isReal ? measure(parent, truth, testmon.collected, testmon.broken) : undefined,
    };
  });
}

function measure(parent, truth, ids, prefixes) {
  const keys = new Set(ids.map(keyOf));
  const has = (id) => keys.has(keyOf(id)) || prefixes.some((prefix) => isUnder(id, prefix));
  const reaches = (place) => has(place) || [...ids, ...prefixes].some((id) => isUnder(id, place));
  const { failed, broken, count } = newFailures(parent, truth);
  const time = (tests) => tests.reduce((sum, id) => sum + truth.seconds[id], 0);
  return {
    failures: count,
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
  const over = (side) => real.filter((step) => step[side].share > 0.9).length;
  return {
    project,
    commits: real.length,
    'states with new failures': steps.filter(({ ours }) => ours.failures > 0).length,
    'with a miss': steps.filter(({ ours }) => ours.missed.length > 0).length,
    'share of test time': `${percent(mean('ours'))} (testmon ${percent(mean('peer'))})`,
    ratio: (mean('ours') / mean('peer')).toFixed(2),
    'over 90%': `${over('ours')} (testmon ${over('peer')})`,
    'CPU seconds to select': spread(
      real.map(({ seconds }) => seconds),
      1,
    ),
  };
}
