import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Layout } from '../../src/python/modules/layout.ts';
import { analysisReply } from '../../src/replies/repository.ts';
import { analyzeRepository } from '../../src/github/repository/analyze-repository.ts';
import { project } from '../support/project.ts';
import { tokens } from '../support/tokens.ts';
import { failureOf, SHOP, workspaceOf } from './shop.ts';
import { standIn } from './stand-in/server.ts';

const analyze = (repoUrl) => analyzeRepository(workspaceOf(), { repoUrl });
const untestedIn = async (files) =>
  (await analyze(project(files).root)).files
    .flatMap(({ path, untested }) => untested.map((name) => `${path}::${name}`))
    .sort();

test('ranks files by a static estimate, and says that it is one', async () => {
  const shop = (await standIn()).add('acme/shop', SHOP);
  expect(analysisReply(await analyze('acme/shop'), {}).text.split('\n')).toEqual([
    `acme/shop@main (${shop.resolve('main').slice(0, 7)}): 2 of 2 source files have functions that no test seems to reach; 1 test file; 1 not ranked (docs, tools, vendored)`,
    'Coverage ~50%: a static estimate, and a high one: a function that tests reach by name counts in full',
    'src/shop/tax.py: ~0%, complexity 4; no tests; unreached rate',
    'src/shop/cart.py: ~83%, complexity 6; tests/test_cart.py; unreached Cart::clear',
  ]);
  expect((await analyze(`${shop.url}/tree/main/docs`)).files.map(({ path }) => path)).toEqual([
    'docs/conf.py',
  ]);
});

test.each(['.coverage', 'coverage.json'])(
  'uses a committed %s that was made at another path',
  async (name) => {
    const local = project(SHOP);
    local.python('-m', 'pytest', '--cov=src', '--cov-context=test', '--cov-report=json');
    const report = JSON.parse(local.read('coverage.json'));
    (await standIn()).add('acme/shop', { ...SHOP, [name]: readFileSync(join(local.root, name)) });
    const analysis = await analyze('acme/shop');
    expect(analysis.percent).toBeCloseTo(report.totals.percent_covered);
    expect(analysis.files).toMatchObject([
      { path: 'src/shop/tax.py', measured: true, percent: 0, need: 4, tests: [] },
      {
        percent: report.files['src/shop/cart.py'].summary.percent_covered,
        tests: ['tests/test_cart.py'],
        untested: ['Cart::clear'],
      },
    ]);
    expect(analysisReply(analysis, {}).text).toContain(`from its ${name}`);
  },
);

test.each([
  ['a damaged coverage file', { 'coverage.json': '{"files": {"src/shop/cart.py": {' }],
  ['a broken configuration', { 'pyproject.toml': '[tool.coverage.run\n' }],
])('falls back to the estimate with %s', async (_, files) => {
  const analysis = await analyze(project({ ...SHOP, ...files }).root);
  expect(analysis).toMatchObject({
    percent: 50,
    coverageFrom: [],
    warnings: [expect.stringContaining('was not used')],
  });
});

test('the estimate follows calls and imports, and not comments, strings or re-exports', async () => {
  expect(
    await untestedIn({
      'pkg/__init__.py': 'from .a import (called,\n  exported)\nfrom . import b\n__all__ = ["exported"]\n',
      'pkg/a.py': `
        def called():
            from .c import deep as renamed
            return renamed()  # exported()
        def exported():
            return only_from_exported()
        def only_from_exported(): pass
      `,
      'pkg/b.py': 'class Unused:\n    def called(self): pass\n    def __eq__(self, other): pass\n',
      'pkg/c.py': 'def deep(): pass\n',
      'pkg/never_imported.py': 'def called(): pass\n',
      'tests/test_a.py': 'import pkg as p\ndef test_a():\n    """Not exported."""\n    p.called()\n',
    }),
  ).toEqual([
    'pkg/a.py::exported',
    'pkg/a.py::only_from_exported',
    'pkg/b.py::Unused::__eq__',
    'pkg/b.py::Unused::called',
    'pkg/never_imported.py::called',
  ]);
});

