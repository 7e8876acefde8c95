import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkout, withPlugins } from '../corpus.ts';
import { WHOTESTS } from '../measure.ts';
import { timedTree } from './tree.ts';

/** Another build's dist/cli.js, to run beside this one. */
const EARLIER = process.env.WHOTESTS_BENCH_EARLIER;
/** An engine prepares its next pytest after a run, which must not slow the next contender. */
const ENGINE_SETTLES_MS = 500;

function copyOf(name, label, packages) {
  const copy = checkout(name, label, packages);
  // Every run takes the same paths, so that their lines can be compared.
  Object.assign(copy.env, { PYTHONHASHSEED: '0', COVERAGE_CORE: 'ctrace' });
  // Set behind some proxies. Node then reads every certificate as it starts.
  delete copy.env.NODE_EXTRA_CA_CERTS;
  const { root: cwd, env } = copy;
  spawnSync(copy.python, ['-m', 'pytest', '--collect-only'], { cwd, env, stdio: 'ignore' });
  return copy;
}

function forget({ root }, state) {
  for (const name of readdirSync(root).filter((entry) => entry.startsWith(state)))
    rmSync(join(root, name), { recursive: true });
}

function pytest(copy, args, { state = '.coverage.', under = [] } = {}) {
  const command = [copy.python, ...under, '-m', 'pytest', '-q', '-p', 'outcomes', ...args];
  return { copy, run: () => (forget(copy, state), timedTree(withPlugins(copy), command)) };
}

/** A first recording each time. */
function first(copy, args, program = WHOTESTS) {
  return { copy, run: () => (forget(copy, '.whotests'), timedTree(copy, [...program, 'run', ...args])) };
}

/** Runs that follow an earlier one, whose times and sources are known. */
async function later(copy, args) {
  const run = () => timedTree(copy, [...WHOTESTS, 'run', ...args]);
  await run();
  return { copy, run };
}

async function warm(copy, paths) {
  const [node, cli] = WHOTESTS;
  const engine = spawn(node, [cli, 'mcp'], { cwd: copy.root, env: copy.env, stdio: ['pipe', 'ignore', 2] });
  await sleep(2 * ENGINE_SETTLES_MS);
  const { run } = await later(copy, paths);
  return {
    copy,
    run: () => run().finally(() => sleep(ENGINE_SETTLES_MS)),
    close: () => (engine.stdin.end(), once(engine, 'exit')),
  };
}

/** Lines only and no report, whatever the project configures: pytest-cov at its quickest. */
function cov(copy, args) {
  writeFileSync(join(copy.root, '.venv/coveragerc'), '[run]\n');
  const options = ['--cov-context=test', '--cov-report=', '--cov-config=.venv/coveragerc'];
  return pytest(copy, [`--cov=${copy.source}`, ...options, ...args]);
}

/** Each makes its own copy of a project, and gives a function that times one whole command in it. */
export const CONTENDERS = {
  plain: (name, paths) => pytest(copyOf(name, 'recording'), paths),
  speedups: (name, paths) => pytest(copyOf(name, 'recording-speedups'), ['-p', 'speedups', ...paths]),
  ...(EARLIER && {
    earlier: (name, paths) => first(copyOf(name, 'recording-earlier'), paths, [process.execPath, EARLIER]),
  }),
  cold: (name, paths) => first(copyOf(name, 'recording'), paths),
  warm: (name, paths) => warm(copyOf(name, 'recording-warm'), paths),
  branches: (name, paths) => first(copyOf(name, 'recording-branches'), ['--branch', ...paths]),
  forks: (name, paths) => later(copyOf(name, 'recording-forks'), ['--workers=2', ...paths]),
  xdist: (name, paths) => pytest(copyOf(name, 'recording-xdist', ['pytest-xdist']), ['-n2', ...paths]),
  cov: (name, paths) => cov(copyOf(name, 'recording-cov', ['pytest-cov']), paths),
  'cov-branches': (name, paths) =>
    cov(copyOf(name, 'recording-cov-branches', ['pytest-cov']), ['--cov-branch', ...paths]),
  testmon: (name, paths) =>
    pytest(
      copyOf(name, 'recording-testmon', ['pytest-testmon']),
      ['-p', 'spare_testmon', '--testmon-noselect', ...paths],
      { state: '.testmondata' },
    ),
  slipcover(name, paths) {
    const copy = copyOf(name, 'recording-slipcover', ['slipcover']);
    return pytest(copy, paths, { under: ['-m', 'slipcover', '--source', copy.source] });
  },
};
