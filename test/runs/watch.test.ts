import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runReply } from '../../src/replies/run.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { watchTests } from '../../src/runs/watch/watch-tests.ts';
import { latestResults } from '../../src/workspace/results.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { CLI, project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

const FILES = {
  '.gitignore': '__pycache__',
  'calc.py': 'def double(n):\n    return 2 * n\n\ndef half(n):\n    return n / 2\n',
  'test_calc.py': `
    from calc import double, half

    def test_double():
        assert double(2) == 4

    def test_both():
        assert half(double(2)) == 2

    def test_half():
        assert half(2) == 1
  `,
};
const LONG = { timeout: 60_000, interval: 20 };

function setUp(files = FILES, options = {}) {
  const p = project(files);
  p.git('init', '-q');
  p.git('add', '.');
  p.git('commit', '-qm', 'first');
  const workspace = Workspace.open(p.root, { settings: { python: PYTHON }, ...options });
  onTestFinished(() => workspace.close());
  return { p, workspace, run: (request) => runTests(workspace, { warm: true, ...request }) };
}

const names = (results) => results.map(({ id }) => id.split('::').at(-1));

/** Starts watching. `after` makes a change and gives the events until `last` has come. */
function watch(workspace) {
  const stop = new AbortController();
  const events = [];
  const watching = watchTests(workspace, {}, { signal: stop.signal, onEvent: (event) => events.push(event) });
  onTestFinished(() => (stop.abort(), watching));
  return async (change, last = ({ kind }) => kind === 'idle') => {
    events.length = 0;
    change();
    await vi.waitFor(() => expect(events.some(last)).toBe(true), LONG);
    return events;
  };
}

const runsIn = (events, ending = 'finished') =>
  events.flatMap(({ run }) => (run?.ending === ending ? run : []));
const ended = ({ kind, run }) => kind === 'end' && run.ending === 'finished';

test('an edit stays due for the tests that a partial run left out', async () => {
  const { p, workspace, run } = setUp();
  expect(runReply(await run({ affected: true })).text).toMatch(
    /^3 passed.*\nEvery test counts as affected: no run/,
  );
  p.replace('calc.py', '2 * n', 'n + n + 0');
  p.write({ 'test_new.py': 'def test_one(): pass\ndef test_two(): pass' });
  await run({ tests: ['test_calc.py::test_double', 'test_new.py::test_one'] });
  expect(names((await run({ affected: true })).results)).toEqual(
    expect.arrayContaining(['test_both', 'test_two']),
  );
  expect((await findAffected(workspace)).tests).toEqual([]);
  p.replace('calc.py', 'def half', '# A comment.\ndef half');
  expect(runReply(await run({ affected: true }))).toMatchObject({
    text: 'No test needed to run.',
    unable: false,
  });
  expect(names((await run({ since: 'HEAD', tests: ['test_calc.py'] })).results).sort()).toEqual([
    'test_both',
    'test_double',
  ]);
  await expect(run({ affected: true, tests: ['test_calc.py::test_nope'] })).rejects.toMatchObject({
    code: 'unknown-element',
  });
});

test('affected tests that lean on their order do not fail for it', async () => {
  const { p, run } = setUp({
    'calc.py': FILES['calc.py'],
    'test_a.py':
      'import calc, time\ndef test_clean(): calc.half(1); time.sleep(0.05); assert not hasattr(calc, "dirt")',
    'test_b.py': 'import calc\ndef test_dirty(): calc.dirt = calc.half(1); assert calc.half(4) == 3',
  });
  await run({});
  p.replace('calc.py', 'n / 2', 'n * 0.5');
  const { results } = await run({ affected: true });
  expect(results.map(({ outcome }) => outcome)).toEqual(['passed', 'failed']);
  p.replace('calc.py', 'n * 0.5', '0.5 * n');
  expect(names((await run({ affected: true, failFast: true })).results)).toEqual(['test_dirty']);
});

test('the reply tells what still fails, what a new test adds, and which changed lines nothing runs', async () => {
  const { p, workspace, run } = setUp();
  await run({});
  p.replace('calc.py', 'n / 2', 'n / 3');
  await run({ affected: true });
  p.replace(
    'calc.py',
    'def half',
    'def sign(n):\n    if n < 0:\n        return -1\n    return 1\n\ndef half',
  );
  p.write({ 'test_sign.py': 'from calc import sign\ndef test_sign():\n    assert sign(3) == 1' });
  const { text } = runReply(await run({ affected: true }));
  expect(text).toMatch(/^2 still failing; 1 passed in/);
  expect(text.split('\n').slice(-4)).toEqual([
    '2 tests failed when last run and did not run now: last_failed runs them.',
    'test_sign: 2 lines newly covered (calc.py::sign 5, 7).',
    'Reached calc.py::sign (2 of 3 lines).',
    'No test runs 1 of 5 lines changed since HEAD: calc.py:6',
  ]);

  p.replace('test_calc.py', '\ndef test_half():\n    assert half(2) == 1\n', '');
  await run({ affected: true });
  expect(names(await latestResults(workspace))).not.toContain('test_half');
  expect((await workspace.recording()).tests).not.toContain('test_calc.py::test_half');
});

