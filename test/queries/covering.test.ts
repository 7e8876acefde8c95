import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { coverageReply } from '../../src/replies/coverage.ts';
import { coveredByReply } from '../../src/replies/covered-by.ts';
import { coveringReply } from '../../src/replies/covering.ts';
import { annotate, testsOnLine } from '../../src/queries/annotations.ts';
import { coverageOf } from '../../src/queries/coverage.ts';
import { codeCoveredBy } from '../../src/queries/covered-by.ts';
import { testsCovering } from '../../src/queries/covering.ts';
import { resolveSource } from '../../src/queries/elements.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { covered, open, SHOP } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';
import { tokens } from '../support/tokens.ts';

const asker =
  (workspace) =>
  async (element, paging = {}) =>
    coveringReply(await testsCovering(workspace, element), paging).text;

describe('tests covering an element', () => {
  it('tells executed, import-only and untested apart, and ranks the tests', async () => {
    const ask = asker(open(covered(SHOP)));
    expect(await ask('shop/cart.py::Cart::add')).toMatchInlineSnapshot(`
      "shop/cart.py::Cart::add: executed; 5 tests run 2 of 3 lines (not 12)
      tests/test_cart.py::TestAdd::test_many[×3]
      tests/test_cart.py::test_everything
      tests/test_cart.py::test_total (setup)"
    `);
    expect(await ask('shop/cart.py::Cart::total')).toMatchInlineSnapshot(`
      "shop/cart.py::Cart::total: executed; 2 tests run 1 of 1 line
      tests/test_cart.py::test_total
      tests/test_cart.py::test_everything"
    `);
    expect(await ask('shop/cart.py:17')).toContain('executed; 2 tests run 1 of 1 line');
    expect(await ask('shop/cart.py:11-12')).toContain('5 tests run 1 of 2 lines (not 12)');
    expect(await ask('shop/')).toContain('shop/: executed; 5 tests');
    expect(await ask('register')).toContain('import-only');
    expect(await ask('shop/cart.py:20')).toContain('import-only');
    expect(await ask('clear')).toBe('shop/cart.py::Cart::clear: untested; no test runs its body (1 line)');
    expect(await ask('unused')).toContain('untested');
  });

  it('does not take an import inside a test for a call', async () => {
    const ask = asker(
      open(
        covered({
          'late.py': 'import typing\ndef one(): return 1\ndef two():\n    return 2\n',
          'test_late.py': `
            def test_imports():
                import late
                assert late
            def test_calls():
                import late
                assert late.one() == 1`,
        }),
      ),
    );
    expect(await ask('one')).toBe(
      'late.py::one: executed; 1 test runs 1 of 1 line\ntest_late.py::test_calls',
    );
    expect(await ask('two')).toContain('untested');
  });

  it('never says "no tests" of coverage without contexts', async () => {
    const made = project(SHOP);
    made.python('-m', 'coverage', 'run', '-m', 'pytest');
    const workspace = open(made);
    for (const element of ['Cart.add', 'clear']) {
      const text = await asker(workspace)(element);
      expect(text).toContain('COVERAGE_CORE=ctrace pytest --cov --cov-context=test');
      expect(text).not.toMatch(/no test|0 tests|import-only/);
    }
    expect(await asker(workspace)('Cart.add')).toContain('executed; 2 of 3 lines (not 12) ran');
    await expect(codeCoveredBy(workspace, 'test_total')).rejects.toMatchObject({ code: 'no-contexts' });
  });

  it('does not call a file untested that was never measured', async () => {
    const made = covered(SHOP);
    made.write({ 'shop/new.py': 'def fresh():\n    return 1\n' });
    expect(await asker(open(made))('fresh')).toMatch(
      /unknown.*\nNot measured by the recording: shop\/new.py/,
    );
  });

  it('keeps every default reply short, and pages through all of it', async () => {
    const numbers = Array.from({ length: 120 }, (_, i) => i);
    const workspace = open(
      covered({
        'lib.py': `def hot():\n    return 1\n${numbers.map((i) => `def zq${i}xk_${i}():\n    return 1\ndef idle_function_${i}():\n    return 1\n`).join('')}`,
        'tests/test_qzx_größe.py': `import lib\n${numbers.map((i) => `def test_wxyz${i}_ÄÖ_with_a_long_name_${i}():\n    assert lib.hot() == lib.zq${i}xk_${i}()\n`).join('')}`,
      }),
    );
    const covering = await testsCovering(workspace, 'hot');
    const seen = [];
    for (let cursor = '0'; cursor;) {
      const { text } = coveringReply(covering, { cursor });
      expect(tokens(text)).toBeLessThanOrEqual(300);
      seen.push(...text.split('\n').filter((line) => line.startsWith('tests/')));
      cursor = /cursor=(\d+)/.exec(text)?.[1];
    }
    expect(seen).toEqual(covering.tests.map(({ id }) => id));
    expect(seen).toHaveLength(120);
    const { text } = coveredByReply(await codeCoveredBy(workspace, 'tests'), {});
    expect(tokens(text)).toBeLessThanOrEqual(300);
    expect(text).toMatch(/\+\d+ more: cursor=/);
    expect(tokens(coverageReply(await coverageOf(workspace), {}).text)).toBeLessThanOrEqual(50);
    expect(tokens(coverageReply(await coverageOf(workspace, 'lib.py'), {}).text)).toBeLessThanOrEqual(300);
  });
});

