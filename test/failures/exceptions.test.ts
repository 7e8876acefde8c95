import { expect, test } from 'vitest';
import { groupByCause } from '../../src/history/causes.ts';
import { PYTHON_MINOR } from '../runner/support.ts';
import { pandasPython } from '../support/frameworks.ts';
import { project } from '../support/project.ts';
import { pythonWith } from '../support/python.ts';
import { failuresOf, placeOf, stored } from './support.ts';

const SERVICE = `
  import asyncio

  async def fail(kind, text):
      raise kind(text)

  async def drain(queue):
      await queue.join()

  async def consume(event):
      await event.wait()`;

test.skipIf(PYTHON_MINOR < 11)('every member of nested groups is told, with its notes and its place', () => {
  const service = project({
    'service.py': SERVICE,
    'test_a.py': `
      import asyncio
      from service import fail

      async def collect(*work):
          async with asyncio.TaskGroup() as group:
              for each in work:
                  group.create_task(each)

      def test_nested():
          try:
              asyncio.run(collect(fail(OSError, "link down"), fail(KeyError, "sku")))
          except ExceptionGroup as inner:
              other = ValueError("bad payload")
              other.add_note("in row 7")
              inner.add_note("while collecting")
              raise ExceptionGroup("import", [inner, other]) from None

      def test_many():
          raise ExceptionGroup("all", [ValueError(n) for n in range(60)])`,
  });
  const { test_nested: nested, test_many: many } = failuresOf(service);
  expect(nested.notes).toEqual(['while collecting']);
  expect([many.related.length, many.moreMembers]).toEqual([50, 10]);
  for (const detail of ['brief', 'stack'])
    expect(service.whotests('failure', 'test_nested', '--detail', detail).stdout).toMatch(
      /OSError: link down \(service.py:4\)[^]*KeyError: 'sku' \(service.py:4\)[^]*bad payload;?\s+in row 7/,
    );
});

test('the exception of a task that nobody awaited belongs to its own test', () => {
  const failures = failuresOf(
    project({
      'service.py': SERVICE,
      'test_a.py': `
        import asyncio, pytest
        from service import fail
        kept = []

        @pytest.mark.asyncio
        async def test_kept():
            kept.append(asyncio.create_task(fail(KeyError, "kept")))
            await asyncio.sleep(0.01)
            assert False

        def test_dropped():
            async def main():
                asyncio.create_task(fail(OSError, "dropped"))
                await asyncio.sleep(0.01)
            asyncio.run(main())
            assert False`,
    }),
  );
  expect(failures.test_kept.related).toMatchObject([{ role: 'task', type: 'KeyError' }]);
  expect(failures.test_dropped.related).toMatchObject([{ role: 'task', message: 'dropped' }]);
  expect(placeOf(failures.test_dropped.related[0])).toBe('service.py:4');
});

test.each([
  ['pytest-asyncio', '1', '@pytest.mark.asyncio\nasync def test_hang():\n    await main()'],
  ['anyio', '1', '@pytest.mark.anyio\nasync def test_hang():\n    await main()'],
  ['asyncio.run', '0', 'def test_hang():\n    asyncio.run(main())'],
])('a test that hangs under %s is shown by its awaits', (_, fork, hang) => {
  const service = project({
    'service.py': SERVICE,
    'test_a.py': [
      'import asyncio, pytest, service',
      '@pytest.fixture\ndef anyio_backend(): return "asyncio"',
      'async def main():',
      '    other = asyncio.create_task(service.consume(asyncio.Event()))',
      '    queue = asyncio.Queue(); queue.put_nowait(1)',
      '    await service.drain(queue)',
      hang,
    ].join('\n'),
  });
  service.env.WHOTESTS_FORK = fork;
  const { test_hang: failure } = failuresOf(service, '--timeout', '2');
  expect(failure.frames.flatMap((frame) => (frame.user ? frame.function : []))).toEqual([
    'test_hang',
    'main',
    'drain',
  ]);
  expect(failure.related.map(placeOf)).toEqual(['service.py:10']);
});

test('the seeds that a failure names make it again', () => {
  const plugins = [
    'pytest-randomly==5.1.0',
    'pytest-random-order==1.2.0',
    'hypothesis==6.179.0',
    'faker==40.83.0',
  ];
  const dice = project(
    {
      'test_a.py': `
        import random
        from hypothesis import given, settings, strategies

        def test_dice(faker):
            assert (random.random(), faker.name()) is None

        # Where a variable such as CI is set, Hypothesis draws no seed by default.
        @settings(derandomize=False)
        @given(strategies.integers())
        def test_small(n):
            assert n < 5

        @settings(derandomize=True)
        @given(strategies.integers())
        def test_fixed(n):
            assert n < 6`,
    },
    pythonWith(...plugins),
  );
  dice.env.PYTEST_ADDOPTS = '--random-order';
  const { test_dice: first, test_small: small, test_fixed: fixed } = failuresOf(dice);
  expect(first.seeds.join(' ')).toMatch(/^--randomly-seed=\d+ --random-order-seed=\d+ faker_seed=\d+$/);
  expect(small.seeds.at(-1)).toMatch(/^--hypothesis-seed=\d+$/);
  expect(fixed.seeds.join()).not.toContain('hypothesis');
  expect(small.notes.join()).toContain('n=5');
  expect(small.notes.join()).not.toContain('whotests_plugin');
  dice.env.PYTEST_ADDOPTS = first.seeds[0];
  expect(failuresOf(dice).test_dice).toMatchObject({
    message: first.message,
    seeds: [first.seeds[0], first.seeds[2]],
  });
  expect(dice.whotests('run').stdout).toContain(`Random: ${first.seeds[0]}`);
});

test("an assertion helper is not a failure's place, and merges no two failures", () => {
  const failures = failuresOf(
    project(
      {
        'test_a.py': `
          import numpy, pandas
          from unittest import mock

          def same(column):
              pandas.testing.assert_frame_equal(pandas.DataFrame({column: [1]}), pandas.DataFrame({column: [2]}))

          def hidden(value):
              __tracebackhide__ = True
              assert value

          def test_cost(): same("cost")
          def test_peak(): same("peak")
          def test_array(): numpy.testing.assert_allclose([1], [2])
          def test_mock(): mock.Mock().assert_called_once()
          def test_one(): hidden(0)
          def test_two(): hidden(0)`,
      },
      pandasPython(),
    ),
  );
  expect(Object.values(failures).map(({ frames }) => frames.at(-1).line)).toEqual([5, 5, 13, 14, 15, 16]);
  const results = Object.entries(failures).map(([name, failure]) => ({
    id: `test_a.py::${name}`,
    outcome: 'failed',
    failure,
  }));
  expect(groupByCause(results)).toHaveLength(6);
});

test('a credential in a variable is masked wherever the failure repeats it', () => {
  const account = project({
    'test_a.py': `
      import types

      def test_local():
          api_key = "k3y-" * 3
          print("using", api_key)
          assert [api_key] == []

      def test_field():
          user = types.SimpleNamespace(name="ann", password="pa55" * 3)
          assert user.password == ""

      def test_parser():
          token = "SELECT"
          assert token == "select"`,
  });
  const failures = failuresOf(account);
  expect(failures.test_local).toMatchObject({
    locals: { api_key: "'***'" },
    output: { stdout: 'using ***\n' },
  });
  expect(failures.test_parser.locals).toEqual({ token: "'SELECT'" });
  expect(stored(account)).not.toMatch(/k3y-k3y|pa55pa55/);
});
