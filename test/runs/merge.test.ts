import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const FILES = {
  'lib.py': 'def sign(n):\n    if n > 2:\n        return 1\n    return 0\n\ndef unused():\n    return 0\n',
  'test_a.py': `
    import time, pytest, lib

    def test_slow():
        time.sleep(0.5)

    @pytest.mark.parametrize('n', range(5))
    def test_sign(n):
        assert lib.sign(n) == (n > 3)
  `,
};

const json = (p, ...args) => JSON.parse(p.whotests('--json', ...args).stdout);

test('shards are cut by recorded duration, and merge to the answers of one run', () => {
  const single = project(FILES);
  // The machines start from the state of an earlier commit, in which the tests ran other lines.
  single.replace('lib.py', 'n > 2', 'n > 0');
  single.replace('test_a.py', 'time.sleep(0.5)', 'time.sleep(0.5 + lib.unused())');
  single.whotests('run');
  const machines = [1, 2].map(() => project(FILES));
  const shards = machines.map((machine, i) => {
    cpSync(join(single.root, '.whotests'), join(machine.root, '.whotests'), { recursive: true });
    return json(machine, 'run', '--shard', `${i + 1}/2`);
  });
  single.write(FILES);
  const whole = json(single, 'run');
  expect(shards.map(({ selected }) => selected)).toEqual([1, 5]);

  const target = project(FILES);
  const merged = json(target, 'merge', machines[0].root, join(machines[1].root, '.whotests'));
  const answers = ({ status, counts, coverage, failures }) => [
    status,
    counts,
    coverage,
    failures.map(({ id }) => id),
  ];
  expect(answers(merged)).toEqual(answers(whole));
  for (const query of [['covering', 'lib.py:3'], ['coverage'], ['failure']]) {
    expect(target.whotests(...query).stdout).toBe(single.whotests(...query).stdout);
  }

  const partial = project(FILES).whotests('merge', machines[0].root);
  expect(partial.stdout).toMatch(/^Not a pass: 1 passed[^]*shard-missing: Of 2 shards, these are missing: 2/);
  expect(partial.status).toBe(2);

  const fresh = project(FILES);
  fresh.whotests('run', '--shard', '2/2');
  expect(project(FILES).whotests('merge', machines[0].root, fresh.root).stdout).toContain('shards-differ');
  fresh.whotests('run', '--shard', '1/2');
  expect(answers(json(project(FILES), 'merge', fresh.root))).toEqual(answers(whole));
});

test('shards of the affected tests merge too, though some have nothing to run', () => {
  const passing = { ...FILES, 'lib.py': FILES['lib.py'].replace('n > 2', 'n > 3') };
  const base = project(passing);
  base.whotests('run');
  const [one, two, target] = [1, 2, 3].map(() => {
    const machine = project(passing);
    cpSync(join(base.root, '.whotests'), join(machine.root, '.whotests'), { recursive: true });
    return machine;
  });
  const runShards = () =>
    [one, two].map((machine, i) => json(machine, 'run', '--affected', '--shard', `${i + 1}/2`).status);
  expect(runShards()).toEqual(['needless', 'needless']);
  expect(target.whotests('merge', one.root, two.root)).toMatchObject({
    status: 0,
    stdout: 'No test needed to run.\n',
  });

  for (const machine of [one, two, target]) machine.replace('lib.py', 'n > 3', 'n >= 4');
  expect(runShards()).toEqual(['passed', 'needless']);
  expect(json(target, 'merge', one.root, two.root)).toMatchObject({ status: 'passed', selected: 5 });
  expect(json(target, 'affected').tests).toEqual([]);
  expect(json(target, 'covering', 'lib.py:3').tests.map(({ id }) => id)).toEqual(['test_a.py::test_sign[4]']);
});

test('bad shards and folders are refused', () => {
  const p = project(FILES);
  expect(p.whotests('run', '--shard', '3/2')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/i from 1 to n/),
  });
  expect(p.whotests('merge', 'nowhere')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^no-runs: nowhere/),
  });
});
