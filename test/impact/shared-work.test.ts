import { expect, test } from 'vitest';
import { findAffected } from '../../src/queries/affected.ts';
import { pythonWith } from '../support/python.ts';
import { PYTHON_MINOR, withTraceFunction } from '../runner/support.ts';
import { recorded } from './recorded.ts';

const twice = (name, check, fixture = '') =>
  [1, 2].map((n) => `def test_${name}${n}(${fixture}):\n    assert ${check}\n`).join('');

/** A library outside the project: the recorder leaves out any folder of this name. */
const LIBRARY = {
  'pytest.ini': '[pytest]\npythonpath = . site-packages\n',
  'site-packages/keeper.py': `
    _kept = {}
    def remember(key, make):
        if key not in _kept:
            _kept[key] = make()
        return _kept[key]
    class Box:
        def __init__(self):
            self.inside = {}
        def fetch(self, key, make):
            if key not in self.inside:
                self.inside[key] = make()
            return self.inside[key]
    def compiled(function):
        return type(function)(function.__code__.replace(co_filename='<compiled>'), function.__globals__)
  `,
};

test('state is found by what tests change, whoever keeps it', async () => {
  const checks = {
    singleton: 'm.Config().port == 1',
    library: 'm.from_library() == 2',
    box: 'm.from_box() == 3',
    handed: 'm.handed() == 4',
    attribute: 'm.settings().size == 5',
    reset: 'm.lazy() == 6',
    late: '__import__("late").value() == 7',
  };
  const p = await recorded({
    ...LIBRARY,
    'm.py': `
      import functools, keeper
      def a():
          return 1
      def b():
          return 2
      def c():
          return 3
      def d():
          return 4
      def e():
          return 5
      def f():
          return 6
      def g():
          return 7
      def h():
          return 8
      def unrelated():
          return 9
      class Once(type):
          made = {}
          def __call__(cls):
              if cls not in cls.made:
                  cls.made[cls] = super().__call__()
              return cls.made[cls]
      class Config(metaclass=Once):
          def __init__(self):
              self.port = a()
      def from_library():
          return keeper.remember('b', b)
      BOX = keeper.Box()
      def from_box():
          return BOX.fetch('c', lambda: c())
      _store = {}
      def put(key, value):
          _store[key] = value
      def handed():
          if 'd' not in _store:
              put('d', d())
          return _store['d']
      class Settings:
          @functools.cached_property
          def size(self):
              return e()
      @functools.cache
      def settings():
          return Settings()
      _value = None
      def lazy():
          global _value
          _value = _value or f()
          return _value
      class Client:
          token = None
          def login(self):
              self.token = self.token or h()
              return self.token
    `,
    'late.py':
      'import m\n_seen = []\ndef value():\n    if not _seen:\n        _seen.append(m.g())\n    return _seen[0]\n',
    'test_m.py':
      "import m, pytest\n@pytest.fixture(scope='module')\ndef client():\n    return m.Client()\n" +
      'def test_first():\n    assert m.unrelated() == 9 and m.Config()\n' +
      Object.entries(checks)
        .map(([name, check]) => twice(name, check))
        .join('') +
      twice('fixture', 'client.login() == 8', 'client') +
      'def test_last():\n    m._value = None\n',
  });
  for (const [i, name] of [...Object.keys(checks), 'fixture'].entries()) {
    const selected = await p.selects('m.py', `return ${i + 1}`, 'return 0');
    expect(selected.replace(/test_first | test_last|test_last /, '')).toBe(`test_${name}1 test_${name}2`);
  }
  expect(await p.selects('m.py', 'return 9', 'return 0')).toBe('test_first');
  p.replace('m.py', 'return 1', 'return 0');
  expect((await findAffected(p.workspace)).tests.map(({ reason }) => reason)).toContain(
    'uses made, which may keep what m.py::a gave an earlier test',
  );
});

test.each([
  ['deleted', 'def test_a():\n    assert m.settings()\n', ''],
  ['edited', 'assert m.settings()\n', 'assert m.part()\n'],
])('nothing is lost when the test that filled a cache is %s', async (_, before, after) => {
  const p = await recorded({
    'a.txt': 'a',
    'm.py': `
      import functools
      def part():
          return 1
      @functools.cache
      def settings():
          return part(), open('a.txt').read()
    `,
    'test_m.py':
      "import m\ndef test_a():\n    assert m.settings()\ndef test_b():\n    assert m.settings() == (1, 'a')\ndef test_c():\n    pass\n",
  });
  p.replace('test_m.py', before, after);
  await p.run({ affected: true });
  expect(await p.selected()).toBe('');
  expect(await p.breaks('m.py', 'return 1', 'return 2')).toMatch(/^(test_a )?test_b$/);
  expect(await p.breaks('a.txt', 'a', 'z')).toBe('test_b');
});

test('a template that Jinja keeps concerns each test that renders it', async () => {
  const p = await recorded({
    'page.html': 'one',
    'views.py': `
      from jinja2 import Environment, FileSystemLoader
      env = Environment(loader=FileSystemLoader('.'))
      def page():
          return env.get_template('page.html').render()
    `,
    'test_m.py': `import views\n${twice('page', "views.page() == 'one'")}def test_other():\n    pass\n`,
  });
  expect(await p.breaks('page.html', 'one', 'two')).toBe('test_page1 test_page2');
  await p.run({ isolated: true });
  expect(await p.selects('page.html', 'one', 'two')).toBe('test_page1 test_page2');
});

