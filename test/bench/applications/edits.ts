import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isUnder } from '../../../src/attribution/test-ids.ts';
import { withPlugins } from '../corpus.ts';
import { entriesOf } from '../kept.ts';
import { median, timed, WHOTESTS } from '../measure.ts';

/** For each kind of edit: how many, and in which files. */
const PLANS = {
  linkding: {
    settings: [10, 'bookmarks/settings/base.py'],
    routes: [8, 'bookmarks/urls.py'],
    templates: [16, 'bookmarks/templates/.*html'],
    models: [8, 'bookmarks/models.py'],
    migrations: [6, 'bookmarks/migrations/.*py'],
    body: [8, 'bookmarks/(views|api|services)/.*py'],
  },
  mealie: {
    settings: [3, 'mealie/core/settings/.*py'],
    routes: [6, 'mealie/routes/(organizers|comments|unit_and_foods)/.*py'],
    models: [5, 'mealie/(db/models|schema)/recipe/.*py'],
    migrations: [3, 'alembic/versions/.*py'],
    body: [5, 'mealie/(routes|repos)/.*py'],
  },
  flaskbb: {
    settings: [4, 'flaskbb/configs/.*py'],
    routes: [4, 'flaskbb/(user|auth)/views.py'],
    templates: [6, 'flaskbb/templates/.*html'],
    models: [4, 'flaskbb/(user|forum)/models.py'],
    body: [4, 'flaskbb/(user|auth|utils)/.*py'],
  },
};

const RUN_OPTIONS = process.env.WHOTESTS_BENCH_ISOLATED ? ['--isolated'] : [];

const read = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** Judges each seeded edit against the whole part of the suite under plain pytest. It resumes where it stopped. */
export function judgeEdits(application, deadline) {
  const { name, root, python } = application;
  const [seeds, listened, kept] = ['seeds.json', 'listened.json', `edits${RUN_OPTIONS.join('')}.jsonl`].map(
    (each) => `${root}-${each}`,
  );
  const plan = Object.entries(PLANS[name]);
  const pytest = (args, more = {}) => {
    rmSync(listened, { force: true });
    const env = { ...withPlugins(application).env, LISTENER_OUTPUT: listened, ...more };
    spawnSync(python, ['-m', 'pytest', '-q', '--tb=no', '-p', 'listener', ...args], { cwd: root, env });
    // Without a result, pytest could not start.
    return existsSync(listened) ? read(listened) : { failed: [], broken: [''] };
  };
  if (!existsSync(seeds)) {
    const kinds = Object.fromEntries(plan.map(([kind, [, pattern]]) => [kind, pattern]));
    pytest(['-p', 'seed_edits'], { SEED_KINDS: JSON.stringify(kinds), SEED_OUTPUT: seeds });
  }
  // The kinds take turns, so that a run that is cut short has some of each.
  const edits = plan
    .flatMap(([kind, [count]]) => [...read(seeds)[kind].slice(0, count).entries()])
    .sort(([a], [b]) => a - b)
    .map(([, edit]) => edit);
  const results = () => entriesOf(kept);
  if (results().length === edits.length) return results();

  const affected = () => JSON.parse(timed(application, [...WHOTESTS, '--json', 'affected']).stdout);
  const baseline = pytest([]);
  timed(application, [...WHOTESTS, 'run', ...RUN_OPTIONS]);
  if (baseline.failed.length + affected().tests.length > 0) throw new Error(`${name} does not start clean.`);
  const time = (tests) => tests.reduce((sum, id) => sum + baseline.seconds[id], 0);

  for (const edit of edits.slice(results().length)) {
    if (Date.now() > deadline) break;
    const path = join(root, edit.path);
    const before = readFileSync(path, 'utf8');
    writeFileSync(
      path,
      before
        .split(/(?<=\n)/)
        .with(edit.line - 1, edit.text)
        .join(''),
    );
    try {
      const { all, tests, reason = tests[0]?.reason } = affected();
      const has = (id) => all || tests.some((test) => isUnder(id, test.id));
      const share = time(baseline.collected.filter(has)) / time(baseline.collected);
      // When every test is selected, the first failure says all that is needed.
      const { failed, broken } = pytest(share === 1 ? ['-x'] : []);
      const failing = [...failed, ...baseline.collected.filter((id) => broken.some((at) => isUnder(id, at)))];
      const missed = [...new Set(failing.filter((id) => !has(id)))];
      appendFileSync(
        kept,
        `${JSON.stringify({ ...edit, share, reason, breaks: failing.length > 0, missed })}\n`,
      );
    } finally {
      writeFileSync(path, before);
    }
  }
  return results();
}

export function editsRow(label, results) {
  const shares = results.map(({ share }) => 100 * share);
  return {
    edits: label,
    count: results.length,
    'break a test': results.filter(({ breaks }) => breaks).length,
    'with a miss': results.filter(({ missed }) => missed.length > 0).length,
    'median share of test time': `${median(shares).toFixed(0)}%`,
    mean: `${(shares.reduce((a, b) => a + b, 0) / shares.length).toFixed(0)}%`,
  };
}
