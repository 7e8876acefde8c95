import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { attempt } from '../../src/errors.ts';
import { pandasPython } from '../support/frameworks.ts';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';
import { tokens } from '../support/tokens.ts';
import { AWKWARD, CART, TABLES } from './projects.ts';

const RECEIPT = 'tests/test_cart.py::test_receipt';

/** Calls `trace_test`, and holds every default reply to its budget. */
async function tracing(p, env = {}) {
  const client = await connect(p, env);
  const trace = async (args) => {
    const reply = await client.call('trace_test', args);
    if (!args.limit) expect(tokens(reply), reply.text).toBeLessThanOrEqual(400);
    return reply.text;
  };
  return Object.assign(trace, { client });
}

it("tells a failing test's story, and follows the wrong value back", () => {
  const p = project(CART);
  p.replace('shop/cart.py', 'RATE = 0.1', 'RATE = 0.2');
  const { status, stdout } = p.whotests('trace', RECEIPT);
  expect(status).toBe(0);
  expect(stdout).toContain(`${RECEIPT} fails at tests/test_cart.py:16`);
  expect(stdout).toContain("['total']: 24.0 != 27");
  expect(stdout).toMatch(/\n Cart\.receipt\(\) → .*\n {2}Cart\.total\(\) → 24\.0\n/);
  expect(stdout).toContain('shop/cart.py:33 return subtotal - off | subtotal=30, off=6.0 → 24.0');
  expect(stdout).toContain('shop/cart.py:15 return amount * RATE | amount=30, RATE=0.2 → 6.0');
  const data = JSON.parse(p.whotests('--json', 'trace', RECEIPT).stdout);
  expect(data.calls).toContain("setup: cart() yields Cart(owner='ann', password=***, items=[])");
  expect(data.origin).toContain('shop/cart.py:3 RATE = 0.2');
});

