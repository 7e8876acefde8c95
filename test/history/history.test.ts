import { readdirSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { groupByCause } from '../../src/history/causes.ts';
import { History, RUNS_KEPT } from '../../src/history/history.ts';
import { statusOf } from '../../src/history/run.ts';
import { addRun, emptySummary } from '../../src/history/summary.ts';
import { Store } from '../../src/store/store.ts';
import { project } from '../support/project.ts';
import { failure, result, run } from '../support/results.ts';

const A = 't.py::test_a';

function summaryOf(...runs) {
  const summary = emptySummary();
  for (const each of runs) addRun(summary, each, []);
  return summary;
}

test('only a sound run in which tests ran is a pass', () => {
  const problem = { code: 'unknown-test', cause: '', fix: '' };
  expect(statusOf(run([result(A)]))).toBe('passed');
  expect(statusOf(run([result(A)], { problems: [{ ...problem, warning: true }] }))).toBe('passed');
  expect(statusOf(run([result(A, 'error')]))).toBe('failed');
  expect(statusOf(run([]))).toBe('incomplete');
  expect(statusOf(run([result(A)], { selected: 2 }))).toBe('incomplete');
  expect(statusOf(run([result(A)], { problems: [problem] }))).toBe('incomplete');
  expect(statusOf(run([result(A)], { ending: 'cancelled' }))).toBe('incomplete');
});

test('a test is flaky when its outcomes differ on the same code and data', () => {
  const flaky = (second, first = {}) => {
    return summaryOf(run([result(A)], first), run([result(A, 'failed')], second)).tests.get(A).flaky;
  };
  expect(flaky({})).toMatchObject({ passed: 1, failed: 1 });
  expect(flaky({ inputs: { other: '2' } }, { inputs: { data: '1' } })).toBeDefined();
  expect(flaky({ code: 'b' })).toBeUndefined();
  expect(flaky({ inputs: { data: '2' } }, { inputs: { data: '1' } })).toBeUndefined();
  expect(flaky({ conditions: undefined })).toBeUndefined();
  expect(summaryOf(run([result(A, 'passed', { reruns: 2 })])).tests.get(A).flaky).toMatchObject({
    failed: 2,
  });
});

test('a flaky test is cured by ten passes on other code', () => {
  const after = (n) => {
    const passes = Array.from({ length: n }, () => run([result(A)], { code: 'b' }));
    return summaryOf(run([result(A)]), run([result(A, 'failed')]), ...passes).tests.get(A).flaky;
  };
  expect(after(9)).toBeDefined();
  expect(after(10)).toBeUndefined();
});

test('a test is slower when it alone slows down, not when the machine does', () => {
  const suite = (first, others) => {
    return run(
      Array.from({ length: 12 }, (_, i) =>
        result(`t.py::test_${i}`, 'passed', { seconds: i ? others : first }),
      ),
    );
  };
  const slower = (...runs) =>
    [...summaryOf(...runs).tests.values()].flatMap((record) => record.slowerThan ?? []);
  expect(slower(suite(0.2, 0.2), suite(0.9, 0.2))).toEqual([0.2]);
  expect(slower(suite(0.2, 0.2), suite(0.9, 0.9))).toEqual([]);
  expect(slower(suite(0.001, 0.2), suite(0.02, 0.2))).toEqual([]);
});

test('only whole runs change the durations that shards are cut by', () => {
  const whole = run([result(A, 'passed', { seconds: 1 })], { whole: true });
  expect(summaryOf(whole, run([result(A, 'passed', { seconds: 5 })])).weights).toEqual({ [A]: 1 });
});

test('writers that add and compact in any order lose nothing, and the folder stays bounded', () => {
  const steps = fc.array(fc.tuple(fc.nat(2), fc.nat(30), fc.boolean()), { minLength: 60, maxLength: 90 });
  const property = fc.property(steps, (all) => {
    const store = new Store(project().root);
    const writers = [0, 1, 2].map(() => new History(store));
    const expected = new Map();
    for (const [writer, n, passes] of all) {
      const each = result(`t.py::test_${n}`, passes ? 'passed' : 'failed');
      writers[writer].append(run([each]));
      writers[n % 3].compact();
      expected.set(each.id, each.outcome);
    }
    for (const reader of [...writers, new History(store)]) {
      expect(new Map([...reader.summary().tests].map(([id, record]) => [id, record.result.outcome]))).toEqual(
        expected,
      );
    }
    expect(store.list('results').length).toBeLessThanOrEqual(RUNS_KEPT + 11);
  });
  fc.assert(property, { seed: 3, numRuns: 4 });
});

test('a damaged file is passed over, and an emptied folder is forgotten', () => {
  const store = new Store(project().root);
  const history = new History(store);
  const [first, second] = [run([result(A)]), run([result(A, 'failed')])];
  history.append(first);
  history.append(second);
  const last = readdirSync(store.path('results')).sort().at(-1);
  writeFileSync(store.path(`results/${last}`), store.read(`results/${last}`).subarray(0, 40));
  expect([...history.runs()].map(({ id }) => id)).toEqual([first.id]);
  expect(history.summary().tests.get(A).result.outcome).toBe('passed');
  store.remove('results');
  expect(history.summary().tests.size).toBe(0);
});

test('failures are grouped by where they were raised, or by message when that is the test itself', () => {
  const failed = (id, ...args) => result(id, 'failed', { failure: failure(...args) });
  const groups = groupByCause([
    failed('t.py::one', 'AssertionError', 'assert 1 == 2', 't.py', 1),
    failed('t.py::two', 'AssertionError', 'assert 1 == 2', 't.py', 2),
    failed('t.py::key', 'KeyError', "'a'", 'src.py', 9),
    failed('u.py::key', 'KeyError', "'b'", 'src.py', 9),
    failed('t.py::call', 'TypeError', 'f() takes 1 argument', 't.py', 5),
    failed('u.py::call', 'TypeError', 'f() takes 1 argument', 'u.py', 7),
    result('t.py::fine'),
  ]);
  expect(groups.map((group) => group.map(({ id }) => id))).toEqual([
    ['t.py::key', 'u.py::key'],
    ['t.py::call', 'u.py::call'],
    ['t.py::one'],
    ['t.py::two'],
  ]);
});
