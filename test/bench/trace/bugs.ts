import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isFailure } from '../../../src/history/run.ts';
import { runTests } from '../../../src/runs/run-tests.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { copyOf } from '../history/clone.ts';
import { entriesOf, keep } from '../kept.ts';
import { functionAt, gitIn, rankings } from './faults.ts';

const BUGS_EACH = Number(process.env.WHOTESTS_BENCH_BUGS ?? 11);
/** A larger change is more likely a feature than a fix. */
const MOST = { lines: 30, functions: 2 };

/**
 * Real bugs from a local clone: the newest commits that change tests, and at most two functions of one source file,
 * and whose tests fail once that file is put back. The state is committed alone, so git gives no hint.
 */
export async function bugsOf(clone) {
  const copy = copyOf(clone, basename(clone), 'trace-bugs');
  const [git, log] = [gitIn(copy.root), `${copy.root}-ranks.jsonl`];
  const found = () => entriesOf(log).filter(({ traced }) => traced !== undefined);
  const commits = git('rev-list', '--no-merges', 'origin/HEAD', '--', 'tests').split('\n');
  for (const commit of commits.slice(entriesOf(log).length)) {
    if (found().length >= BUGS_EACH) break;
    keep(log, { commit, ...(await withBug(copy, git, commit, ranksOf)) });
  }
  return { copy, git, found: found() };
}

export async function bugs(clone) {
  const { found } = await bugsOf(clone);
  const within = (most) =>
    ['plain', 'traced']
      .map((way) => found.filter((each) => each[way] > 0 && each[way] <= most).length)
      .join(' → ');
  return {
    project: basename(clone),
    bugs: found.length,
    'function first': within(1),
    'in top 3': within(3),
  };
}

async function ranksOf(workspace, failing, names) {
  const sources = await workspace.sources();
  const rankIn = (all) =>
    [...new Set(all.map((each) => functionAt(sources, each)))].findIndex((each) => names.has(each)) + 1;
  const { plain, traced } = await rankings(workspace, failing);
  return { names: [...names], test: failing[0].id, plain: rankIn(plain), traced: rankIn(traced) };
}

/** Puts back the bug that a commit mends, if it is one. `measure` gets its failures and its functions. */
export async function withBug({ root, python, moveTo }, git, commit, measure) {
  const changed = git('diff', '--numstat', `${commit}~`, commit, '--', '*.py', ':!docs', ':!examples')
    .split('\n')
    .map((line) => line.split('\t'));
  const [tests, own] = [true, false].map((wanted) =>
    changed.filter(([, , path]) => path?.startsWith('tests/') === wanted),
  );
  if (own.length !== 1 || Number(own[0][0]) + Number(own[0][1]) > MOST.lines) return undefined;
  const path = own[0][2];
  const files = tests
    .filter(([added, , each]) => added > 0 && /\/test_[^/]*$/.test(each))
    .map(([, , each]) => each);
  if (files.length === 0 || !git('ls-tree', `${commit}~`, path)) return undefined;
  const withWorkspace = async (work) => {
    rmSync(join(root, '.whotests'), { recursive: true, force: true });
    const workspace = Workspace.open(root, { settings: { python, timeout: 5 } });
    return work(workspace).finally(() => workspace.close());
  };
  const failingIn = async (workspace, request) =>
    (await runTests(workspace, request)).results.filter(isFailure);

  await moveTo({ source: commit, tests: commit });
  const anyway = await withWorkspace((workspace) => failingIn(workspace, { tests: files, coverage: false }));
  await moveTo({ source: `${commit}~`, tests: commit });
  git('checkout', '--quiet', '--detach', git('commit-tree', git('write-tree'), '-m', 'bug'));
  return withWorkspace(async (workspace) => {
    const sources = await workspace.sources();
    const hunks = [...git('diff', '-U0', `${commit}~`, commit, '--', path).matchAll(/^@@ -(\d+)/gm)];
    const faulty = new Set(
      hunks.map(([, line]) => functionAt(sources, { path, line: Math.max(1, Number(line)) })),
    );
    const functions = sources
      .read(path)
      .structure.definitions.filter(({ kind, name }) => kind !== 'class' && faulty.has(`${path}::${name}`));
    const names = new Set(functions.map(({ name }) => `${path}::${name}`));
    if (names.size === 0 || names.size > MOST.functions) return undefined;
    const isNew = ({ id }) =>
      files.some((file) => id.startsWith(`${file}::`)) && !anyway.some((each) => each.id === id);
    const failing = (await failingIn(workspace, {})).filter(isNew);
    if (failing.length === 0) return undefined;
    return {
      subject: git('log', '-1', '--format=%s', commit),
      ...(await measure(workspace, failing, names)),
    };
  });
}
