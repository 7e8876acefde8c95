import { expect, test } from 'vitest';
import { recorded } from './recorded.ts';

const OTHER = { 'test_other.py': 'def test_other():\n    pass\n' };

test('constants, class attributes and defaults reach the tests that use them', async () => {
  const p = await recorded({
    'pkg/__init__.py': 'from .m import LIMIT as CAP\n',
    'pkg/m.py': `
      from typing import TYPE_CHECKING
      if TYPE_CHECKING:
          import decimal
      LIMIT = 3
      BOUNDS = (0, LIMIT)

      class Cart:
          rate = 2
          def total(self, n):
              return n * self.rate

      def pad(text, width=4):
          return text.ljust(width)
    `,
    'test_m.py': `
      import pkg
      from pkg import m
      def test_cap():
          assert pkg.CAP == 3
      def test_bounds():
          assert m.BOUNDS == (0, 3)
      def test_cart():
          assert m.Cart().total(2) == 4
      def test_pad():
          assert m.pad('a') == 'a   '
    `,
    'test_reflect.py': `
      from pkg import m
      def test_reflect():
          assert getattr(m, 'LIM' + 'IT') == 3
    `,
    ...OTHER,
  });
  expect(await p.breaks('pkg/m.py', 'LIMIT = 3', 'LIMIT = 4')).toBe('test_bounds test_cap test_reflect');
  expect(await p.breaks('pkg/m.py', 'rate = 2', 'rate = 3')).toBe('test_cart test_reflect');
  expect(await p.breaks('pkg/m.py', 'width=4', 'width=5')).toBe('test_pad test_reflect');
  expect(
    await p.selects('pkg/m.py', 'def pad', 'import json\ndef fresh(a=1):\n    return json\ndef pad'),
  ).toBe('test_reflect');
  expect(await p.selects('pkg/m.py', 'import decimal', 'import fractions')).toBe('');
  const importers = 'test_bounds test_cap test_cart test_pad test_reflect';
  expect(await p.breaks('pkg/m.py', 'LIMIT = 3', 'LIMIT = 3 // 0')).toBe(importers);
  expect(await p.breaks('pkg/m.py', 'LIMIT = 3', 'import absent\nLIMIT = 3')).toBe(importers);
  expect(await p.breaks('pkg/m.py', 'LIMIT = 3\n', '')).toBe(importers);
  expect(await p.selects('pkg/m.py', 'LIMIT = 3', "import os\nos.environ['TZ'] = 'UTC'\nLIMIT = 3")).toBe(
    'all',
  );
  p.remove('pkg/m.py');
  expect(await p.breaking()).toBe(importers);
});

test('decorators, and functions that ran at import, reach the users of what they made', async () => {
  const p = await recorded({
    'm.py': `
      HANDLERS = {}
      def register(f):
          HANDLERS[f.__name__] = f.__doc__
          return f
      @register
      def add():
          "Adds."
      def table():
          return [1]
      TABLE = table()
    `,
    'test_m.py': `
      import m
      def test_handlers():
          assert m.HANDLERS == {'add': 'Adds.'}
      def test_table():
          assert m.TABLE == [1]
    `,
    ...OTHER,
  });
  expect(await p.breaks('m.py', '@register\n', '')).toBe('test_handlers');
  expect(await p.breaks('m.py', 'Adds.', 'Sums.')).toBe('test_handlers');
  expect(await p.breaks('m.py', 'return [1]', 'return [2]')).toBe('test_table');
});

