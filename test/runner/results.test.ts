import { describe, expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { lacks } from '../support/skips.ts';
import { failureOf, outcomes, PYTEST_MAJOR, run } from './support.ts';

test('outcomes, reasons, locations, events and fixture costs', async () => {
  const p = project({
    'pytest.ini': '[pytest]\nfilterwarnings = error\naddopts = -v --strict-markers',
    'base.py': 'class Base:\n    def test_inherited(self): pass',
    'test_gone.py': 'import pytest\npytest.skip("not here", allow_module_level=True)',
    'test_a.py': `
      import time, pytest
      from base import Base
      @pytest.fixture
      def slow():
          time.sleep(0.05)
      @pytest.fixture
      def bad_end():
          yield
          raise KeyError("end")
      def test_pass(slow): pass
      def test_fail(bad_end): assert 0
      def test_error(bad_end): pass
      @pytest.mark.skip(reason="later")
      def test_skip(): pass
      @pytest.mark.xfail(reason="known")
      def test_xfail(): assert 0
      @pytest.mark.xfail
      def test_xpass(): pass
      @pytest.mark.xfail(strict=True)
      def test_strict(): pass
      class TestChild(Base): pass
    `,
  });
  const events = [];
  const result = await run(p, {}, { onEvent: (event) => events.push(event.kind) });
  expect(outcomes(result)).toEqual({
    'test_gone.py': 'skipped',
    test_pass: 'passed',
    test_fail: 'failed',
    test_error: 'error',
    test_skip: 'skipped',
    test_xfail: 'xfailed',
    test_xpass: 'xpassed',
    test_strict: 'failed',
    'TestChild::test_inherited': 'passed',
  });
  expect(result).toMatchObject({ ending: 'finished', problems: [], recording: { complete: true } });
  expect(result.results.flatMap((r) => r.reason ?? [])).toEqual(['not here', 'later', 'known']);
  expect(result.results[1].location).toEqual({ path: 'test_a.py', line: 10 });
  expect(result.results[1].durations.setup).toBeGreaterThanOrEqual(0.05);
  expect(result.results[2].otherFailures).toMatchObject([{ phase: 'teardown', type: 'KeyError' }]);
  expect(result.results.at(-1).location).toEqual({ path: 'base.py', line: 2 });
  expect(failureOf(result, 'test_strict').message).toContain('XPASS(strict)');
  expect(events.slice(0, 4)).toEqual(['result', 'collected', 'started', 'result']);
  expect(result.fixtures).toMatchObject([
    { name: 'slow', scope: 'function', setups: 1, location: { path: 'test_a.py' } },
    { name: 'bad_end', setups: 2 },
  ]);
  expect(result.recording.tests).toHaveLength(8);
});

test('a failure holds the statement, the values, the frames and the output', async () => {
  const p = project({
    'shop.py': `
      import json
      def load(text, strict):
          try:
              return json.loads(text)
          except ValueError as error:
              raise RuntimeError("bad cart") from error
    `,
    'test_a.py': `
      import logging, unittest, pytest, shop
      def test_dicts():
          other, cart = 1, {"total": 3, "items": [1, 2], "extra": 0}
          print("x" * 100_000 + "last"); logging.error("logged")
          assert cart == {
              "total": 4,
              "items": [1, 2, 3],
          }
      def test_deep():
          shop.load("{", True)
      def test_half_true():
          assert 1 == 1 and []
      def test_after_a_caught_assertion():
          with pytest.raises(AssertionError):
              assert 1 == 2
          raise AssertionError("assert nothing")
      def test_fixture(absent): pass
      class Hostile:
          def __repr__(self): raise TypeError
          def __eq__(self, other): return False
      def test_hostile():
          assert Hostile() == 1
      class Case(unittest.TestCase):
          def test_text(self):
              self.assertEqual("a" * 50 + "b", "a" * 50 + "c")
    `,
  });
  const result = await run(p);
  const dicts = failureOf(result, 'test_dicts');
  expect(dicts).toMatchObject({
    phase: 'run',
    type: 'AssertionError',
    statement: 'assert cart == {\n    "total": 4,\n    "items": [1, 2, 3],\n}',
    frames: [{ path: 'test_a.py', line: 5, function: 'test_dicts', user: true }],
    comparison: {
      operator: '==',
      expected: "{'items': [1, 2, 3], 'total': 4}",
      differences: [
        "['total']: 3 != 4",
        "['items'][2]: missing 3",
        "['items']: length 2 != 3",
        "['extra']: unexpected 0",
      ],
    },
  });
  expect(Object.keys(dicts.locals)).toEqual(['cart', 'other']);
  expect(dicts.output.stdout).toMatch(/^x{100,}…x+last\n$/);
  expect(dicts.output.stdout.length).toBeLessThanOrEqual(4000);
  expect(dicts.output.log).toContain('logged');
  expect(failureOf(result, 'test_deep')).toMatchObject({
    type: 'RuntimeError',
    message: 'bad cart',
    frames: [{ line: 10 }, { path: 'shop.py', line: 6, function: 'load' }],
    locals: { text: "'{'", strict: 'True' },
    cause: { type: 'JSONDecodeError', frame: { path: 'shop.py', line: 4 } },
  });
  expect(failureOf(result, 'test_half_true').comparison).toBeUndefined();
  expect(failureOf(result, 'test_after_a_caught_assertion').comparison).toBeUndefined();
  expect(failureOf(result, 'test_fixture')).toMatchObject({
    phase: 'setup',
    message: "fixture 'absent' not found",
    frames: [{ path: 'test_a.py', line: 17 }],
  });
  expect(failureOf(result, 'test_hostile').comparison.expected).toBe('1');
  expect(failureOf(result, 'Case::test_text').comparison.differences).toEqual([
    "at index 50: 'aaaaaaaaaaaaaaab' != 'aaaaaaaaaaaaaaac'",
  ]);
});

test('an endless recursion is placed where it first comes round', async () => {
  const p = project({
    'lib.py': 'def a(n):\n    return b(n + 1)\ndef b(n):\n    return a(n)',
    'test_a.py': 'import lib\ndef test_a(): lib.a(0)\ndef test_b(): (lambda: lib.a(0))()',
  });
  const result = await run(p);
  const places = (name) => failureOf(result, name).frames.map(({ path, line }) => `${path}:${line}`);
  expect(places('test_a')).toEqual(['test_a.py:2', 'lib.py:2', 'lib.py:4', 'lib.py:2']);
  expect(places('test_b').slice(2)).toEqual(places('test_a').slice(1));
});

describe('beside other plugins', () => {
  const files = {
    'pytest.ini': `
      [pytest]
      filterwarnings =
          error
          ignore:Unknown config option. asyncio
      asyncio_default_fixture_loop_scope = function
      addopts = --doctest-modules --doctest-glob=*.txt --junitxml=junit.xml
    `,
    'calc.py': `
      def double(x):
          """
          >>> double(2)
          5
          """
          return x * 2
    `,
    'guide.txt': '>>> from calc import double\n>>> double(1)\n2\n',
    'conftest.py': `
      import atexit, pathlib
      atexit.register(pathlib.Path("bye").write_text, "bye")
      def pytest_terminal_summary(terminalreporter):
          terminalreporter.write_line(f"own report: {len(terminalreporter.stats['failed']) > 0}")
    `,
    'test_a.py': `
      import pytest, calc
      tries = []
      @pytest.mark.flaky(reruns=2)
      def test_flaky():
          tries.append(1)
          assert len(tries) == 2
      @pytest.mark.asyncio
      async def test_asyncio():
          assert calc.double(1) == 2
      @pytest.fixture
      def anyio_backend(): return "asyncio"
      @pytest.mark.anyio
      async def test_anyio():
          assert calc.double(1) == 3
    `,
  };

  test.each([0, 2])('with %i workers', async (workers) => {
    const p = project(files);
    const result = await run(p, { plugins: true, workers });
    expect(outcomes(result)).toEqual({
      'calc.double': 'failed',
      'guide.txt': 'passed',
      test_flaky: 'passed',
      test_asyncio: 'passed',
      test_anyio: 'failed',
    });
    expect(result).toMatchObject({ ending: 'finished', problems: [] });
    expect(result.results.find((r) => r.id.endsWith('flaky')).reruns).toBe(1);
    expect(failureOf(result, 'calc.double')).toMatchObject({
      statement: 'double(2)',
      frames: [{ path: 'calc.py', line: 3 }],
      comparison: { actual: '4', expected: '5' },
    });
    const { tests, files: recorded, inputs } = result.recording;
    const users = recorded
      .get('calc.py')
      .footprints.flatMap((f) => [...f.contexts].map((c) => tests[c >>> 2]));
    expect(new Set(users).size).toBe(4);
    expect([...inputs.get('guide.txt').tests].map((i) => tests[i])).toEqual(['guide.txt::guide.txt']);
    expect(p.read('junit.xml')).toContain('assert calc.double(1) == 3');
    expect(p.read('bye')).toBe('bye');
    expect(result.output).toContain('own report: True');
  });

  test.skipIf(lacks('pytest 9', PYTEST_MAJOR >= 9))('subtests', async () => {
    const p = project({
      'test_a.py': `
        import unittest
        def test_fixture(subtests):
            for i in range(3):
                with subtests.test(i=i):
                    assert i == 0
        class Case(unittest.TestCase):
            def test_bad(self):
                with self.subTest("one"):
                    self.assertEqual(1, 2)
            def test_good(self):
                with self.subTest("one"):
                    self.skipTest("no")
      `,
    });
    const result = await run(p);
    expect(Object.values(outcomes(result))).toEqual(['failed', 'failed', 'passed']);
    expect(result.results[0]).toMatchObject({
      failure: { subtest: '(i=1)', comparison: { actual: '1' } },
      otherFailures: [{ subtest: '(i=2)' }],
    });
    expect(failureOf(result, 'Case::test_bad')).toMatchObject({
      subtest: '[one]',
      comparison: { expected: '2' },
    });
  });
});
