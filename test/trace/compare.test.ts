import { expect, it } from 'vitest';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';
import { tokens } from '../support/tokens.ts';
import { CART } from './projects.ts';

const RECEIPT = 'tests/test_cart.py::test_receipt';

function harmlessEdits(p) {
  p.replace('shop/cart.py', '        subtotal = 0\n', '        # Start.\n        subtotal = 0 * 1\n');
  p.replace('shop/cart.py', 'def spin(', 'def unused():\n    pass\n\n\ndef spin(');
  // Two edits that depend on each other.
  p.replace('shop/cart.py', 'class Item:', 'class Line:');
  p.replace('shop/cart.py', 'append(Item(', 'append(Line(');
}

it('names the one edit that broke a test, and the first branch or value that differs', async () => {
  const p = project(CART);
  p.replace(
    'shop/cart.py',
    '        self.owner = owner\n',
    '        self.owner = owner\n        self.made = __import__("time").time()\n',
  );
  const client = await connect(p);
  const compare = async () => {
    const reply = await client.call('trace_test', { test: RECEIPT, compare: true });
    expect(tokens(reply)).toBeLessThanOrEqual(400);
    return reply.text;
  };
  await client.call('run_tests', { tests: [RECEIPT] });
  expect(await compare()).toContain('It does not fail, so there is nothing to compare.');
  harmlessEdits(p);
  p.replace('shop/cart.py', 'amount > 20', 'amount > 30');
  // A failing run leaves the passing version in place.
  await client.call('run_tests', { tests: [RECEIPT] });
  expect(await compare()).toContain(
    [
      '1 of 5 edits since it last passed broke it. With this undone it passes:',
      ' shop/cart.py::discount, line 14',
      ' - if amount > 20:',
      ' + if amount > 30:',
      'First differences, then → now:',
      ' shop/cart.py:14 if amount > 30: | amount=30',
      '  then goes on to `return amount * RATE`; now goes on to `return 0`',
    ].join('\n'),
  );
  p.replace('shop/cart.py', 'amount > 30', 'amount > 20');
  p.replace('shop/cart.py', 'RATE = 0.1', 'RATE = 0.5');
  expect(await compare()).toMatch(
    /shop\/cart.py:3\n - RATE = 0.1\n \+ RATE = 0.5\nFirst differences.*\n shop\/cart.py:15 return amount \* RATE.*\n {2}result: 3.0 → 15.0\n/,
  );
  // Either edit alone breaks it, so both must be undone.
  p.replace('shop/cart.py', 'subtotal - off', 'subtotal + off');
  expect(await compare()).toMatch(
    /2 of 5 edits .* With these undone[^]*Cart::total, line 35\n - return subtotal - off\n[^]*RATE = 0.5/,
  );
});

it("finds a passing version in git's history, and a function that runs at import", () => {
  const p = project({
    'rates.py':
      'def percent(n):\n    return n / 100\n\nVAT = percent(20)\n\ndef gross(net):\n    return net + net * VAT\n',
    'test_rates.py': 'from rates import gross\n\ndef test_gross():\n    assert gross(10) == 12\n',
  });
  p.git('init', '-q');
  p.git('add', '.');
  p.git('commit', '-qm', 'good');
  const good = p.git('rev-parse', 'HEAD').slice(0, 7);
  p.replace('rates.py', 'n / 100', 'n // 100');
  p.git('commit', '-qam', 'bad');
  p.replace('rates.py', 'net + net * VAT', 'net * VAT + net');
  const { status, stdout } = p.whotests('trace', 'test_rates.py::test_gross', '--compare');
  expect(status).toBe(0);
  expect(stdout).toContain(`1 of 2 edits since commit ${good} broke it`);
  expect(stdout).toContain('rates.py::percent, line 2\n - return n / 100\n + return n // 100');
  expect(stdout).toContain('result: 12.0 → 10');
});

it('compares with the nearest passing case when no version passes', () => {
  const p = project(CART);
  p.replace('shop/cart.py', 'RATE = 0.1', 'RATE = 0.2');
  p.replace('tests/test_cart.py', 'spin(7)', 'spin(6)');
  const { stdout } = p.whotests('trace', 'tests/test_cart.py::test_total[30]', '--compare');
  expect(stdout).toContain(
    'No earlier version passes. The nearest case that does: tests/test_cart.py::test_total[5]',
  );
  expect(stdout).toContain('test_total is given price: 5 → 30');
  expect(stdout).toContain(
    'if amount > 20:\n  passing (amount=5) goes on to `return 0`; failing (amount=30) goes on to',
  );
});
