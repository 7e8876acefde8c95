import { expect, test } from 'vitest';
import { explainFailure } from '../../src/history/stability.ts';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';

/** Passes and fails in turn, by a count that lives outside the project. */
const alternating = () => `
  import os

  def test_alternates():
      with open(${JSON.stringify(`${project().root}/count`)}, 'a') as file:
          file.write('.')
          assert file.tell() % 2
`;

test('past runs show what is slow and what is flaky', async () => {
  const p = project({
    'test_flaky.py': alternating(),
    'lib.py': 'def f(n):\n    return n',
    'test_lib.py': 'import lib\ndef test_one(): lib.f(1)\ndef test_two(): lib.f(2)',
    'test_slow.py': `
      import time, pytest

      @pytest.fixture
      def database():
          time.sleep(0.4)

      def test_slow(database): pass
    `,
  });
  const client = await connect(p);
  expect(await client.call('test_health')).toMatchObject({
    isError: true,
    text: expect.stringMatching(/^no-runs/),
  });
  await client.call('run_tests');
  expect((await client.call('test_health', { kind: 'flaky' })).text).toMatch(/^Flaky: none/);
  await client.call('run_tests', { keyword: 'alternates' });
  const { text } = await client.call('test_health');
  expect(text).toContain('Flaky: 1 (kind=flaky)\n test_flaky.py::test_alternates failed 1 of 2 runs');
  expect(text).toContain('Run no project code: 1 (kind=idle)\n test_slow.py::test_slow');
  expect((await client.call('test_health', { kind: 'identical' })).text).toMatch(
    /: 1\ntest_lib.py::test_one, test_lib.py::test_two$/,
  );
  expect(text).toMatch(/Slowest tests \(kind=slow\)\n \S+ test_slow.py::test_slow/);
  expect(text).toMatch(/Slowest fixtures \(kind=fixtures\)\n \S+ database test_slow.py:\d \(function, ×1\)/);
});

test('a repeat names the polluter of an order-dependent test, and tells it from flaky and broken ones', () => {
  const p = project({
    'state.py': 'seen = []',
    'test_a.py': `
      import state
      def test_victim(): assert not state.seen
      def test_bystander(): pass
      def test_polluter(): state.seen.append(1)
      def test_broken(): assert False
    `,
    'test_flaky.py': alternating(),
  });
  const { stdout, status } = p.whotests('health', '--repeat', '1', '--seed', '7');
  expect(stdout).toContain(
    'Order-dependent: 1 (kind=order)\n test_a.py::test_victim fails after test_a.py::test_polluter',
  );
  expect(stdout).toContain('Flaky: 1 (kind=flaky)\n test_flaky.py::test_alternates failed');
  expect(stdout).toContain('Checked 5 tests in order, reversed and shuffled (seed 7).');
  expect(status).toBe(1);
});

test('a test that passes only after another is told from one that is polluted', async () => {
  const rounds = [
    { order: ['x', 'setup', 'y', 't'], passed: new Map([['t', true]]) },
    { order: ['t', 'y', 'setup', 'x'], passed: new Map([['t', false]]) },
  ];
  const finding = await explainFailure('t', rounds, [], async (tests) => tests.includes('setup'));
  expect(finding).toMatchObject({ kind: 'needs', others: ['setup'] });
});