test('a save runs the tests that it affects, earlier failures first; a syntax error runs none', async () => {
  const { p, workspace } = setUp(FILES, { watch: true });
  const after = watch(workspace);
  expect(runsIn(await after(() => {}))[0].results).toHaveLength(3);
  const [broken] = runsIn(
    await after(() => p.replace('test_calc.py', 'half(2) == 1', 'half(2) == 7'), ended),
  );
  expect(broken.results).toMatchObject([{ id: 'test_calc.py::test_half', outcome: 'failed' }]);
  const [next] = runsIn(await after(() => p.replace('calc.py', 'n / 2', 'n * 0.5'), ended));
  expect(names(next.results)).toEqual(['test_half', 'test_both']);
  const isBlocked = ({ kind }) => kind === 'blocked';
  const events = await after(() => p.replace('calc.py', 'n * 0.5', 'n * * 0.5'), isBlocked);
  expect(events.find(isBlocked).problem).toMatchObject({
    code: 'syntax-error',
    cause: expect.stringMatching(/^calc.py:5: /),
  });
  expect(runsIn(events)).toEqual([]);
});

test('the first of many tests run ahead of the others, and none runs twice', async () => {
  const many =
    "import pytest, calc\n@pytest.mark.parametrize('n', range(20))\ndef test_many(n): calc.half(n)";
  const { p, workspace } = setUp({ ...FILES, 'test_a.py': many, 'test_b.py': many }, { watch: true });
  const after = watch(workspace);
  await after(() => {});
  const events = await after(() => p.replace('calc.py', 'n / 2', 'n * 0.5'), ended);
  const sessions = events.filter(({ kind }) => kind === 'collected').slice(-2);
  expect(new Set(sessions[0].tests.map(({ location }) => location.path)).size).toBe(1);
  expect(sessions[0].tests.length + sessions[1].tests.length).toBe(42);
  const ids = runsIn(events)[0].results.map(({ id }) => id);
  expect([ids.length, new Set(ids).size, (await workspace.recording()).tests.length]).toEqual([42, 42, 43]);
  expect((await findAffected(workspace)).tests).toEqual([]);
});

test('a branch switch in mid-run cancels it, and the attribution ends as that of the new branch', async () => {
  const { p, workspace } = setUp(FILES, { watch: true });
  const after = watch(workspace);
  p.git('checkout', '-qb', 'hanging');
  await after(() => {});
  const hang = () => {
    p.replace('calc.py', '    return n / 2', '    import time\n    time.sleep(600)');
    p.git('commit', '-qam', 'hang');
  };
  await after(hang, ({ kind }) => kind === 'started');
  const events = await after(() => p.git('checkout', '-q', '-'));
  expect(runsIn(events, 'cancelled')).not.toEqual([]);
  expect((await latestResults(workspace)).map(({ outcome }) => outcome)).toEqual([
    'passed',
    'passed',
    'passed',
  ]);
  expect(names((await workspace.attribution()).testsCovering('calc.py', 5, 5)).sort()).toEqual([
    'test_both',
    'test_half',
  ]);
  expect((await findAffected(workspace)).tests).toEqual([]);
});

test('tests that rewrite a file which they read do not keep the watch running', async () => {
  const counter =
    "def test_count():\n    n = int(open('count').read())\n    open('count', 'w').write(str(n + 1))";
  const { p, workspace } = setUp(
    { 'test_count.py': counter, count: '0', 'test_other.py': '' },
    { watch: true },
  );
  const after = watch(workspace);
  await after(() => {});
  expect(Number(p.read('count'))).toBeLessThanOrEqual(3);
});

test('the command prints each run, and ends on Ctrl+C', async () => {
  const { p } = setUp();
  const child = spawn(process.execPath, [CLI, 'watch'], { cwd: p.root, env: p.env });
  onTestFinished(() => void child.kill());
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  await vi.waitFor(() => expect(output).toMatch(/3 passed[^]*Watching for changes/), LONG);
  p.replace('calc.py', '2 * n', '3 * n');
  await vi.waitFor(() => expect(output).toMatch(/\] 2 failed in[^]*assert 6 == 4/), LONG);
  child.kill('SIGINT');
  expect((await once(child, 'exit'))[0]).toBe(process.platform === 'win32' ? null : 0);
});
