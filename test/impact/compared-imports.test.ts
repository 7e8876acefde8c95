import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findAffected } from '../../src/queries/affected.ts';
import { recorded } from './recorded.ts';

const comparisons = (p) =>
  readdirSync(join(p.root, '.whotests'), { recursive: true }).filter((path) =>
    /imports.\w+\.json$/.test(path),
  );

const PACKAGE = {
  'app/__init__.py': 'from .a import fa\nfrom .b import fb\n',
  'app/a.py': `
    import re
    from dataclasses import dataclass
    RULES = [(re.compile('a+'), 'A')]
    @dataclass
    class Item:
        """An item."""
        price: int
    def fa(n: int = 1):
        return Item(n).price
    def kind(text):
        return [name for rule, name in RULES if rule.match(text)]
  `,
  'app/b.py': 'def fb():\n    return 2\n',
  'test_a.py': `
    from app import a, fa
    def test_a():
        assert fa()
    def test_kind():
        assert a.kind('a')
    def test_hints():
        assert fa.__annotations__ == {'n': int}
  `,
  'test_b.py': 'from app import fb\ndef test_b():\n    assert fb()\n',
};

test('everyday edits in a module that its package re-exports', async () => {
  const p = await recorded(PACKAGE);
  expect(await p.selects('app/a.py', 'Item(n)', 'Item(n + 0)')).toBe('test_a');
  expect(comparisons(p)).toEqual([]);
  const additions = 'import re, zipfile, sys\nHOUR = 60 * 60\nif __name__ == "__main__":\n    sys.exit(1)';
  expect(await p.selects('app/a.py', 'import re', additions)).toBe('');
  expect(await p.selects('app/a.py', 'An item', 'One item')).toBe('');
  expect(await p.breaks('app/a.py', 'price: int', 'price: int\n    tax: int')).toBe('test_a');
  expect(await p.breaks('app/a.py', 'n: int', 'n: float')).toBe('test_hints');
  p.replace('app/a.py', "'a+'", "'b+'");
  expect((await findAffected(p.workspace)).tests).toMatchObject([
    { id: 'test_a.py::test_kind', reason: 'uses app/a.py::RULES, whose value changed' },
  ]);
});

test('new tests are selected, however they come to be', async () => {
  const p = await recorded({
    'shared.py': 'class Checks:\n    n = 1\n    def test_n(self):\n        assert self.n\n',
    'test_a.py': 'import unittest, shared\nclass TestOld(shared.Checks):\n    pass\n# End\n',
  });
  const failing = '    def test_x(self):\n        assert 0';
  for (const [addition, selected] of [
    [`class TestNew:\n${failing}`, 'TestNew::test_x'],
    [`class New(unittest.TestCase):\n${failing}`, 'New::test_x'],
    [`class TestOuter:\n  class TestInner:\n${failing}`, 'TestOuter::TestInner::test_x'],
    [failing, 'TestOld::test_x'],
    ['class TestHeir(shared.Checks):\n    n = 0', 'TestHeir::test_n'],
    ['TestMade = type("TestMade", (shared.Checks,), {"n": 0})', 'TestMade::test_n'],
    ['globals()["test_bound"] = lambda: 1 / 0', 'test_bound'],
  ])
    expect(await p.breaks('test_a.py', '# End', addition)).toContain(selected);
  const cases =
    '@__import__("pytest").mark.parametrize("n", [0])\n    def test_n(self, n):\n        assert n';
  expect(await p.breaks('shared.py', 'def test_n(self):\n        assert self.n', cases)).toBe(
    'TestOld::test_n',
  );
});

test('what cannot be compared selects every test, and says why', async () => {
  const p = await recorded({ ...PACKAGE, 'kept.txt': 'kept' });
  const reasonFor = async (code) => {
    p.write({ 'app/b.py': `${code}\ndef fb():\n    return 2\n` });
    return (await findAffected(p.workspace)).reason;
  };
  expect(await reasonFor("open('kept.txt', 'w').close()")).toMatch(/would write kept\.txt/);
  expect(p.read('kept.txt')).toBe('kept');
  expect(await reasonFor('import codecs\ncodecs.register(print)')).toMatch(/app\/b\.py:2 .* to a library/);
  const before = comparisons(p);
  p.workspace.configure({ trusted: false });
  expect(await reasonFor('X = 1')).toMatch(/not trusted/);
  expect(comparisons(p)).toEqual(before);
  p.workspace.configure({ trusted: true, settings: { ...(await p.workspace.settings()), timeout: 1 } });
  expect(await reasonFor('while True: pass')).toMatch(/took more than 5 s/);
});