describe('code covered by a test', () => {
  it('answers for a case, a function, a class, a file and a folder, in any spelling', async () => {
    const made = covered(SHOP);
    const workspace = open(made);
    expect(coveredByReply(await codeCoveredBy(workspace, 'test_everything'), {}).text).toMatchInlineSnapshot(`
      "tests/test_cart.py::test_everything runs 4 functions, 1 class in 2 files
      shop/cart.py::Cart::add, Cart::__init__, Cart::total
      shop/tax.py::total"
    `);
    const counts = {
      'tests/test_cart.py::TestAdd::test_many[a|b::c]': 1,
      'tests\\test_cart.py::TestAdd.test_many[x.y]': 1,
      'test_many[50%]': 1,
      'tests.test_cart.TestAdd.test_many': 3,
      TestAdd: 3,
      'tests/test_cart.py::test_t': 1,
      [join(made.root, 'tests/test_cart.py')]: 5,
      'test_cart.py': 5,
      'tests/': 5,
    };
    for (const [spelling, count] of Object.entries(counts)) {
      expect((await codeCoveredBy(workspace, spelling)).testCount, spelling).toBe(count);
    }
    await expect(codeCoveredBy(workspace, 'test_totla')).rejects.toMatchObject({
      fix: expect.stringContaining('Nearest: tests/test_cart.py::test_total'),
    });
    const advice = (input) => codeCoveredBy(workspace, input).catch(({ fix }) => fix);
    expect(await advice('nope')).toContain('node id');
    expect(await advice('shop/cart.py::Cart::add')).toContain('tests_covering');
  });
});

describe('element paths', () => {
  it('accepts every spelling', async () => {
    const made = project(SHOP);
    const workspace = open(made);
    const spellings = [
      'shop.cart.Cart.add',
      'shop.Cart.add',
      'cart.Cart.add',
      'Cart.add',
      'Cart::add',
      'add',
      'add()',
      'shop/cart.py::Cart.add',
      'shop\\cart.py::Cart::add',
      'cart.py::add',
      './shop/../shop/cart.py::add',
      `${made.root}/shop/cart.py::Cart::add`,
    ];
    for (const spelling of spellings) {
      expect((await resolveSource(workspace, spelling)).id, spelling).toBe('shop/cart.py::Cart::add');
    }
    expect((await resolveSource(workspace, 'shop.tax')).id).toBe('shop/tax.py');
    expect((await resolveSource(workspace, 'shop')).id).toBe('shop/');
  });

  it('names the nearest, the candidates, or the lines that there are', async () => {
    const workspace = open(project(SHOP));
    const failure = (element) => resolveSource(workspace, element).catch(({ code, fix }) => `${code} ${fix}`);
    expect(await failure('total')).toBe(
      'ambiguous-element Choose one: shop/cart.py::Cart::total, shop/tax.py::total',
    );
    expect(await failure('shop/cart.py::Cart::claer')).toMatch(
      /^unknown-element Nearest: shop\/cart.py::Cart::clear/,
    );
    expect(await failure('shop/crat.py')).toMatch(/^unknown-element Nearest: shop\/cart.py/);
    expect(await failure('regsiter')).toMatch(/^unknown-element Nearest: shop\/cart.py::register/);
    expect(await failure('shop/tax.py:9')).toMatch(/^bad-lines Give lines from 1 to 4/);
  });

  it('refuses what is outside the workspace', async () => {
    const outside = project({ 'secret.py': 'def hidden():\n    return 1\n' });
    const made = project(SHOP);
    symlinkSync(outside.root, join(made.root, 'linked'));
    symlinkSync(join(outside.root, 'secret.py'), join(made.root, 'alias.py'));
    const workspace = open(made);
    for (const element of [
      '../x.py',
      'shop/../../x.py::f',
      '..\\x.py',
      'linked/secret.py',
      'alias.py:1',
      `${outside.root}/secret.py`,
    ]) {
      await expect(resolveSource(workspace, element), element).rejects.toMatchObject({
        code: 'outside-workspace',
      });
    }
    await expect(resolveSource(workspace, 'hidden')).rejects.toMatchObject({ code: 'unknown-element' });
  });
});

