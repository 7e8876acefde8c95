import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { CART, pytestCov, read, SHOP, whoRan } from './support.ts';

const CODE = 'x = 1\n'.repeat(9);
const modules = (...paths) => Object.fromEntries(paths.map((path) => [path, CODE]));
const LAYOUT = modules('src/shop/__init__.py', 'src/shop/cart.py', 'src/shop/util.py', 'tests/test_cart.py');

/** Where each measured path ends up; null when nowhere. Each has a line of its own, to tell by. */
async function mapped(files, paths, at = 'coverage.json') {
  const made = project(files);
  const entries = paths.map((path, i) => [path.replace('$ROOT', made.root), { executed_lines: [i + 1] }]);
  made.write({ [at]: JSON.stringify({ files: Object.fromEntries(entries) }) });
  const recorded = await read(made, at).then(
    ({ recording }) => [...recording.files],
    (error) => (expect(error.code).toBe('coverage-other-project'), []),
  );
  return paths.map((_, i) => recorded.find(([, file]) => file.outside.lines.includes(i + 1))?.[0] ?? null);
}

test.each([
  'src\\shop\\cart.py',
  './src/shop/cart.py',
  'C:\\Users\\Zoë\\shop\\src\\shop\\cart.py',
  '\\\\server\\share\\src\\shop\\cart.py',
  '/home/runner/work/shop/shop/src/shop/cart.py',
  '/app/shop/cart.py',
  '/shop/cart.py',
  'shop/cart.py',
  '.tox/py312/lib/python3.12/site-packages/shop/cart.py',
  '$ROOT/.venv/lib/python3.12/site-packages/shop/cart.py',
  'D:\\a\\.tox\\py\\Lib\\site-packages\\shop\\cart.py',
])('%s is found', async (path) => {
  expect(await mapped(LAYOUT, [path])).toEqual(['src/shop/cart.py']);
});

test('a real database is read in a copy of its project', async () => {
  const [there, here] = [project(SHOP), project()];
  pytestCov(there);
  cpSync(there.root, here.root, { recursive: true });
  expect(whoRan(await read(here, '.coverage'), 'shop/cart.py')).toEqual(CART);
});

test('files combined from several machines come together', async () => {
  const paths = ['$ROOT/src/shop/cart.py', 'C:\\ci\\src\\shop\\cart.py', '/ci/src/shop/cart.py'];
  expect(await mapped(LAYOUT, paths)).toEqual(paths.map(() => 'src/shop/cart.py'));
});

test.each([
  ['another package', ['/app/billing/util.py', '/app/billing/__init__.py']],
  ['a library', ['/usr/lib/python3/dist-packages/requests/util.py', '/v/site-packages/util.py']],
  ['another project', ['/p/tests/test_cart.py', '/p/billing/a.py', '/p/billing/b.py']],
])('%s is not mapped for a shared name', async (_, paths) => {
  expect(await mapped(LAYOUT, paths)).toEqual(paths.map(() => null));
});

test('a file that was deleted is not mapped onto a namesake', async () => {
  const files = { ...LAYOUT, ...modules('scripts/gone.py') };
  for (const start of ['$ROOT/', '/app/', '']) {
    const paths = ['src/shop/cart.py', 'src/shop/util.py', 'tools/gone.py'].map((path) => start + path);
    expect(await mapped(files, paths)).toEqual(['src/shop/cart.py', 'src/shop/util.py', null]);
  }
  expect(await mapped(files, ['$ROOT/tools/gone.py'])).toEqual([null]);
});

test('a file of the same path is not mapped when the lines cannot be its own', async () => {
  const files = { 'app/main.py': 'x = 1\n\n', 'app/__init__.py': '' };
  expect(await mapped(files, ['/p/app/__init__.py', '/p/app/main.py'])).toEqual([null, null]);
});

const TWINS = modules('a/app/main.py', 'b/app/main.py', 'a/app/__init__.py', 'b/app/__init__.py');

test("between twins, only the coverage file's folder or [paths] decides", async () => {
  expect(await mapped(TWINS, ['/srv/app/main.py'])).toEqual([null]);
  expect(await mapped(TWINS, ['app/main.py'])).toEqual([null]);
  expect(await mapped(TWINS, ['/srv/app/main.py'], 'b/coverage.json')).toEqual(['b/app/main.py']);
  expect(await mapped(TWINS, ['app/main.py'], 'b/out/coverage.json')).toEqual(['b/app/main.py']);
  const config = '[paths]\none =\n  a\n  /srv\ntwo =\n  b/app/\n  c:\\code\\*\\svc\n  */build/lib';
  expect(
    await mapped({ ...TWINS, '.coveragerc': config }, [
      '/srv/app/main.py',
      'C:\\Code\\x\\svc\\main.py',
      'build/lib/main.py',
    ]),
  ).toEqual(['a/app/main.py', 'b/app/main.py', 'b/app/main.py']);
});

test('relative paths combined from two projects each find their own', async () => {
  const files = { ...modules('a/src/one.py', 'b/src/two.py'), 'a/setup.cfg': '', 'b/setup.cfg': '' };
  expect(await mapped(files, ['src/one.py', 'src/two.py'])).toEqual(['a/src/one.py', 'b/src/two.py']);
});

test('accents match in either spelling', async () => {
  expect(await mapped(modules('caf\u00e9.py'), ['/Users/z/cafe\u0301.py'])).toEqual(['caf\u00e9.py']);
});

test('nothing outside the workspace is mapped, and what was left out is said', async () => {
  const made = project({ ...modules('secret.py', 'here/a.py', 'here/b.py', 'here/c.py') });
  symlinkSync(made.root, join(made.root, 'here/.link'), 'junction');
  const paths = ['a.py', 'b.py', 'c.py', '../secret.py', '.link/secret.py', join(made.root, 'secret.py')];
  const files = Object.fromEntries(paths.map((path) => [path, { executed_lines: [1] }]));
  made.write({ 'here/coverage.json': JSON.stringify({ files }) });
  const { recording, warnings } = await read({ root: join(made.root, 'here') }, 'coverage.json');
  expect([...recording.files.keys()]).toEqual(['a.py', 'b.py', 'c.py']);
  expect(warnings).toEqual([expect.stringContaining('../secret.py and 2 more')]);
});