test('modules that a library loads, or that are found by name', async () => {
  const p = await recorded({
    'pytest.ini': '[pytest]\npythonpath = . env/site-packages\n',
    'env/site-packages/frame.py':
      "import importlib\nsettings = dict(vars(importlib.import_module('conf')))\n" +
      "def get(n):\n    return settings['SIZE_' + n]\ndef route():\n    return importlib.import_module('ur' + 'ls').PATH\n",
    'conf.py': 'SIZE_A = 1\n',
    'urls.py': "PATH = '/a'\n",
    'commands.py': 'def cmd_add():\n    pass\n',
    'test_m.py': `
      import importlib
      import commands, conf, frame
      def test_setting():
          assert frame.get('A') == 1
      def test_first():
          assert frame.route()
      def test_route():
          assert frame.route() == '/a'
      def test_commands():
          assert 'cmd_' + 'add' in dir(importlib.import_module('comm' + 'ands'))
    `,
  });
  expect(await p.breaks('commands.py', 'cmd_add', 'cmd_new')).toBe('test_commands');
  expect(await p.breaks('urls.py', '/a', '/b')).toBe('all');
  p.replace('conf.py', '1', '2');
  expect((await findAffected(p.workspace)).reason).toBe(
    'conf.py::SIZE_A changed, and frame loads and reads conf.py by itself',
  );
});

test('subclass registries, shared objects, redefinitions and data that an import reads', async () => {
  const p = await recorded({
    'm.py': `
      class Base:
          pass
      class One(Base):
          pass
      FIRST = []
      SECOND = FIRST
      def f():
          return 1
      # end
    `,
    'cases.txt': '1',
    'test_data.py': "N = open('cases.txt').read()\ndef test_data():\n    assert N == '1'\n",
    'test_m.py': `
      import m
      def test_registry():
          assert len(m.Base.__subclasses__()) == 1
      def test_shared():
          assert m.FIRST is m.SECOND
      def test_f():
          assert m.f() == 1
    `,
  });
  expect(await p.breaks('m.py', '# end', 'class Two(Base):\n    pass')).toBe('test_registry');
  expect(await p.breaks('m.py', '= FIRST', '= []')).toBe('test_shared');
  expect(await p.breaks('m.py', '# end', 'def f():\n    return 2')).toBe('test_f');
  expect(await p.breaks('cases.txt', '1', '2')).toBe('test_data');
});

test('a package whose import name is not its folder', async () => {
  const p = await recorded({
    'pytest.ini': '[pytest]\npythonpath = env/site-packages\n',
    'conftest.py': 'import editable\n',
    'env/site-packages/editable.py': `
      import importlib.util, os, sys
      class Finder:
          def find_spec(name, *_):
              if name == 'fee':
                  return importlib.util.spec_from_file_location(name, os.path.abspath('lib/__init__.py'))
      sys.meta_path.append(Finder)
    `,
    'lib/__init__.py': 'def table():\n    return [1]\nT = table()\n',
    'test_m.py': 'import fee\ndef test_table():\n    assert fee.T == [1]\ndef test_other():\n    pass\n',
  });
  expect(await p.breaks('lib/__init__.py', '[1]', '[2]')).toBe('test_table');
});

test('a docstring or annotation reaches the users of a library only if its code can ask for one', async () => {
  const user = (library) =>
    `import ${library}, m\ndef test_${library}():\n    assert ${library}.use(m.TABLE['f']) != 'New.'\n`;
  const p = await recorded({
    'pytest.ini': '[pytest]\npythonpath = . env/site-packages\n',
    'env/site-packages/caller.py': 'import json\ndef use(f):\n    return json.dumps(f())\n',
    'env/site-packages/reader.py': 'def use(f):\n    return f.__doc__\n',
    'env/site-packages/later/__init__.py': 'def use(f):\n    from . import inner\n    return inner.use(f)\n',
    'env/site-packages/later/inner.py': 'import os, reader\nuse = reader.use\n',
    'm.py': `
      def f(n: int = 1):
          "Old."
      TABLE = {'f': f}
      class Call:
          def signature(self):
              return TABLE['f']()
          def run(self):
              return self.signature()
    `,
    'test_own.py': 'import m\ndef test_own():\n    assert not m.Call().run()\n',
    ...Object.fromEntries(['caller', 'reader', 'later'].map((name) => [`test_${name}.py`, user(name)])),
  });
  expect(await p.breaks('m.py', 'Old', 'New')).toBe('test_later test_reader');
  expect(await p.selects('m.py', 'int', 'float')).toBe('');
});
