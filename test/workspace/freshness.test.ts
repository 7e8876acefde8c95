import { readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { testsCovering } from '../../src/queries/covering.ts';
import { covered, open, recordCoverage, SHOP } from '../support/covered.ts';
import { project } from '../support/project.ts';

it('follows lines through an edit, and calls only edited code stale, in a later process too', async () => {
  const made = covered(SHOP);
  await testsCovering(open(made), 'Cart.add');
  made.replace('shop/cart.py', 'def register', '# One\n# Two\ndef register');
  made.replace('shop/cart.py', 'self.items.append(price)', 'self.items += [price]');
  const workspace = open(made);
  expect(await testsCovering(workspace, 'shop/cart.py:18')).toMatchObject({
    tests: { length: 2 },
    edited: [],
    unverified: [],
  });
  expect(await testsCovering(workspace, 'Cart.add')).toMatchObject({
    tests: { length: 5 },
    edited: ['shop/cart.py::Cart::add'],
  });
  expect((await testsCovering(workspace, 'shop/cart.py:15')).verdict).toBe('unknown');
});

it('finds the recorded text in git when the edit came before the first look', async () => {
  const made = project(SHOP);
  made.git('init');
  made.git('add', '.');
  made.git('commit', '-m', 'start');
  recordCoverage(made);
  made.replace('shop/cart.py', 'def register', '\n\n\n\n\ndef register');
  expect(await testsCovering(open(made), 'Cart.total')).toMatchObject({
    tests: { length: 2 },
    edited: [],
    unverified: [],
  });
});

it('says that lines may be off when the recorded text is lost, whatever the clock says', async () => {
  const made = covered(SHOP);
  made.replace('shop/cart.py', 'def register', '\n\n\n\n\ndef register');
  utimesSync(join(made.root, 'shop/cart.py'), 1000, 1000);
  expect((await testsCovering(open(made), 'Cart.total')).unverified).toEqual(['shop/cart.py']);
});

it('keeps the last good data through a cut-off and a deleted file, and takes up a new one', async () => {
  const made = covered(SHOP);
  const workspace = open(made);
  const ask = (from = workspace) => testsCovering(from, 'Cart.add');
  expect(await ask()).toMatchObject({ tests: { length: 5 }, warnings: [] });
  const file = join(made.root, '.coverage');
  writeFileSync(file, readFileSync(file).subarray(0, 5000));
  const lastGood = { tests: { length: 5 }, warnings: [expect.stringContaining('last good data')] };
  expect(await ask()).toMatchObject(lastGood);
  expect(await ask(open(made))).toMatchObject(lastGood);
  made.remove('.coverage');
  expect(await ask()).toMatchObject(lastGood);
  await expect(ask(open(made))).rejects.toMatchObject({ code: 'no-coverage' });
  recordCoverage(made, '-k', 'everything');
  expect(await ask()).toMatchObject({ tests: { length: 1 }, warnings: [] });
});

it('adds up the coverage files of several projects', async () => {
  const part = (name) => ({
    [`${name}/pytest.ini`]: '[pytest]\n',
    [`${name}/lib.py`]: 'def f():\n    return 1\n',
    [`${name}/test_lib.py`]: 'import lib\ndef test_f():\n    assert lib.f()\n',
  });
  const made = project({ ...part('one'), ...part('two') });
  for (const name of ['one', 'two']) {
    made.python(
      '-c',
      `import os, pytest; os.chdir("${name}"); pytest.main(["--cov=.", "--cov-context=test"])`,
    );
  }
  const { tests } = await testsCovering(open(made), '.');
  expect(tests.map(({ id }) => id)).toEqual(['one/test_lib.py::test_f', 'two/test_lib.py::test_f']);
});

it('reports saves, in new folders too, and nothing of an environment', async () => {
  const made = project({ ...SHOP, 'env/pyvenv.cfg': '', 'env/lib/x.py': '' });
  const changed = new Set();
  open(made, { watch: true }).onChange(({ paths = [] }) => paths.forEach((path) => changed.add(path)));
  made.write({ 'env/lib/x.py': 'x = 1', 'shop/tax.py': 'x = 1', 'shop/deep/er/a.py': '' });
  await expect
    .poll(() => [...changed].sort(), { timeout: 20_000 })
    .toEqual(['shop/deep/er/a.py', 'shop/tax.py']);
  made.write({ 'shop/deep/er/data.txt': 'x' });
  await expect.poll(() => changed.has('shop/deep/er/data.txt'), { timeout: 20_000 }).toBe(true);
});

it('lets a file settle that a test touches on every run', () => {
  const made = project({
    'data.txt': 'same',
    'test_data.py': `
      import os, pathlib
      def test_touches():
          os.utime("data.txt")
          assert pathlib.Path("data.txt").read_text() == "same"`,
  });
  const affected = () => JSON.parse(made.whotests('affected', '--json').stdout).tests.length;
  made.whotests('run');
  expect(affected()).toBe(1);
  made.whotests('run');
  expect(affected()).toBe(0);
});
