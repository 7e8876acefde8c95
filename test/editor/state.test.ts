import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { explorerContents } from '../../src/editor/state/explorer-contents.ts';
import { FIRST_STATE } from '../../src/editor/state/project-state.ts';
import { ShownResults, UNDER_WAY } from '../../src/editor/state/shown-results.ts';
import { statusOf } from '../../src/editor/state/status.ts';
import { project } from '../support/project.ts';
import { PYTHON, venvProgram } from '../support/python.ts';
import { PATIENCE, start } from './engine-process.ts';

const FILES = {
  'one.py': 'def one():\n    return 1\n',
  'two.py': 'def two():\n    return 3\n',
  'test_one.py': 'from one import one\n\ndef test_one():\n    assert one() == 1\n',
  'test_two.py': 'from two import two\n\ndef test_two():\n    assert two() == 2\n',
};

const words = (state) =>
  statusOf(state, true)
    .text.replace(/\$\(.*?\) ?/g, '')
    .trim();
const rows = (state) => {
  const { places, looks } = explorerContents(state);
  return [...places.keys()].map((id) => id + (looks.get(id)?.failing ? ' failing' : '')).sort();
};

test('the status bar, the tree and the marks follow a failure, a broken import and a deleted test', async () => {
  const folder = project(FILES);
  const { engine, keeper } = await start(folder, { keep: true });
  const shows = (status, tree, mark) =>
    vi.waitFor(async () => {
      const { marks } = await engine.call('fileView', { path: 'two.py' });
      expect([words(keeper.state), rows(keeper.state), marks.get(2)]).toEqual([status, tree, mark]);
    }, PATIENCE);
  await keeper.refresh();
  expect(statusOf(keeper.state, true).click.label).toBe('Run All Tests');
  expect(existsSync(join(folder.root, '.whotests/cache/tests')), 'listed unasked').toBe(false);

  await engine.call('runTests', {});
  const failing = [
    'WhoTests 100% 1 failing',
    ['test_one.py::test_one', 'test_two.py::test_two failing'],
    'failing',
  ];
  await shows(...failing);

  folder.replace('test_two.py', 'from two', 'from gone');
  await shows(
    'WhoTests 100% 1 file not loading',
    ['test_one.py::test_one', 'test_two.py::Could not be loaded failing'],
    'stale',
  );
  expect(statusOf(keeper.state, true).notices[1].buttons).toMatchObject([
    { location: { path: 'test_two.py', line: 1 } },
  ]);
  // The fix is in a file that is not named like a test.
  folder.write({ 'gone.py': 'from two import two\n' });
  await vi.waitFor(() => expect(rows(keeper.state)).toEqual(failing[1]), PATIENCE);

  folder.replace('test_two.py', 'def test_two', 'def test_renamed');
  await vi.waitFor(() => expect(rows(keeper.state)[1]).toBe('test_two.py::test_renamed'), PATIENCE);
  expect(rows(keeper.state)).toHaveLength(2);
  expect(words(keeper.state)).not.toContain('failing');

  // As after a reload: the tests are there before pytest has been asked.
  const again = await start(folder);
  expect((await again.engine.call('facts', {})).listed.tests).toHaveLength(2);
});

test('"No pytest" goes by itself once pytest is installed', async () => {
  const folder = project(FILES);
  const venv = join(folder.root, '.venv');
  execFileSync(PYTHON, ['-m', 'venv', '--without-pip', venv]);
  const python = venvProgram('python', venv);
  const { keeper } = await start(folder, { keep: true, settings: { editorPython: python } });
  await keeper.list();
  expect(words(keeper.state)).toBe('WhoTests: No pytest');
  const [notice] = statusOf(keeper.state, true).notices;
  expect(notice.text).toMatch(/^pytest is not installed .* Install it \(pip install -U pytest\)\.$/);
  expect(notice.buttons.map(({ label }) => label)).toEqual(['Select Interpreter', 'Check Set-up']);

  const site = (program) =>
    `${execFileSync(program, ['-c', 'import sysconfig; print(sysconfig.get_path("purelib"))'])}`.trim();
  mkdirSync(site(python), { recursive: true });
  writeFileSync(join(site(python), 'packages.pth'), site(PYTHON));
  await vi.waitFor(() => expect(words(keeper.state)).toBe('WhoTests: Run tests'), PATIENCE);
  expect(rows(keeper.state)).toHaveLength(2);
});

test('a failing test whose id is made from the clock stays failing, though no listing names it', async () => {
  const folder = project({
    'test_clock.py': `
      import time, pytest

      @pytest.mark.parametrize("now", [time.time_ns()])
      def test_now(now):
          assert now == 0
    `,
    'other.py': '',
  });
  const { engine, keeper } = await start(folder);
  await engine.call('runTests', {});
  folder.write({ 'new.py': '' });
  await keeper.list();
  expect(keeper.state.results.has(keeper.state.listed.tests[0].id)).toBe(false);
  expect(words(keeper.state)).toContain('1 failing');
});

test("the tree's lines move with unsaved edits", () => {
  const tests = [{ id: 'a.py::A::test', location: { path: 'base.py', line: 2 } }];
  const { places, classes } = explorerContents({
    ...FIRST_STATE,
    listed: { ...FIRST_STATE.listed, tests, classes: new Map([['a.py::A', 1]]) },
    unsaved: new Map(Object.entries({ 'base.py': [0, 1, 7], 'a.py': [0, 4] })),
  });
  expect([places.get('a.py::A::test').line, classes.get('a.py::A')]).toEqual([7, 4]);
});

test('what VS Code shows is corrected after a cancelled run, an outranked one, and many runs', () => {
  const [passed, failed] = [false, true].map((failing) => ({ key: `${failing}`, failing }));
  const shown = new ShownResults();
  const corrections = (wanted, lastRun, live = []) =>
    shown.corrections(new Map(Object.entries(wanted)), {
      held: shown.heldBy(new Set(live)),
      isInTree: (id) => id !== 'gone',
      lastRun,
    });

  for (const id of ['a', 'new']) shown.note(id, 1, UNDER_WAY);
  expect(corrections({ a: passed }, 1, [1])).toEqual({ show: [], withdraw: [] });
  expect(corrections({ a: passed }, 1)).toEqual({ show: ['a'], withdraw: [{ id: 'new', failing: false }] });
  shown.note('new', 2);

  // Run 3 was created before run 4 and ended after it, so VS Code shows run 4's result.
  shown.note('a', 4, failed);
  shown.note('a', 3, passed);
  shown.note('gone', 4, failed);
  expect(corrections({ a: passed }, 4)).toEqual({ show: ['a'], withdraw: [{ id: 'gone', failing: true }] });
  shown.note('a', 5, passed);
  shown.note('gone', 5);

  expect(corrections({ a: passed }, 20)).toEqual({ show: [], withdraw: [] });
  expect(corrections({ a: passed }, 100).show).toEqual(['a']);
});
