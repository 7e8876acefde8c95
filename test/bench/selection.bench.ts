import { execFileSync } from 'node:child_process';
import { isUnder, withoutParameters } from '../../src/attribution/test-ids.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { median, table, WHOTESTS } from './measure.ts';
import { compareChangedLines } from './selection/changed-lines.ts';
import { PLANS, prepare, truthOf, writeAll } from './selection/projects.ts';

// An edit also has a miss when a file of tests cannot be collected and none of its tests is selected.
// `planted` has the kinds of dependency that the real suites lack; its two subprocess tests take most of its
// time. pytest-testmon 2.2 crashes on jinja2's templates, so it is made to skip file names without an
// extension.

// The full suite's verdict on each edit is kept, so a run goes on where the last one stopped.
// WHOTESTS_BENCH_SECONDS limits the time for new edits in each project; 0 only judges the known ones.
const SECONDS = Number(process.env.WHOTESTS_BENCH_SECONDS ?? 3600);
// WHOTESTS_BENCH_EDITS takes only so many breaking edits of each project: the first in the seeded order.
const EDITS = Number(process.env.WHOTESTS_BENCH_EDITS ?? 1e6);
// WHOTESTS_BENCH_PART=truth only runs plain pytest and the peer.
const { WHOTESTS_BENCH_PART: PART, WHOTESTS_BENCH_VERBOSE: VERBOSE } = process.env;

export default async function selection(names) {
  const results = [];
  const changedLines = [];
  for (const name of names.length > 0 ? names : Object.keys(PLANS)) {
    const { baseline, breaking } = truthOf(prepare(name), SECONDS, EDITS);
    if (PART === 'truth') continue;
    const project = prepare(name, 'selection-ours');
    const { root, env, python } = project;
    const workspace = Workspace.open(root, { settings: { python } });
    // A file that a test touches takes a second run to count as unchanged.
    for (let runs = 0; runs < 2; runs++) {
      const { all, tests } = await findAffected(workspace);
      if (all || tests.length > 0) execFileSync(WHOTESTS[0], [WHOTESTS[1], 'run'], { cwd: root, env });
    }
    for (const truth of breaking) results.push({ name, ...(await judge(workspace, baseline, truth)) });
    if (name !== 'planted') changedLines.push(await compareChangedLines(project, workspace));
    await workspace.close();
  }
  if (PART === 'truth') return;
  const rowsBy = (key, chosen) =>
    [...new Set(chosen.map((each) => each[key]))].map((value) =>
      summary(
        value,
        chosen.filter((each) => each[key] === value),
      ),
    );
  const bodies = results.filter(({ kind }) => kind === 'body');
  table([
    ...rowsBy('kind', results),
    ...rowsBy('name', bodies).map((row) => ({ ...row, edits: `body, ${row.edits}` })),
    ...rowsBy('name', results).map((row) => ({ ...row, edits: `all, ${row.edits}` })),
    summary('all', results),
  ]);
  console.log();
  if (changedLines.length > 0) table(changedLines);
  for (const { name, ours, paths, index } of results.filter((each) => each.ours.missed.length > 0)) {
    console.log(
      `Left out in ${name}, edit ${index} of ${paths}: ${ours.missed.length}, such as ${ours.missed[0]}`,
    );
    process.exitCode = 1;
  }
}

async function judge(workspace, baseline, { kind, index, edit, failed, broken, testmon }) {
  const undo = writeAll(workspace.root, edit);
  const affected = await findAffected(workspace).finally(() => writeAll(workspace.root, undo));
  const known = new Set(baseline.collected);
  // Some ids hold the time of day. Such a case counts as selected when any such case of its function is.
  const stable = new Set((await workspace.recording()).tests.filter((id) => known.has(id)));
  const key = (id) => (stable.has(id) ? id : `${withoutParameters(id)}[?]`);

  // With --doctest-modules, a module that holds no test reports its import error too.
  const uncollected = broken.filter((place) => baseline.collected.some((id) => isUnder(id, place)));
  const measure = (ids, prefixes, showsError) => {
    const keys = new Set(ids.map(key));
    const has = (id) => keys.has(key(id)) || prefixes.some((prefix) => isUnder(id, prefix));
    const chosen = baseline.collected.filter(has);
    const time = (tests) => tests.reduce((sum, id) => sum + baseline.seconds[id], 0);
    return {
      missed: [...failed.filter((id) => !has(id)), ...uncollected.filter((place) => !showsError(place))],
      tests: chosen.length / baseline.collected.length,
      time: time(chosen) / time(baseline.collected),
    };
  };
  const ids = affected.tests.map(({ id }) => id);
  const prefixes = affected.all ? [''] : affected.tests.filter(({ prefix }) => prefix).map(({ id }) => id);
  // A file that cannot be collected is reported by a run of any test in it.
  const reaches = (place) =>
    ids.some((id) => isUnder(id, place)) || prefixes.some((id) => isUnder(place, id));
  // A run of testmon that stops at a file does not get to the tests in it, and does report that.
  const stopped = testmon.broken.filter((place) => broken.includes(place));
  const result = {
    kind,
    index,
    paths: Object.keys(edit).join(),
    ours: measure(ids, prefixes, reaches),
    peer: measure(testmon.collected, stopped, (place) => stopped.includes(place)),
  };
  if (VERBOSE) {
    const [ours, peer] = [result.ours, result.peer].map(({ time }) => `${(100 * time).toFixed(0)}%`);
    const reason = affected.reason ?? affected.tests.at(-1)?.reason;
    console.log(`${index}, ${kind} in ${result.paths}: ${ours} (testmon ${peer}): ${reason}`);
  }
  return result;
}

function summary(label, results) {
  const share = (side, key) => `${(100 * median(results.map((each) => each[side][key]))).toFixed(1)}%`;
  const missing = (side) => results.filter((each) => each[side].missed.length > 0).length;
  return {
    edits: label,
    count: results.length,
    'with a miss': missing('ours'),
    tests: share('ours', 'tests'),
    time: share('ours', 'time'),
    'testmon: with a miss': missing('peer'),
    'testmon: tests': share('peer', 'tests'),
    'testmon: time': share('peer', 'time'),
  };
}
