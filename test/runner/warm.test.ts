import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WarmRunner } from '../../src/runner/warm.ts';
import { project } from '../support/project.ts';
import { lacksLinux } from '../support/skips.ts';
import { isRunning, linesOf, outcomes, PATIENTLY, run } from './support.ts';

function warmRunner(options) {
  const warm = new WarmRunner(options);
  onTestFinished(() => warm.dispose());
  return warm;
}

/** An edit that Python's cache cannot see: the same length, and the same time. */
function editUnseen(p, path, before, after) {
  p.replace(path, before, after);
  utimesSync(join(p.root, path), 1e9, 1e9);
}

const SMALL = {
  'lib.py': 'def f():\n    return 1',
  'test_a.py': 'import lib\ndef test_a(): assert lib.f() == 1',
};

/** A project with one installed package, and a test that notes what it found. */
function withPackage() {
  const p = project({
    'site-packages/third.py': 'import os\nVALUE = 1\nMODE = os.environ.get("THIRD_MODE")',
    'test_a.py': `
      import json, os, sys
      preloaded = "third" in sys.modules
      import third
      def test_a():
          facts = dict(preloaded=preloaded, value=third.VALUE, mode=third.MODE, parent=os.getppid())
          with open("facts", "w") as file: json.dump(facts, file)
    `,
  });
  vi.stubEnv('PYTHONPATH', join(p.root, 'site-packages'));
  onTestFinished(() => vi.unstubAllEnvs());
  const look = async (warm) => {
    expect(outcomes(await run(p, { warm }))).toEqual({ test_a: 'passed' });
    return JSON.parse(p.read('facts'));
  };
  return { p, look };
}

describe.each([
  ['cold', undefined],
  ['forked', { fork: true }],
  ['spare', { fork: false }],
])('%s', (_, options) => {
  test('never runs stale code', async () => {
    const [p, warm] = [project(SMALL), options && warmRunner(options)];
    editUnseen(p, 'lib.py', '1', '1');
    editUnseen(p, 'test_a.py', '1', '1');
    expect(outcomes(await run(p, { warm }))).toEqual({ test_a: 'passed' });
    editUnseen(p, 'lib.py', '1', '2');
    expect(outcomes(await run(p, { warm }))).toEqual({ test_a: 'failed' });
    editUnseen(p, 'test_a.py', '1', '2');
    p.write({ 'fresh.py': '', 'test_new.py': 'import fresh\ndef test_new(): pass' });
    const last = await run(p, { warm });
    expect(outcomes(last)).toEqual({ test_a: 'passed', test_new: 'passed' });
    expect(linesOf(last, 'lib.py')).toEqual({ 'test_a run': [2] });
  });
});

describe.each([true, false])('fork: %s', (fork) => {
  test('a package is imported by the run, with the variables that the run has set', async () => {
    const [{ p, look }, warm] = [withPackage(), warmRunner({ fork })];
    expect(await look(warm)).toMatchObject({ preloaded: false, value: 1, mode: null });
    p.write({
      'site-packages/setter.py': 'import os\nos.environ["THIRD_MODE"] = "test"',
      'conftest.py': 'import setter',
    });
    p.replace('site-packages/third.py', '1', '22');
    for (let i = 0; i < 2; i++)
      expect(await look(warm)).toMatchObject({ preloaded: false, value: 22, mode: 'test' });
  });

  test('it outlives a cancelled run, a hang and a crash', async () => {
    const [p, warm] = [
      project({ 'test_a.py': 'import time\ndef test_a(): time.sleep(1000)' }),
      warmRunner({ fork }),
    ];
    const controller = new AbortController();
    const onEvent = ({ kind }) => kind === 'started' && controller.abort();
    expect((await run(p, { warm }, { signal: controller.signal, onEvent })).ending).toBe('cancelled');
    expect((await run(p, { warm, timeout: 0.5 })).problems[0].cause).toContain('at test_a.py:2');
    p.write({ 'test_a.py': 'import os\ndef test_a(): os._exit(9)' });
    expect((await run(p, { warm })).ending).toBe('crashed');
    p.write(SMALL);
    expect(outcomes(await run(p, { warm }))).toEqual({ test_a: 'passed' });
  });
});

test.each(['site-packages/reader.py', 'reader.py'])(
  'a file that the plugin %s reads at import is read again when it changes',
  async (plugin) => {
    const { p, look } = withPackage();
    p.write({
      'pytest.ini': '[pytest]\naddopts = -p reader',
      [plugin]: 'import os, pathlib\nos.environ["THIRD_MODE"] = pathlib.Path("mode").read_text().strip()',
      mode: 'one',
    });
    const warm = warmRunner();
    for (let i = 0; i < 2; i++) expect(await look(warm)).toMatchObject({ mode: 'one' });
    p.write({ mode: 'two' });
    expect(await look(warm)).toMatchObject({ mode: 'two' });
  },
);

test("changes to the configuration and to the project's own plugin are seen", async () => {
  const p = project({
    'pytest.ini': '[pytest]\naddopts = -p own',
    'own.py': 'import pytest\n@pytest.fixture\ndef one():\n    return 1',
    'test_a.py': 'def test_a(one): assert one == 1\ndef check_b(): pass',
  });
  const warm = warmRunner();
  expect(linesOf(await run(p, { warm }), 'own.py')).toEqual({ 'test_a setup': [4] });
  p.replace('own.py', '1', '2');
  expect(outcomes(await run(p, { warm }))).toEqual({ test_a: 'failed' });
  await run(p, { warm });
  p.write({ 'pytest.ini': '[pytest]\npython_functions = check' });
  expect(outcomes(await run(p, { warm }))).toEqual({ check_b: 'passed' });
});

test.skipIf(lacksLinux())('one process serves every run, and ends when idle', async () => {
  const [{ look }, warm] = [withPackage(), warmRunner({ idleSeconds: 3 })];
  const { parent } = await look(warm);
  expect((await look(warm)).parent).toBe(parent);
  await vi.waitUntil(() => !isRunning(parent), PATIENTLY);
  expect((await look(warm)).parent).not.toBe(parent);
});

test('two runs at once, and a configuration that pytest refuses', async () => {
  const [p, warm] = [project(SMALL), warmRunner()];
  const both = await Promise.all([run(p, { warm }), run(p, { warm })]);
  expect(both.map(outcomes)).toEqual([{ test_a: 'passed' }, { test_a: 'passed' }]);
  p.write({ 'pyproject.toml': '[tool' });
  for (let i = 0; i < 2; i++)
    expect((await run(p, { warm })).problems).toMatchObject([{ code: 'usage-error' }]);
});
