import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { roleOf, testOf } from '../../../src/attribution/recording.ts';
import { getRun } from '../../../src/workspace/results.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { WHOTESTS } from '../measure.ts';

const TEST_FILE = /\/(tests\/|conftest\.py$)/;

const outcomesIn = ({ root }) => JSON.parse(readFileSync(join(root, '.venv/outcomes.json'), 'utf8'));

/** Names each test by its function and its place among that function's cases: some ids come from the clock. */
function stableNames(ids) {
  const seen = new Map();
  return new Map(
    ids.map((id) => {
      const name = id.replace(/(::.*?)\[.*/s, '$1');
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return [id, `${name}#${seen.get(name)}`];
    }),
  );
}

/** What the last `whotests run` stored. */
export async function stored({ root }) {
  const workspace = Workspace.open(root, { readOnly: true });
  const [run, recording] = [await getRun(workspace), await workspace.recording()];
  await workspace.close();
  const results = run.results.filter(({ id }) => id.includes('::'));
  return { results, recording, names: stableNames(results.map(({ id }) => id)) };
}

export function compareOutcomes({ results, names }, plain) {
  const theirs = outcomesIn(plain);
  const theirNames = stableNames(theirs.map(([id]) => id));
  const a = new Set(results.map(({ id, outcome }) => `${names.get(id)} ${outcome}`));
  const b = new Set(theirs.map(([id, outcome]) => `${theirNames.get(id)} ${outcome}`));
  return { tests: b.size, differences: [...a, ...b].filter((entry) => !a.has(entry) || !b.has(entry)) };
}

/** Compares the branches that the whole suite took in the package, less its tests, with pytest-cov's. */
export function compareBranches(ours, cov) {
  const takenIn = ({ root, env }, [program, ...args]) => {
    execFileSync(program, [...args, '.venv/branches.json'], { cwd: root, env, stdio: 'ignore' });
    const files = Object.entries(JSON.parse(readFileSync(join(root, '.venv/branches.json'), 'utf8')).files);
    const sources = files.filter(([path]) => path.startsWith(`${cov.source}/`) && !TEST_FILE.test(path));
    return new Set(sources.flatMap(([path, file]) => file.executed_branches.map((arc) => `${path}:${arc}`)));
  };
  const a = takenIn(ours, [...WHOTESTS, 'export', '--force', 'coverage-json']);
  const b = takenIn(cov, [cov.python, '-m', 'coverage', 'json', '--fail-under=0', '-o']);
  return {
    taken: b.size,
    missing: [...b].filter((arc) => !a.has(arc)),
    extra: [...a].filter((arc) => !b.has(arc)),
  };
}

/** Compares every (test, phase, line) with pytest-cov's. */
export function compareLines({ recording, names }, cov) {
  const ours = new Map();
  for (const [path, { footprints }] of recording.files) {
    if (!path.startsWith(`${cov.source}/`)) continue;
    for (const { lines, contexts } of footprints) {
      for (const context of contexts) {
        const key = `${names.get(recording.tests[testOf(context)])}|${roleOf(context)}|${path}`;
        ours.set(key, [...(ours.get(key) ?? []), ...lines]);
      }
    }
  }
  const theirNames = stableNames(outcomesIn(cov).map(([id]) => id));
  const rows = execFileSync(cov.python, [join(import.meta.dirname, 'contexts.py')], {
    cwd: cov.root,
    encoding: 'utf8',
    maxBuffer: 1 << 29,
  });
  const found = { pairs: 0, missing: [], extra: [] };
  const matched = new Set();
  for (const row of rows.trimEnd().split('\n')) {
    const [path, context, lines] = JSON.parse(row);
    const [, id, phase] = /^(.*)\|(\w+)$/s.exec(context) ?? [];
    if (!id) continue;
    const key = `${theirNames.get(id)}|${phase}|${path}`;
    const direct = new Set(ours.get(key));
    const indirect = new Set(ours.get(`${theirNames.get(id)}|indirect|${path}`));
    matched.add(key);
    for (const line of lines) {
      found.pairs++;
      if (!direct.delete(line) && !indirect.has(line)) found.missing.push(`${key}:${line}`);
    }
    for (const line of direct) found.extra.push(`${key}:${line}`);
  }
  for (const [key, lines] of ours) {
    if (matched.has(key) || key.includes('|indirect|')) continue;
    for (const line of new Set(lines)) found.extra.push(`${key}:${line}`);
  }
  return found;
}
