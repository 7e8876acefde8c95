import { expect, onTestFinished, test } from 'vitest';
import { WarmRunner } from '../../src/runner/warm.ts';
import { project } from '../support/project.ts';
import { failureOf, linesOf, outcomes, run } from './support.ts';

test('tests see what they see under plain pytest, cold and warm', async () => {
  const p = project({
    'conftest.py': `
      import gc, sys, _pytest.tmpdir
      def facts(): return [gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), len(dir(_pytest.tmpdir))]
      AT_IMPORT = [facts(), "wave" in sys.modules]
      import wave
    `,
    'test_a.py': `
      import conftest, gc, pytest, weakref
      class Thing: pass
      def test_fails(): assert 0
      def check(thing): assert thing == 1
      def test_frees():
          thing = Thing()
          alive = weakref.ref(thing)
          with pytest.raises(AssertionError): check(thing)
          del thing
          gc.collect()
          assert alive() is None
      def test_notes(request):
          with open("seen", "w") as file: print(conftest.AT_IMPORT, conftest.facts(), request.config.option.tbstyle, file=file)
    `,
  });
  expect(p.python('-m', 'pytest').stdout).toContain('1 failed, 2 passed');
  const plain = p.read('seen');
  const runner = new WarmRunner();
  onTestFinished(() => runner.dispose());
  for (const warm of [undefined, runner, runner]) {
    p.remove('seen');
    expect(outcomes(await run(p, { warm }))).toEqual({
      test_fails: 'failed',
      test_frees: 'passed',
      test_notes: 'passed',
    });
    expect(p.read('seen')).toBe(plain);
  }
});

test.each(['lines', 'branches'])(
  'code that only prints a failure is not what the test ran: %s',
  async (record) => {
    const p = project({
      'shop.py': `
      class Order:
          def __repr__(self):
              return "<Order>"
          def total(self):
              return 2
      class Refused(Exception):
          def __str__(self):
              return "refused"
    `,
      // A hook that may read tracebacks, so that pytest renders them.
      'conftest.py': 'def pytest_runtest_logreport(report): pass',
      'test_a.py': `
      import pytest, unittest
      from shop import Order, Refused
      @pytest.fixture
      def order(): return Order()
      def test_attribute(order): assert order.total() == 4
      def test_comparison(): assert [Order()] == [
          Order()]
      def test_message(order): assert 0, order
      def test_raises(order): raise Refused
      @pytest.mark.xfail
      def test_expected(order): assert not order
      class TestOld(unittest.TestCase):
          def test_unittest(self): self.assertEqual(Order(), 1)
      def test_asks(order): assert repr(order) == ""
      def test_reads_the_message(order):
          with pytest.raises(AssertionError, match="<Order>"): assert not order
          assert 0
    `,
    });
    const result = await run(p, { record });
    expect(linesOf(result, 'shop.py')).toEqual({
      'test_attribute run': [5],
      'test_asks run': [3],
      'test_reads_the_message run': [3],
    });
    expect(failureOf(result, 'test_attribute').locals).toEqual({ order: '<Order>' });
    expect(failureOf(result, 'test_raises').message).toBe('refused');
  },
);

test("recording keeps none of a module's objects alive", () => {
  const p = project({
    'lib.py': `
      class Thing: pass
      ONE, MANY, RING = Thing(), [Thing()], Thing()
      RING.next = RING
    `,
    'test_lib.py': `
      import gc, weakref, lib
      def test_freed_at_once():
          seen, lib.ONE = weakref.ref(lib.ONE), None
          assert seen() is None
      def test_collected():
          seen, lib.MANY, lib.RING = [weakref.ref(lib.MANY[0]), weakref.ref(lib.RING)], [], None
          gc.collect()
          assert [each() for each in seen] == [None, None]
    `,
  });
  expect(p.python('-m', 'pytest', '-q').stdout).toContain('2 passed');
  expect(p.whotests('run').stdout).toMatch(/^2 passed/);
});
