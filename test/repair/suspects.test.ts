import { expect, it } from 'vitest';
import { getFailure } from '../../src/repair/get-failure.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

async function suspects(files, settings = {}) {
  const workspace = open(project(files), { settings: { python: PYTHON, ...settings } });
  await runTests(workspace, {});
  return (await getFailure(workspace)).suspects.map(({ source }) => source);
}

it('puts a loop that never turns before the lines around it', async () => {
  const ranked = await suspects({
    'lib.py': `
      def total(prices):
          result = 0
          for price in prices[:0]:
              result += price
          return result + 0`,
    'test_lib.py': 'from lib import total\ndef test_it():\n    assert total([1]) == 1\n',
  });
  expect(ranked[0]).toBe('for price in prices[:0]:');
});

it('follows a value back from its use to the attribute that was set wrongly', async () => {
  const ranked = await suspects({
    'lib.py': `
      class Box:
          def __init__(self):
              self.other = 1
              self.size = 3
          def area(self):
              return self.size`,
    'test_lib.py': `
      import pytest
      from lib import Box
      @pytest.mark.parametrize("n", range(9))
      def test_made(n):
          assert Box()
      def test_it():
          assert Box().area() == 4`,
  });
  expect(ranked).toEqual(['self.size = 3', 'return self.size', 'self.other = 1']);
});

it('puts the function that the assertion calls before its equals, and leaves out __repr__', async () => {
  const ranked = await suspects({
    'lib.py': `
      class Order:
          def __init__(self, prices):
              self.prices = prices
          def __repr__(self):
              return f"<Order of {len(self.prices)}>"
          def total(self):
              return sum(set(self.prices))`,
    'test_lib.py': `
      from lib import Order
      def test_distinct():
          assert Order([1, 2]).total() == 3
      def test_repeated():
          assert Order([2, 2]).total() == 4`,
  });
  expect(ranked).toEqual(['return sum(set(self.prices))', 'self.prices = prices']);
});

it('names the looping function of a test that hangs', async () => {
  const ranked = await suspects(
    {
      'lib.py': `
        def other():
            return 1
        def first(items):
            while True:
                if items:
                    continue
            return items[0]`,
      'test_lib.py': `
        import lib
        def test_other():
            assert lib.other()
        def test_it():
            assert lib.first([1])`,
    },
    { timeout: 2 },
  );
  expect(ranked).toContain('continue');
  expect(ranked).not.toContain('return 1');
});