test('a recording that did not observe caches selects everything for an edit', async () => {
  const p = await recorded({ 'test_m.py': 'def test_a():\n    pass\ndef test_b():\n    pass\n' });
  const old = { ...(await p.workspace.recording())!, sharing: undefined };
  await p.workspace.record(old, p.workspace.snapshot(), {});
  await p.run({ tests: ['test_m.py::test_b'] });
  expect(await p.selected()).toBe('');
  expect(await p.selects('test_m.py', 'pass', 'assert 1')).toBe('all');
});

test('code that runs without lines is credited to its callers', async () => {
  const p = await recorded({
    ...LIBRARY,
    'm.py': `
      from keeper import compiled
      @compiled
      def inner(n):
          return n * 3
      @compiled
      def outer(n):
          return inner(n) + 1
      def plain():
          return outer(1)
    `,
    'test_m.py': `
      import m
      def test_inner():
          assert m.inner(1) == 3
      def test_plain():
          assert m.plain() == 4
      def test_other():
          pass
    `,
  });
  expect(await p.breaks('m.py', '* 3', '* 4')).toBe('test_inner test_plain');
  expect(await p.breaks('m.py', '+ 1', '+ 2')).toBe('test_plain');
});

const PLUGINS = ['gevent==25.9.1', 'coverage==7.10.7', 'pytest-dependency==0.6.0', 'pytest-order==1.3.0'];

test('greenlets lose no line, and a test that borrows the trace function is incomplete', async () => {
  const p = await recorded(
    {
      'm.py': `
        import gevent
        def job():
            gevent.sleep(0.001)
            return 1
        def gather():
            jobs = [gevent.spawn(job), gevent.spawn(job)]
            gevent.joinall(jobs)
            return len(jobs)
        def hidden():
            return 3
      `,
      'test_m.py': `
        import sys, m
        def test_gather():
            assert m.gather() == 2
        def test_traced():
            before = sys.gettrace()
            sys.settrace(lambda *event: None)
            value = m.hidden()
            sys.settrace(before)
            assert value == 3
        def test_other():
            pass
      `,
    },
    { python: pythonWith(...PLUGINS) },
  );
  const incomplete = async () => [...(await p.workspace.recording())!.opaque.keys()];
  if (PYTHON_MINOR >= 12) {
    await p.run({ branch: true });
    expect([await incomplete(), await p.selects('m.py', 'len(jobs)', '0')]).toEqual([[], 'test_gather']);
  }
  await withTraceFunction(p).run({ branch: true });
  expect(await incomplete()).toEqual(['test_m.py::test_traced']);
  expect(await p.selects('m.py', 'len(jobs)', '0')).toBe('test_gather test_traced');
  expect(await p.selects('m.py', 'return 3', 'return 0')).toBe('test_traced');
});

test('declared prerequisites run with a test', async () => {
  const p = await recorded(
    {
      'm.py': 'def a():\n    return 1\ndef b():\n    return 2\ndef c():\n    return 3\n',
      'test_a.py':
        "import pytest\n@pytest.mark.dependency(name='login', scope='session')\ndef test_login():\n    pass\ndef test_free():\n    pass\n",
      'test_b.py': `
        import m, pytest
        @pytest.mark.dependency(depends=['login'], scope='session')
        def test_far():
            assert m.a() == 1
      `,
      'test_c.py': `
        import m, pytest
        @pytest.mark.order(after='TestSteps::test_one')
        def test_after():
            assert m.b() == 2
        class TestSteps:
            def test_one(self):
                pass
        @pytest.mark.order(2)
        def test_second():
            assert m.c() == 3
        @pytest.mark.order(1)
        def test_first():
            pass
      `,
    },
    { python: pythonWith(...PLUGINS) },
  );
  const afterEdit = async (number) => {
    p.replace('m.py', `return ${number}`, 'return 0');
    const { results } = await p.run({ affected: true });
    return results.map(({ id, outcome }) => `${id.split('::').at(-1)} ${outcome}`);
  };
  expect(await afterEdit(1)).toEqual(['test_login passed', 'test_far failed']);
  expect(await afterEdit(2)).toEqual(['test_one passed', 'test_after failed']);
  expect(await afterEdit(3)).toEqual(['test_first passed', 'test_second failed']);
});

test('assignments, patterns and imported aliases that only share a name with changed code are no calls', async () => {
  const p = await recorded({
    'm.py': `
      import re
      from rules import check as verify, plain
      class Form:
          def validate(self):
              return 1
          def match(self):
              return 2
          def z(self):
              return 3
          @property
          def size(self):
              return self._size
          @size.setter
          def size(self, n):
              self._size = n + 5
      class Field:
          pass
      _kept = []
      _sized = []
      def field():
          if not _kept:
              made = Field()
              made.validate = re.compile('[a-z]').match
              _kept.append((made, plain()))
          return _kept[0]
      def sized():
          if not _sized:
              made = Form()
              made.size = 0
              _sized.append(made)
          return _sized[0]
    `,
    'rules.py': 'def check():\n    return 4\ndef plain():\n    return 0\n',
    'test_m.py': `
      import m
      def test_all():
          form = m.Form()
          assert m.field() and (form.validate(), form.match(), form.z(), m.verify()) == (1, 2, 3, 4)
      def test_field():
          assert m.field()
      ${twice('sized', 'm.sized()._size == 5').replaceAll('\n', '\n      ')}
    `,
  });
  for (const n of [1, 2, 3]) expect(await p.breaks('m.py', `return ${n}`, 'return 0')).toBe('test_all');
  expect(await p.breaks('rules.py', '4', '5')).toBe('test_all');
  expect(await p.breaks('m.py', 'n + 5', 'n')).toBe('test_sized1 test_sized2');
});
