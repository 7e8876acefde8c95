import { expect, test } from 'vitest';
import { Inheritance } from '../../src/coverage/contexts/inheritance.ts';
import { project } from '../support/project.ts';
import { CART, pytestCov, python, read, SHOP, sourcesOf, whoRan, writeJson } from './support.ts';

const collected = (made) =>
  python(made, '-m', 'pytest', '--collect-only', '-q')
    .split(/\r?\n/)
    .filter((line) => line.includes('::'))
    .sort();

const inside = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));

test('odd parameter ids, phases and a static context survive', async () => {
  const shop = project({
    ...SHOP,
    '.coveragerc': '[run]\ncontext = py3.12',
    'tests/test_cart.py': `
      import pytest
      from shop.cart import total

      @pytest.fixture
      def till():
          total([])
          yield
          total([1])

      class TestOdd:
          @pytest.mark.parametrize("x", ["a|run", "b.py::c", "[", "]", "}{", 'q"', "\\\\", "é ü", "a@b", "x|y.py::z"])
          def test_id(self, x):
              pass

      def test_phases(till):
          pass
    `,
  });
  pytestCov(shop);
  writeJson(shop);
  for (const path of ['.coverage', 'coverage.json']) {
    const result = await read(shop, path);
    expect(result.recording.tests.toSorted()).toEqual(collected(shop));
    expect(result.warnings).toEqual([]);
    expect(whoRan(result, 'shop/cart.py')).toEqual({
      '': [1, 6],
      'tests/test_cart.py::test_phases|setup': [2, 3],
      'tests/test_cart.py::test_phases|teardown': [2, 4],
    });
  }
});

test("xdist's groups are not part of an id", async () => {
  const shop = project(SHOP);
  shop.replace(
    'tests/test_cart.py',
    'def test_sum',
    'import pytest\n@pytest.mark.xdist_group("db")\ndef test_sum',
  );
  pytestCov(shop, '-n1', '--dist=loadgroup');
  expect(whoRan(await read(shop, '.coverage'), 'shop/cart.py')).toEqual(CART);
});

test('ids start at the workspace when the rootdir is below it, though another project is alike', async () => {
  const service = { ...SHOP, 'pytest.ini': '[pytest]\npythonpath = .' };
  const made = project({ ...inside('a', service), ...inside('b', service) });
  pytestCov(made, 'b');
  writeJson(made);
  for (const path of ['.coverage', 'coverage.json']) {
    expect((await read(made, path)).recording.tests.toSorted()).toEqual([
      'b/tests/test_cart.py::test_empty',
      'b/tests/test_cart.py::test_sum',
    ]);
  }
});

test('the code that a test ran tells its project when test files were not measured', async () => {
  const service = { ...SHOP, 'pytest.ini': '[pytest]\npythonpath = .' };
  const made = project({
    ...inside('a', service),
    ...inside('b', service),
    '.coveragerc': '[run]\nsource = b/shop',
  });
  pytestCov(made, 'b');
  expect((await read(made, '.coverage')).recording.tests).toContain('b/tests/test_cart.py::test_sum');
});

test('ids start at the workspace when the rootdir is above it', async () => {
  const made = project({ ...inside('a', SHOP), 'pytest.ini': '[pytest]\npythonpath = a' });
  made.env.COVERAGE_FILE = 'a/.coverage';
  pytestCov(made);
  expect(whoRan(await read({ root: `${made.root}/a` }, '.coverage'), 'shop/cart.py')).toEqual(CART);
});

test("a deleted test file is not taken for another folder's", async () => {
  const made = project({ ...SHOP, 'other/tests/test_cart.py': 'def test_other(): pass' });
  pytestCov(made, 'tests');
  made.remove('tests');
  expect(whoRan(await read(made, '.coverage'), 'shop/cart.py')).toEqual(CART);
});

test.each([
  ['a plain folder', {}, ''],
  ['a package, with a static context', { 'tests/__init__.py': '' }, 'context = linux'],
])('dotted names become node ids in %s', async (_, more, option) => {
  const shop = project({
    ...SHOP,
    ...more,
    '.coveragerc': `[run]\ndynamic_context = test_function\n${option}`,
  });
  python(shop, '-m', 'coverage', 'run', '-m', 'pytest');
  const result = await read(shop, '.coverage');
  expect(whoRan(result, 'shop/cart.py')).toEqual(CART);
  expect(result.warnings).toEqual([]);
});

const FAMILY = {
  ...SHOP,
  'tests/__init__.py': '',
  'tests/shared/__init__.py': 'from .checks import *',
  'tests/shared/checks.py': `
    from shop.cart import total

    class Checks:
        def test_total(self):
            assert total([]) == 0

    class Left(Checks):
        pass

    class Right(Checks):
        def test_total(self):
            assert total([1]) == 1
  `,
  'tests/test_cart.py': `
    import pytest, unittest
    import tests.shared.checks
    from . import shared
    from .shared import Checks as Base
    from shop.cart import unused

    @pytest.fixture(autouse=True)
    def test_client():
        unused()

    class TestAlias(Base):
        pass

    class Case(tests.shared.checks.Left, unittest.TestCase):
        pass

    class TestDiamond(shared.Left, shared.Right):
        class TestNested(TestAlias):
            pass
  `,
};

test('an inherited method is credited to the classes that pytest collects', async () => {
  const shop = project({ ...FAMILY, '.coveragerc': '[run]\ndynamic_context = test_function' });
  python(shop, '-m', 'coverage', 'run', '-m', 'pytest');
  const result = await read(shop, '.coverage');
  expect(result.recording.tests.toSorted()).toEqual(collected(shop));
  expect(whoRan(result, 'shop/cart.py')).toEqual({
    '': [1, 6, 7],
    'tests/test_cart.py::TestAlias::test_total': [2, 3],
    'tests/test_cart.py::Case::test_total': [2, 3],
    'tests/test_cart.py::TestDiamond::TestNested::test_total': [2, 3],
    'tests/test_cart.py::TestDiamond::test_total': [2, 4],
  });
  expect(result.warnings).toEqual([expect.stringContaining('one name for several tests')]);
});

test('an inherited test is located where it is written', () => {
  const inheritance = new Inheritance(sourcesOf(project(FAMILY).root));
  const where = (name) => inheritance.locate(`tests/test_cart.py::${name}`);
  expect(where('TestAlias::test_total[a::b]')).toMatchObject({
    path: 'tests/shared/checks.py',
    definition: { name: 'Checks::test_total' },
  });
  expect(where('TestDiamond::test_total').definition.name).toBe('Right::test_total');
  expect(where('TestAlias::test_absent')).toBeUndefined();
});

test('classes and imports that go in circles end', () => {
  const { root } = project({
    'a.py': 'from b import *\nclass A(B): pass',
    'b.py': 'from a import *\nclass B(A, C): pass',
  });
  expect(new Inheritance(sourcesOf(root)).locate('a.py::A::test_x')).toBeUndefined();
});

test('a context that names no test is outside, and is mentioned', async () => {
  const contexts = { 2: ['smoke'], 3: ['tests/test_cart.py::test_empty'], 4: ['README.rst::README.rst|run'] };
  const shop = project({ ...SHOP, 'a.json': JSON.stringify({ files: { 'shop/cart.py': { contexts } } }) });
  const result = await read(shop, 'a.json');
  expect(whoRan(result, 'shop/cart.py')).toEqual({
    '': [2],
    'tests/test_cart.py::test_empty': [3],
    'README.rst::README.rst': [4],
  });
  expect(result.warnings).toContainEqual(expect.stringContaining('name no test (smoke)'));
});
