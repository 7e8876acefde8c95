import { expect, it } from 'vitest';
import { importOf } from '../../src/python/modules/module-name.ts';
import { Layout } from '../../src/python/modules/layout.ts';

it.each([
  ['acme/json/__init__.py', { 'test_it.py': 'import json\nfrom acme.json import load' }, 'acme.json', '.'],
  ['src/acme/json/io.py', { 'src/acme/json/__init__.py': 'from acme import json' }, 'acme.json.io', 'src'],
  ['acme/json/__init__.py', { 'pyproject.toml': '[project]\nname = "acme.json"' }, 'acme.json', '.'],
  [
    'backend/app/db.py',
    { 'backend/app/__init__.py': '', 'test_it.py': 'import app.db' },
    'app.db',
    'backend',
  ],
  ['src/shop/cart.py', { 'src/shop/__init__.py': '' }, 'shop.cart', 'src'],
  ['lib/cart.py', { 'tests/test_cart.py': 'from cart import total' }, 'cart', 'lib'],
  ['lib/cart.py', {}, 'lib.cart', '.'],
  ['src/space/shop/tax.py', { 'src/space/shop/__init__.py': '' }, 'space.shop.tax', 'src'],
  ['libs/one/shop/__init__.py', {}, 'shop', 'libs/one'],
  ['one/tax.py', { 'one/pyproject.toml': '' }, 'tax', 'one'],
  ['my-scripts/tax.py', {}, 'tax', 'my-scripts'],
])('%s is imported as the project imports it: %j', (path, others, module, importRoot) => {
  const layout = new Layout([path, ...Object.keys(others)]);
  const source = { path, structure: { imports: [] } };
  expect(importOf(source, layout, (other) => others[other] ?? '')).toEqual({ module, importRoot });
});
