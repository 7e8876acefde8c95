import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { codes, outcomes, run } from './support.ts';

const ids = ({ results }) => results.map(({ id }) => id);
const SUITE = {
  'pytest.ini': '[pytest]\nmarkers = slow\naddopts = -m "not slow"',
  'test_a.py': `
    import pytest
    @pytest.mark.parametrize("x", ["-p x::y]", "é"])
    def test_case(x): pass
    class TestGroup:
        def test_one(self): pass
        def test_two(self): pass
    @pytest.mark.slow
    def test_slow(): pass
  `,
  'sub dir/test_b.py': 'def test_b(): pass\ndef test_c(): pass',
};

test('ids and prefixes run in the given order, and only their files are collected', async () => {
  const p = project({ ...SUITE, 'test_broken.py': 'import absent' });
  const tests = ['test_a.py::TestGroup::test_two', '.\\sub dir/', 'test_a.py::test_case[-p x::y]]'];
  const result = await run(p, { tests });
  expect(ids(result)).toEqual([tests[0], 'sub dir/test_b.py::test_b', 'sub dir/test_b.py::test_c', tests[2]]);
  expect(result).toMatchObject({ problems: [], ending: 'finished', recording: { complete: false } });
  const alive = ['test_a.py::test_slow', 'test_a.py::test_case[\\xe9]', 'test_broken.py::test_x'];
  const gone = [
    'test_a.py::test_old',
    'test_a.py::TestGroup::test_3',
    'test_a.py::test_case[z]',
    'x.py::test',
  ];
  expect([...alive, ...gone].filter(result.existing)).toEqual(alive);
});

test("chosen tests keep the suite's order, or move as whole files, and plugins have the last word", async () => {
  const two = 'def test_1(): pass\ndef test_2(): pass';
  const p = project({
    'pytest.ini': '[pytest]\ntestpaths = z a',
    'conftest.py':
      'def pytest_collection_modifyitems(items): items.sort(key=lambda item: "late" in item.name)',
    'a/test_m.py': `def test_late(): pass\n${two}`,
    'z/test_y.py': two,
    'z/sub/test_x.py': two,
    'z/test_z/test_w.py': two,
  });
  const suite = ids(await run(p));
  const tests = suite.toReversed();
  const inOrder = async (sequence) => ids(await run(p, { tests, sequence }));
  expect(suite.at(-1)).toBe('a/test_m.py::test_late');
  expect(await inOrder('suite')).toEqual(suite);
  expect((await inOrder('files')).slice(0, 4)).toEqual([...suite.slice(6, 8), ...suite.slice(4, 6)]);
  expect(await inOrder('given')).toEqual([...tests.slice(1), tests[0]]);
  expect(await inOrder('exact')).toEqual(tests);
});

test('a vanished case falls back to its function, and an unknown id is reported', async () => {
  const p = project(SUITE);
  const tests = ['test_a.py::test_case[old]', 'test_a.py::TestGroup::test_tow', '--version', 'none.py::test'];
  const result = await run(p, { tests });
  expect(result.results).toHaveLength(2);
  expect(result.problems.map(({ test, warning }) => [test, warning])).toEqual([
    ...tests.slice(1).map((id) => [id, undefined]),
    [tests[0], true],
  ]);
  expect(result.problems[0].fix).toBe('Did you mean test_a.py::TestGroup::test_two?');
  const lenient = await run(p, { tests, lenient: true });
  expect([lenient.results.length, lenient.problems]).toEqual([2, []]);
  p.write({ 'lib.py': 'x = 1' });
  const nothing = await run(p, { tests: ['lib.py'] });
  expect([nothing.results, codes(nothing)]).toEqual([[], ['unknown-test']]);
  expect(nothing.problems[0].fix).toContain('`covering`');
});

test('keywords and markers are expressions, never options', async () => {
  const p = project(SUITE);
  expect(Object.keys(outcomes(await run(p, { keyword: 'Group and not two' })))).toEqual([
    'TestGroup::test_one',
  ]);
  expect(ids(await run(p, { marker: 'slow' }))).toEqual(['test_a.py::test_slow']);
  expect((await run(p, { keyword: '--help' })).problems).toMatchObject([
    { code: 'no-tests', cause: 'No test is left: 7 deselected by keyword "--help".' },
  ]);
  expect(await run(p, { keyword: 'a and (' })).toMatchObject({
    ending: 'broken',
    problems: [{ code: 'usage-error', cause: expect.stringContaining("'-k'") }],
  });
});

test('collecting runs nothing', async () => {
  const result = await run(project(SUITE), { collectOnly: true, marker: 'slow', record: false });
  expect(result).toMatchObject({ results: [], problems: [], deselected: 6, filters: { marker: 'not slow' } });
  expect(result.collected).toEqual([
    {
      id: 'test_a.py::test_slow',
      location: { path: 'test_a.py', line: expect.toBeOneOf([7, 8]) },
      markers: ['slow'],
      keywords: expect.arrayContaining(['slow', 'test_a.py', 'test_slow']),
    },
  ]);
});

test('shards share out every test once, by duration', async () => {
  const p = project(SUITE);
  const durations = { 'sub dir/test_b.py::test_b': 9, 'sub dir/test_b.py::test_c': 0.1, 'x.py::test': 0.1 };
  const [one, two] = await Promise.all(
    [1, 2].map((index) => run(p, { shard: { index, count: 2, durations } })),
  );
  expect(ids(one)).toEqual(['sub dir/test_b.py::test_b']);
  expect(new Set([...ids(one), ...ids(two)]).size).toBe(6);
  expect(ids(two)).toHaveLength(5);
});

test('a seed fixes the shuffled order', async () => {
  const p = project({
    'test_a.py': 'import pytest\n@pytest.mark.parametrize("x", range(20))\ndef test_x(x): pass',
  });
  const [a, b, c] = (await Promise.all([0, 0, 1].map((shuffleSeed) => run(p, { shuffleSeed })))).map(ids);
  expect(a).toEqual(b);
  expect(a).not.toEqual(c);
  expect(a.toSorted()).toEqual(c.toSorted());
});

test.each([0, 1])('fail-fast stops, with %i workers', async (workers) => {
  const tests = Array.from({ length: 30 }, (_, i) => `def test_${i}(): time.sleep(0.02); assert ${i}`);
  const p = project({ 'test_a.py': `import time\n${tests.join('\n')}` });
  const result = await run(p, { failFast: true, workers, plugins: workers > 0 });
  expect(result).toMatchObject({ ending: 'stopped', problems: [], recording: { complete: false } });
  expect(result.results.length).toBeLessThan(30);
});

test('a root within the workspace gives ids relative to the workspace, and leaves out nested roots', async () => {
  const p = project({
    'common/lib.py': 'def f():\n    pass',
    'api/pytest.ini': '[pytest]\npythonpath = ../common',
    'api/tests/test_a.py': 'import lib\ndef test_a(): lib.f()\ndef test_b(): pass',
    'api/inner/test_inner.py': 'def test_inner(): pass',
  });
  const whole = await run(p, { directory: 'api', exclude: ['api/inner'] });
  expect(ids(whole)).toEqual(['api/tests/test_a.py::test_a', 'api/tests/test_a.py::test_b']);
  expect([...whole.recording.files.keys()].sort()).toEqual(['api/tests/test_a.py', 'common/lib.py']);
  expect([...whole.recording.environments.keys()]).toEqual(['api']);
  const one = ['api/tests/test_a.py::test_b'];
  expect(ids(await run(p, { directory: 'api', tests: one }))).toEqual(one);
});