test('the estimate sees names in f-strings, and names that getattr computes', async () => {
  const module = `
    def label(): pass
    class Parser:
        def parse(self, kind):
            return getattr(self, f"parse_{kind}")(f"unused {label()}")
        def parse_if(self): pass
        def unused(self): pass
  `;
  const files = { 'm.py': module, 'test_m.py': 'import m\ndef test_m():\n    m.Parser().parse("if")\n' };
  expect(await untestedIn(files)).toEqual(['m.py::Parser::unused']);
});

test('a name reaches only the modules that its file imports, or its conftest.py', async () => {
  const files = {
    'a.py': 'def parse(): pass\n',
    'b.py': 'def parse(): pass\ndef dump(): pass\n',
    'tests/test_a.py': 'import a\ndef test_a():\n    a.parse()\n',
    'tests/b/conftest.py': 'import b\n',
    'tests/b/test_b.py': 'def test_b(module):\n    module.dump()\n',
  };
  expect(await untestedIn(files)).toEqual(['b.py::parse']);
});

test('doctests count where pytest is set to run them', async () => {
  const files = { 'm.py': 'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return 2 * n\n' };
  expect(await untestedIn(files)).toEqual(['m.py::double']);
  expect(await untestedIn({ ...files, 'pytest.ini': '[pytest]\naddopts = --doctest-modules\n' })).toEqual([]);
});

test('a file that does not parse costs nothing else, and no Python at all is an error', async () => {
  expect(await untestedIn({ ...SHOP, 'src/shop/old.py': 'print "x" ((\n"""' })).toContain(
    'src/shop/tax.py::rate',
  );
  expect((await failureOf(analyze(project({ 'a.js': '' }).root))).code).toBe('no-python-files');
});

test('the reply keeps to 500 tokens, and pages reach every file', async () => {
  const body = 'def compute_the_first_thing(): pass\ndef compute_another_thing(): pass\ndef third(): pass\n';
  const analysis = await analyze(
    project(Object.fromEntries(Array.from({ length: 60 }, (_, i) => [`pkg/algorithms/module_${i}.py`, body])))
      .root,
  );
  const pages = [analysisReply(analysis, {})];
  while (pages.at(-1).data.nextCursor)
    pages.push(analysisReply(analysis, { cursor: pages.at(-1).data.nextCursor }));
  expect(Math.max(...pages.map(({ text }) => tokens(text)))).toBeLessThanOrEqual(500);
  expect(new Set(pages.flatMap(({ data }) => data.files.map(({ path }) => path))).size).toBe(60);
});

test.each([
  ['pkg/tax.py', [], 'tests/test_tax.py'],
  ['pkg/tax.py', ['tests'], 'test/test_tax.py'],
  ['pkg/tax.py', ['test/cart_test.py', 'examples/test_a.py'], 'test/tax_test.py'],
  ['pkg/tax.py', ['pkg/test_cart.py'], 'pkg/test_tax.py'],
  ['pkg/tax.py', ['tests/test_tax.py', 'tests/Test_Tax_More.py'], 'tests/test_tax_more_2.py'],
  [
    'pkg/tax.py',
    ['tests/unit/test_a.py', 'tests/e2e/test_b.py', 'tests/e2e/test_c.py'],
    'tests/unit/test_tax.py',
  ],
  ['pkg/money/_tax.py', ['tests/test_a.py', 'tests/money/test_b.py'], 'tests/money/test_tax.py'],
  ['pkg/money/tax.py', ['pkg/tests/test_a.py', 'pkg/money/tests/test_b.py'], 'pkg/money/tests/test_tax.py'],
  ['pkg/money/__init__.py', ['tests/test_a.py'], 'tests/test_money.py'],
  ['b/src/b/tax.py', ['a/tests/test_tax.py', 'b/tests/test_b.py'], 'b/tests/test_tax_more.py'],
])('tests for %s beside %j go in %s', (target, others, place) => {
  expect(new Layout([target, ...others]).placeFor(target)).toBe(place);
});
