import { expect, onTestFinished, test } from 'vitest';
import { listTests } from '../../src/runs/list-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

const FILES = {
  'pytest.ini': '[pytest]\nmarkers =\n  slow\n  net',
  'conftest.py':
    "import os\nfd = os.open(__file__ + '.log', os.O_WRONLY | os.O_APPEND | os.O_CREAT)\nos.write(fd, b'.')",
  'sizes.txt': '1 2',
  'lib.py': 'def sizes():\n    return open("sizes.txt").read().split()\n\ndef work():\n    return 1\n',
  'tests/test_a.py': `
    import pytest, lib

    @pytest.mark.parametrize('n', lib.sizes())
    def test_size(n): raise SystemExit

    @pytest.mark.slow
    class TestÜber:
        @pytest.mark.net(kind='x')
        def test_net(self): pass
        def test_disk(self): pass
  `,
  'tests/test_b.py': 'def test_b(): pass',
};

function setUp(more = {}) {
  const p = project({ ...FILES, ...more });
  const workspace = Workspace.open(p.root, { settings: { python: PYTHON } });
  onTestFinished(() => workspace.close());
  const list = async (request) => (await listTests(workspace, request)).tests.map(({ id }) => id);
  return { p, workspace, list, starts: () => p.read('conftest.py.log').length };
}

test('a cached listing is filtered as pytest would filter it', async () => {
  const { p, workspace, list, starts } = setUp();
  const { tests } = await listTests(workspace);
  expect(tests.at(-2)).toMatchObject({ id: 'tests/test_a.py::TestÜber::test_disk', location: { line: 10 } });
  const requests = [
    { keyword: 'über and not (NET or size)' },
    { keyword: 'slow or test_b.py or size[2]' },
    { keyword: 'not test_a or net', marker: 'not slow or net and slow' },
  ];
  const ours = [];
  for (const request of requests) ours.push(await list(request));
  expect(await list({ path: 'TestÜber' })).toHaveLength(2);
  expect(starts()).toBe(1);
  const theirs = requests.map(({ keyword, marker = '' }) => {
    const { stdout } = p.python(
      '-X',
      'utf8',
      '-m',
      'pytest',
      '--collect-only',
      '-q',
      '-k',
      keyword,
      '-m',
      marker,
    );
    return stdout.split(/\r?\n/).filter((line) => line.includes('::'));
  });
  expect(ours).toEqual(theirs);
  expect(await list({ marker: "net(kind='x')" })).toEqual(['tests/test_a.py::TestÜber::test_net']);
  expect((await listTests(workspace, { keyword: 'a and' })).problems[0].code).toBe('usage-error');
});

test('pytest is asked again only after an edit that collection can depend on', async () => {
  const { p, list, starts } = setUp();
  await list();
  p.replace('lib.py', 'return 1', 'x = 2\n    return x');
  expect([(await list()).length, starts()]).toEqual([5, 1]);
  p.write({ 'sizes.txt': '1 2 3' });
  expect(await list()).toHaveLength(6);
  p.replace('lib.py', '.split()', '.split()[:1]');
  expect(await list()).toHaveLength(4);
  p.write({ 'tests/test_c.py': 'def test_c(): pass' });
  expect(await list({ cached: true })).toHaveLength(4);
  expect(await list()).toHaveLength(5);
});

test("a marker takes the place of the project's own, as on pytest's command line", async () => {
  const { list } = setUp({ 'pytest.ini': `${FILES['pytest.ini']}\naddopts = -m "not slow"` });
  expect(await list()).toHaveLength(3);
  expect(await list({ marker: 'slow' })).toHaveLength(2);
});

test('the command counts by file, names tests when narrowed, and tells what could not be collected', () => {
  const { p } = setUp();
  expect(p.whotests('list').stdout).toBe('5 tests in 2 files\ntests/test_a.py 4\ntests/test_b.py 1\n');
  expect(p.whotests('list', 'tests/test_a.py').stdout).toBe(
    '4 tests in 1 file\ntests/test_a.py::test_size[×2]\n::TestÜber::test_net\n::TestÜber::test_disk\n',
  );
  p.write({ 'tests/test_b.py': 'import gone' });
  const { stdout, status } = p.whotests('list');
  expect(stdout).toMatch(/^4 tests in 1 file; not all could be collected\ncollection-error: .*gone/);
  expect(status).toBe(1);
});
