import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { pythonWith } from '../support/python.ts';
import { mutantsOf, pythonWithLibraries, scratchProject, statusesOf } from './scratch-project.ts';

const BUMP = {
  'app.py': 'def bump(n):\n    return n + 1\n',
  'test_app.py': 'from app import bump\n\ndef test_bump():\n    assert bump(1) == 2\n',
};
const verdictsOf = ({ functions }) => functions.map(({ verdict }) => verdict);

test('verdicts of format version 1 open as stale, and are decided again', () => {
  const p = scratchProject(BUMP);
  const decided = p.verify();
  for (const name of readdirSync(p.at('.whotests/verdicts'))) {
    const file = JSON.parse(p.read(`.whotests/verdicts/${name}`).replaceAll('"assertion"', '"crash"'));
    p.remove(`.whotests/verdicts/${name}`);
    p.write({
      [`.whotests/verdicts/${name.replace('.v2.', '.v1.')}`]: JSON.stringify({ ...file, version: 1 }),
    });
  }
  expect(p.whotests('covering', 'bump').stdout).toMatch(/It was checked, .*verify it again/);
  expect(statusesOf(p.verify())).toEqual(statusesOf(decided));
  expect(p.whotests('covering', 'bump').stdout).toContain('bump: checked');
});

test('an attempt that pytest-rerunfailures repeats catches nothing', () => {
  const p = scratchProject({
    'app.py': 'def enough(n):\n    return n >= 1\n',
    'test_app.py': `
      import pytest
      from app import enough

      arrived = []

      @pytest.mark.flaky(reruns=2)
      def test_enough():
          arrived.append("message")
          assert enough(len(arrived))
    `,
  });
  expect(statusesOf(p.verify())).toEqual(
    expect.arrayContaining(['2: return n > 1: survived', '2: return False: assertion']),
  );
});

test.each([
  ['--forked', { 'pytest.ini': '[pytest]\npythonpath = .\naddopts = --forked\n' }],
  ['its mark', { 'test_app.py': `import pytest\npytestmark = pytest.mark.forked\n${BUMP['test_app.py']}` }],
])('a test that fails in a fork of pytest-forked, by %s, catches the mutant', (_, files) => {
  const python = pythonWith('pytest-forked==1.6.0', 'pytest==8.4.2');
  const answer = scratchProject({ ...BUMP, ...files }, { python }).verify();
  expect(new Set(mutantsOf(answer).map(({ status }) => status))).toEqual(new Set(['assertion']));
});

test('a session fixture that holds freezegun leaves no mutant unverified', () => {
  const files = {
    'app.py': 'import datetime\n\ndef weekend():\n    return datetime.date.today().weekday() >= 5\n',
    'test_app.py': `
      import pytest
      from freezegun import freeze_time
      from app import weekend

      @pytest.fixture(scope="session", autouse=True)
      def saturday():
          with freeze_time("2020-01-04"):
              yield

      def test_weekend():
          assert weekend()

      def test_is_bool():
          assert weekend() is True
    `,
  };
  const answer = scratchProject(files, { python: pythonWithLibraries() }).verify();
  expect(answer.counts.unverified).toBe(0);
  expect(statusesOf(answer)).toEqual(
    expect.arrayContaining(['4: return True: survived', '4: return False: assertion']),
  );
});

test.each([
  ['a session fixture', '@pytest.fixture(scope="session")\ndef log():\n    return []', 'log'],
  ['a global', 'log = []', ''],
])('a later test catches what a mutant left in %s', (_, shared, parameter) => {
  const p = scratchProject({
    'app.py': 'def record(log, n):\n    log.append(n + 1)\n',
    // The wait makes the suite too slow to be run whole after every survivor.
    'test_app.py': `import time, pytest, app\n\n${shared}
def test_record(${parameter}):
    app.record(log, 1)

def test_log(${parameter}):
    assert log == [2]
`,
    'test_slow.py': 'import time\n\ndef test_slow():\n    time.sleep(0.2)\n',
  });
  const answer = p.verify();
  expect(verdictsOf(answer)).toEqual(['checked']);
  expect(new Set(mutantsOf(answer).map(({ killer }) => killer))).toEqual(new Set(['test_app.py::test_log']));
});

test('a function is not checked while mutants are undecided, and the reply counts them', () => {
  const p = scratchProject({
    'app.py': 'def price(n):\n    return n * 10 + 50\n',
    // A replaced body fails at once. Other mutants wait, for longer than the budget below.
    'test_app.py': `
      import time
      from app import price

      def test_price():
          if price(2) not in (70, None, 0, 1, -1):
              time.sleep(60)
          assert price(2) == 70
    `,
  });
  expect(verdictsOf(p.verify('--depth', 'quick'))).toEqual(['checked']);
  const { stdout, status } = p.whotests('verify', 'app.py', '--budget', '3', '--fail-under', '100');
  expect(stdout).toMatch(/^app.py::price: executed at full depth; .*; [1-9] undecided$/m);
  expect(status).toBe(1);
});

test('a gate over no mutant fails, and says why', () => {
  const p = scratchProject({ 'app.py': 'LIMIT = 1\n', 'test_app.py': 'def test_nothing():\n    pass\n' });
  const { stdout, status } = p.whotests('verify', 'app.py', '--fail-under', '80');
  expect(stdout).toContain('there is no mutant to measure');
  expect(status).toBe(1);
});
