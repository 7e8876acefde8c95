import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { roleOf, testOf } from '../../src/attribution/recording.ts';
import { findInterpreter } from '../../src/runner/interpreter.ts';
import { runPytest } from '../../src/runner/run.ts';
import { PYTHON } from '../support/python.ts';

const facts = 'import sys, pytest; print(sys.version_info[1], pytest.version_tuple[0])';
export const [PYTHON_MINOR, PYTEST_MAJOR] = execFileSync(PYTHON, ['-c', facts], { encoding: 'utf8' })
  .split(' ')
  .map(Number);

/** Loading these takes longer than the rest of a small run. */
const WITHOUT_PLUGINS = [
  'xdist',
  'xdist.looponfail',
  'pytest_cov',
  'asyncio',
  'anyio',
  'rerunfailures',
].flatMap((name) => ['-p', `no:${name}`]);

async function requestFor({ root }, { plugins = false, args = [], settings, ...more } = {}) {
  const directory = more.directory ?? '.';
  const interpreter = await findInterpreter(directory, settings ?? { python: PYTHON }, root);
  const all = plugins ? args : [...WITHOUT_PLUGINS, ...args];
  return { root, directory, interpreter, args: all, record: 'lines', ...more };
}

export const run = async (project, more = {}, job = {}) => runPytest(await requestFor(project, more), job);

/** Leaves sys.monitoring no room, so that a trace function records. */
export function withTraceFunction(p) {
  p.write({
    'site/sitecustomize.py': `
      import sys
      for tool in range(1, 6) if hasattr(sys, "monitoring") else (): sys.monitoring.use_tool_id(tool, "other")`,
  });
  vi.stubEnv('PYTHONPATH', join(p.root, 'site'));
  onTestFinished(() => void vi.unstubAllEnvs());
  return p;
}

const short = (id) => id.replace(/^.*?::/, '');

/** `{test_a: 'passed'}`, in the order of running. */
export const outcomes = ({ results }) => Object.fromEntries(results.map((r) => [short(r.id), r.outcome]));
export const failureOf = ({ results }, name) => results.find((r) => short(r.id) === name).failure;
export const codes = ({ problems }) => problems.map(({ code }) => code);

/** `{'test_a run': [2, 3]}` for one file. */
export function linesOf({ recording }, path) {
  const found = {};
  for (const { lines, contexts } of recording.files.get(path)?.footprints ?? []) {
    for (const context of contexts) {
      const key = `${short(recording.tests[testOf(context)])} ${roleOf(context)}`;
      found[key] = [...new Set([...(found[key] ?? []), ...lines])].sort((a, b) => a - b);
    }
  }
  return found;
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // One that has ended and has not been waited for still takes signals.
    return process.platform !== 'linux' || !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const PATIENTLY = { timeout: 60_000, interval: 20 };