it('shows the values at a line, in a function and of an expression', async () => {
  const p = project(CART);
  p.replace('tests/test_cart.py', 'spin(7)', 'spin(6)');
  p.replace('tests/test_cart.py', 'else 27', 'else 28');
  const trace = await tracing(p);
  expect(await trace({ test: RECEIPT, element: 'shop/cart.py:31' })).toContain(
    [
      'passes: 3 passes',
      ' #1 subtotal=0, item.price=10, item.count=2 → subtotal=20',
      ' #2 subtotal=20, item.price=5, item.count=1 → subtotal=25',
      ' #3 subtotal=25, item.price=5, item.count=1 → subtotal=30',
    ].join('\n'),
  );
  // With no test named and none recorded yet, it runs them, and takes the failing one first.
  expect(await trace({ element: 'discount' })).toMatch(
    /^shop\/cart.py::discount\n\S+test_total\[30\] fails: 1 call\n discount\(amount=30\) → 3.0\n {2}14 if amount > 20: → true\n/,
  );
  // A line in the middle of a statement stands for the statement.
  expect(await trace({ test: RECEIPT, element: 'shop/cart.py:39', expression: 'total * 2' })).toMatch(
    /1 pass\n 54.0$/,
  );
  const at = (expression) => trace({ test: RECEIPT, element: 'shop/cart.py:31', expression });
  expect(await at('100 // subtotal')).toMatch(/#1 raises ZeroDivisionError\(.*\n #2 5\n #3 4$/);
  expect(await at('[i.name for i in self.items if i.price < subtotal]')).toContain(
    "#2-3 ['tea', 'cup', 'pot']",
  );
  expect(await at('self.items.pop().name')).toMatch(/passes: 3 passes\n #1-3 'pot'$/);
  expect(await at("open('notes.txt', 'w')")).toContain(
    'The sandbox stopped something: it would write notes.txt',
  );
  expect(await at("__import__('os').remove('shop/cart.py')")).toContain('it would delete shop/cart.py');
  expect(['notes.txt', 'shop/cart.py'].map((path) => existsSync(join(p.root, path)))).toEqual([false, true]);
  expect(await trace({ test: 'test_spin', element: 'discount' })).toContain('it does not call it');
  expect(await trace({ test: 'test_total' })).toMatch(/^\S+test_total\[30\] fails[^]*names several tests/);
});

it('names the cause and the fix of bad input', async () => {
  const p = project({
    ...CART,
    'tests/test_broken.py': 'import nowhere\ndef test_a(): pass',
    'tests/test_exit.py': 'import os\ndef test_a(): os._exit(3)',
  });
  const trace = await tracing(p);
  const errors = [
    [{}, /^bad-arguments: There is nothing to trace/],
    [{ test: RECEIPT, expression: 'x' }, /^bad-arguments: An expression needs an element/],
    [{ test: RECEIPT, element: 'discount', expression: 'x = 1' }, /^bad-expression: "x = 1" is not/],
    [{ test: RECEIPT, element: 'shop/' }, /^bad-element: shop\/ is a folder/],
    [{ test: RECEIPT, element: 'shop/cart.py:2' }, /holds no statement/],
    [{ test: RECEIPT, element: 'shop/cart.py:3' }, /runs at import/],
    [{ test: `${RECEIPT}s` }, /^unknown-\w+: .*test_receipts[^]*test_receipt\b/],
    [{ test: 'tests/test_broken.py::test_a' }, /^collection-error: .*test_broken.py.*nowhere/],
    [{ test: 'tests/test_exit.py::test_a' }, /^not-traced: .*The interpreter ended/],
  ];
  for (const [args, error] of errors) expect(await trace(args)).toMatch(error);
});

it("runs none of the project's code by looking, and says when the outcome differs", async () => {
  const trace = await tracing(project(AWKWARD));
  const story = (name) => trace({ test: `test_lib.py::${name}` });
  expect(await story('test_looking')).toMatch(
    /passes\n[^]*rows=Rows\[7\], point=Point\(x=3\), pending=<list_iterator>/,
  );
  expect(await story('test_lifetime')).toMatch(/^\S+ passes/);
  expect(await story('test_locals')).toMatch(/^\S+ passes/);
  expect(await story('test_notices')).toMatch(
    /fails[^]*The outcome differs under trace: without it the test passed/,
  );
  expect(await story('test_concurrent')).toBe(
    [
      'test_lib.py::test_concurrent passes',
      'Calls:',
      ' squares(n=3) yields 0, 1, 4',
      ' fetch_all() → [2, 3]',
      ' fetch(n=1) → 2',
      ' fetch(n=2) → 3',
      ' in_thread() → [42]',
      // The list is shown as it was at the call.
      ' thread 1: work(results=[], n=21) → None',
    ].join('\n'),
  );
  expect(await story('TestCase')).toMatch(/\[2\]: unexpected 4[^]*yield i \* i \| i=2/);
  expect(await story('test_lookup')).toMatch(/KeyError: 'A'[^]*name = key.upper\(\) \| key='a' → name='A'/);
});

it('keeps what is nearest the failure of a long or deep test', async () => {
  const trace = await tracing(project(AWKWARD));
  const long = await trace({ test: 'test_lib.py::test_long' });
  expect(long).toContain('total += i | total=449955001, i=29999 → total=449985000');
  expect(long).toMatch(/\d+ of its 600\d\d steps were not recorded/);
  const passes = await trace({ test: 'test_lib.py::test_long', element: 'lib.py:111' });
  expect(passes).toContain('fails: 30000 passes');
  expect(passes).toContain('#1 total=0, i=0');
  expect(passes).toContain('#30000 total=449955001, i=29999 → total=449985000');
  expect(await trace({ test: 'test_lib.py::test_recursion' })).toMatch(
    /RecursionError[^]*descend\(n=2\)[^]*more than 200 deep/,
  );
  const page = await trace({ test: 'test_lib.py::test_long', element: 'lib.py:111', limit: 3, cursor: '5' });
  expect(page).toMatch(/\n #5 .*\n #6 .*\n #7 .*\n\+\d+ more: cursor=8/);
});

it('masks secrets, and stores no trace', async () => {
  const p = project(AWKWARD);
  const trace = await tracing(p, { SHOP_API_KEY: 'k3y-from-the-env' });
  const test = 'test_lib.py::test_secrets';
  const replies = [
    await trace({ test, limit: 100 }),
    await trace({ test, element: 'login' }),
    await trace({
      test,
      element: 'login',
      expression: "[password, joined, dict(__import__('os').environ)['SHOP_API_KEY']]",
    }),
  ];
  expect(replies[0]).toContain("login(user='ann', password=***) → ('ann/***', {'Authorization': ***})");
  expect(replies[2]).toContain("['***', 'ann/***', '***']");
  expect(replies.join('\n')).not.toMatch(/hunter2|abc123|k3y-from/);
  expect(await trace({ test: 'test_lib.py::test_long' })).toContain('449985000');
  const folder = join(p.root, '.whotests');
  const stored = readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())
    .map((path) => String(attempt(() => gunzipSync(readFileSync(path))) ?? readFileSync(path)));
  expect(stored.join()).not.toContain('449985000');
});

it('shows frames and arrays by shape, each link of a chain, and the cells that differ', async () => {
  const trace = await tracing(project(TABLES, pandasPython()));
  const story = await trace({ test: 'test_report.py::test_totals' });
  expect(story).toContain('row 0, amount: 79.0 != 80.0');
  expect(story).toContain('merge: 240 → 160 rows, dropna: 160 → 159 rows (1 → 0 missing), sum: 159 → 2 rows');
  expect(
    await trace({ test: 'test_report.py::test_totals', element: 'totals', expression: 'orders' }),
  ).toContain(
    'DataFrame(240 rows × 2 columns: customer int64, amount float64 (1 missing); 0: (0, nan), 1: (1, 1.0)',
  );
  expect(await trace({ test: 'test_report.py::test_grid' })).toMatch(
    /\[0\]\[1\]: nan != 0.0[^]*ndarray\(2×2 float64, 2 missing: \[\[0.25, nan\], \[0.75, nan\]\]\)/,
  );
});
