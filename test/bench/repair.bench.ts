import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFailure } from '../../src/history/run.ts';
import { statementStarts } from '../../src/python/statements/branches.ts';
import { followLines } from '../../src/python/follow-lines.ts';
import { fixCode } from '../../src/repair/fix-code.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { suspectsOf } from '../../src/repair/suspects/find-suspects.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { checkout, HOME } from './corpus.ts';
import { median, table } from './measure.ts';
import { realBugs } from './repair/real-bugs.ts';

const FAULTS_EACH = 25;
const SEEDS_EACH = 80;
/** The ranking's factors were fitted on faults in the first lines drawn, so those do not count. */
const SEEDS_FITTED_ON = 80;
const TEST_TIMEOUT_SECONDS = 5;
const BUDGET_SECONDS = 10;

const jsonLines = (file) =>
  existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean).map(JSON.parse) : [];

/**
 * Faults by cosmic-ray, or with `bugs CLONE…` real ones, found and repaired. It goes on where an earlier call stopped;
 * delete the results to start over.
 */
export default async function (names) {
  const rows = [];
  if (names[0] === 'bugs') {
    for (const clone of names.slice(1)) rows.push(await realBugs(clone, BUDGET_SECONDS));
    return table(rows);
  }
  for (const name of names.length ? names : ['marshmallow', 'jinja2', 'boltons', 'click'])
    rows.push([name, await onProject(name)]);
  rows.push(['all', rows.flatMap(([, results]) => results)]);
  table(
    rows.map(([project, results]) => {
      const faults = results.filter(({ outcome }) => outcome === 'fault');
      const share = (test) => faults.filter(test).length;
      return {
        project,
        faults: faults.length,
        'top 5, no search': share(({ rankBefore }) => rankBefore > 0 && rankBefore <= 5),
        'top 5, after search': share(({ rankAfter }) => rankAfter > 0 && rankAfter <= 5),
        verified: share(({ status }) => status === 'verified'),
        'equal to the original': share(({ status, original }) => status === 'verified' && original),
        'median s': median(faults.map(({ seconds }) => seconds)).toFixed(1),
        'set aside: no test fails': results.filter(({ outcome }) => outcome === 'unnoticed').length,
        'set aside: import fails': results.filter(({ outcome }) => outcome === 'no-import').length,
      };
    }),
  );
}

async function onProject(name) {
  const copy = checkout(name, 'repair');
  const [seeds, log, state] = ['seeds.jsonl', 'results.jsonl', 'state'].map((file) =>
    join(HOME, 'repair', `${name}-${file}`),
  );
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', ...args], {
      cwd: copy.root,
    });
  const clean = () => git('reset', '--hard', git('rev-list', '--max-parents=0', 'HEAD').toString().trim());
  const inWorkspace = async (use) => {
    const workspace = Workspace.open(copy.root, {
      settings: { python: copy.python, timeout: TEST_TIMEOUT_SECONDS },
    });
    return use(workspace).finally(() => workspace.close());
  };
  clean();
  if (!existsSync(seeds)) {
    const seeder = checkout('marshmallow', 'repair-seeder', ['cosmic-ray']).python;
    writeFileSync(
      seeds,
      execFileSync(
        seeder,
        [join(import.meta.dirname, 'repair/seed.py'), copy.source, `${SEEDS_FITTED_ON}`, `${SEEDS_EACH}`],
        {
          cwd: copy.root,
        },
      ),
    );
  }
  const baseline = await inWorkspace((workspace) => runTests(workspace, { coverage: false }));
  const brokenAnyway = new Set(baseline.results.filter(isFailure).map(({ id }) => id));
  rmSync(state, { recursive: true, force: true });
  cpSync(join(copy.root, '.whotests'), state, { recursive: true });

  for (const seed of jsonLines(seeds).slice(jsonLines(log).length)) {
    if (jsonLines(log).filter(({ outcome }) => outcome === 'fault').length >= FAULTS_EACH) break;
    const file = join(copy.root, seed.path);
    const original = readFileSync(file, 'utf8');
    writeFileSync(
      file,
      original
        .split('\n')
        .with(seed.line - 1, seed.text)
        .join('\n'),
    );
    // Committed, because an uncommitted edit would tell the ranking where to look.
    git('commit', '-qam', 'fault');
    const result = await inWorkspace((workspace) => judge(workspace, seed, original, brokenAnyway));
    appendFileSync(log, `${JSON.stringify({ ...seed, ...result })}\n`);
    clean();
    rmSync(join(copy.root, '.whotests'), { recursive: true });
    cpSync(state, join(copy.root, '.whotests'), { recursive: true });
  }
  return jsonLines(log);
}

async function judge(workspace, { path, line }, original, brokenAnyway) {
  const run = await runTests(workspace, { affected: true, coverage: false });
  const failing = run.results.filter((result) => isFailure(result) && !brokenAnyway.has(result.id));
  if (failing.length === 0)
    return { outcome: run.problems.some(({ warning }) => !warning) ? 'no-import' : 'unnoticed' };
  const sources = await workspace.sources();
  const start = statementStarts(sources.read(path).structure)(line);
  const rank = (suspects) =>
    suspects.findIndex((suspect) => suspect.path === path && suspect.line === start) + 1;
  const rankBefore = rank(await suspectsOf(workspace, failing));
  const began = performance.now();
  const fix = await fixCode(workspace, {
    tests: brokenAnyway.size > 0 ? failing.map(({ id }) => id) : undefined,
    budgetSeconds: BUDGET_SECONDS,
  });
  const seconds = (performance.now() - began) / 1000;
  const [patch] = fix.files;
  const isOriginal =
    fix.files.length === 1 &&
    patch.path === path &&
    followLines(sources.parse(path, original), sources.parse(path, patch.text)).edited.size === 0;
  return {
    outcome: 'fault',
    failing: failing.length,
    rankBefore,
    rankAfter: rank(fix.suspects),
    status: fix.status,
    original: isOriginal,
    tried: fix.tried,
    seconds,
    bugs: fix.bugs,
    notes: fix.notes,
  };
}