test('a new method reaches the tests of the one that it overrides', async () => {
  const p = await recorded({
    'base.py': `
      class Shape:
          def area(self):
              return 0
          def show(self, kind):
              return getattr(self, 'show_' + kind, str)()
    `,
    'm.py': `
      from base import Shape
      class Dot(Shape):
          size = 0
      def make():
          return Dot()
    `,
    'test_m.py': `
      import m
      def test_area():
          assert m.make().area() == 0
      def test_show():
          assert m.make().show('long') == ''
      def test_truth():
          assert m.make()
      def test_name():
          assert m.__name__ == 'm'
    `,
  });
  const adding = (name) =>
    p.breaks('m.py', 'size = 0', `size = 0\n    def ${name}(self):\n        return None`);
  expect(await adding('area')).toBe('test_area test_show');
  expect(await adding('show_long')).toBe('test_show');
  expect(await adding('__bool__')).toBe('test_area test_show test_truth');
});

test("parameters made from another module's data, and a plugin's hooks", async () => {
  const p = await recorded({
    'm.py': 'CASES = [1, 2]\n',
    'test_m.py': `
      import pytest
      from m import CASES
      @pytest.mark.parametrize('n', CASES)
      def test_small(n):
          assert n < 3
      def test_plain():
          pass
    `,
    'pytest.ini': '[pytest]\naddopts = -p hooks\npythonpath = .\n',
    'hooks.py': 'def pytest_runtest_setup(item):\n    assert item\n',
  });
  expect(await p.breaks('m.py', '[1, 2]', '[1, 2, 3]')).toBe('test_small[1] test_small[2]');
  expect(await p.breaks('hooks.py', 'assert item', 'assert not item')).toBe('all');
});

test('an import that is there for its effect', async () => {
  const p = await recorded({
    'pkg/__init__.py': 'import json\nKINDS = []\nfrom . import extra, other\n',
    'pkg/extra.py': "from . import KINDS\nKINDS.append('extra')\n",
    'pkg/other.py': '',
    'test_m.py':
      'import pkg\ndef test_name():\n    assert pkg.__name__\ndef test_kinds():\n    assert pkg.KINDS\n',
  });
  expect(await p.breaks('pkg/__init__.py', 'extra, ', '')).toBe('test_kinds');
  expect(await p.selects('pkg/__init__.py', 'import json', '')).toBe('');
});

test('a module that is loaded by a computed name', async () => {
  const p = await recorded({
    'plugins/a.py': 'VALUE = int("1")\n',
    'loader.py': "import importlib\ndef load(name):\n    return importlib.import_module('plugins.' + name)\n",
    'test_m.py': `
      from loader import load
      def test_first():
          assert load('a').VALUE == 1
      def test_again():
          assert load('a').VALUE == 1
    `,
  });
  expect(await p.breaks('plugins/a.py', '"1"', '"2"')).toBe('all');
});

test("a module's __getattr__ reaches the tests that ask for a name which it does not bind", async () => {
  const p = await recorded({
    'pkg/__init__.py': 'KEPT = 1\nMOVED = 2\n# end\n',
    'lazy/__init__.py': `
      import importlib
      def __getattr__(name):
          if name != 'part':
              raise AttributeError(name)
          return importlib.import_module('lazy.part')
    `,
    'lazy/part.py': 'X = 1\n',
    'test_m.py': `
      import pytest
      import lazy, pkg
      def test_kept():
          assert pkg.KEPT
      def test_attribute():
          with pytest.raises(AttributeError):
              pkg.OLD
      def test_import():
          with pytest.raises(ImportError):
              from pkg import OLD
      def test_quoted():
          assert not hasattr(pkg, 'OLD')
      def test_loads():
          assert lazy.part.X
      def test_loaded():
          assert lazy.part.X
    `,
  });
  const adding = (otherwise) =>
    `def __getattr__(name):\n    if name == 'OLD':\n        return 0\n    raise ${otherwise}(name)`;
  expect(await p.breaks('pkg/__init__.py', '# end', adding('AttributeError'))).toBe(
    'test_attribute test_import test_quoted',
  );
  expect(await p.breaks('pkg/__init__.py', '# end', adding('KeyError'))).toBe('all');
  expect(await p.breaks('lazy/__init__.py', '__getattr__', 'unused')).toBe('test_loaded test_loads');
});