describe('coverage', () => {
  it.each([[[]], [['--cov-branch']]])('equals `coverage report` with %j', async (args) => {
    const made = covered(
      { ...SHOP, '.coveragerc': '[report]\nprecision = 2\nomit = shop/tax.py\n' },
      ...args,
    );
    const coverage = await coverageOf(open(made));
    const reported = [...made.python('-m', 'coverage', 'report').stdout.matchAll(/^(\S+) .* ([\d.]+)%$/gm)];
    expect(
      [...coverage.files, { ...coverage, path: 'TOTAL' }].map(({ path, display }) => [path, display]),
    ).toEqual(reported.map(([, path, percent]) => [path, percent]));
    expect(coverage.gaps.map(({ id, untested }) => [id, untested])).toEqual([
      ['shop/cart.py::Cart::add', false],
      ['shop/cart.py::Cart::clear', true],
    ]);
  });

  it("of a run of ours is what the project's own pytest-cov options print", async () => {
    const made = project({
      ...SHOP,
      'pytest.ini': '[pytest]\naddopts = --cov=shop --cov tests --cov-config=ci/rc\n',
      'ci/rc': '[report]\nprecision = 2\nomit = shop/tax.py\n',
    });
    const total = /^TOTAL .* ([\d.]+)%$/m.exec(made.python('-m', 'pytest').stdout)[1];
    made.remove('.coverage');
    const { coverage } = await runTests(open(made, { settings: { python: PYTHON } }), {});
    expect(coverage.display).toBe(total);

    made.write({ 'pytest.ini': '[pytest]\naddopts = --cov=shpo\n' });
    expect(await coverageOf(open(made))).toMatchObject({
      files: { length: 3 },
      warnings: [expect.stringContaining('chooses no file')],
    });
  });
});

describe('marks for the editor', () => {
  it('counts tests per line, per function and per test, and follows an unsaved buffer', async () => {
    const made = covered(SHOP);
    const workspace = open(made);
    const marks = async (text?) =>
      (await annotate(workspace, 'shop/cart.py', text)).lines
        .filter(({ line }) => line >= 10 && line <= 17)
        .map(({ line, reach, tests, stale }) => `${line} ${reach} ${tests}${stale ? ' stale' : ''}`);
    expect(await marks()).toEqual([
      '10 import-only 0',
      '11 executed 5',
      '12 untested 0',
      '13 executed 5',
      '15 import-only 0',
      '16 executed 2',
    ]);
    const buffer = made.read('shop/cart.py').replace('if price', 'price = int(price)\n        if price');
    expect(await marks(buffer)).toEqual([
      '10 import-only 0 stale',
      '11 unknown 0 stale',
      '12 executed 5 stale',
      '13 untested 0 stale',
      '14 executed 5 stale',
      '16 import-only 0',
      '17 executed 2',
    ]);
    expect(await testsOnLine(workspace, 'shop/cart.py', 15)).toHaveLength(2);
    expect(
      (await annotate(workspace, 'tests/test_cart.py')).tests
        .map(({ line, functions }) => [line, functions])
        .sort((a, b) => a[0] - b[0]),
    ).toEqual([
      [11, 4],
      [16, 3],
      [21, 2],
    ]);
  });
});
