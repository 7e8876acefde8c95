import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';
import { schema } from 'mutation-testing-report-schema';
import { expect, test } from 'vitest';
import { CART, pytestCov, python, read, SHOP, whoRan, writeJson } from '../coverage/support.ts';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';

const MEASURED = {
  ...SHOP,
  '.coveragerc': '[run]\nbranch = true\nsource = shop',
  'shop/r&d é.py': `
    class Till:
        def open(self, key):
            if key:
                print(1,
                      2)

        def debug(self):  # pragma: no cover
            pass
  `,
  'tests/test_till.py': `
    import importlib

    def test_open():
        importlib.import_module("shop.r&d é").Till().open(1)
  `,
};

function exported(made, ...args) {
  const { status, stdout, stderr } = made.whotests('export', ...args, '--json');
  expect(stderr).toBe('');
  expect(status).toBe(0);
  return JSON.parse(stdout).path;
}

const printed = (made, script, ...args) =>
  JSON.parse(python(made, '-c', `import json, sys\n${script}`, ...args));

const READ_COBERTURA = `
from pycobertura import Cobertura
report = Cobertura(sys.argv[1])
files = [path for path in report.files() if report.total_statements(path)]
print(json.dumps({
    "lines": {path: report.line_statuses(path) for path in files},
    "rates": [round(report.line_rate(), 3), round(report.branch_rate(), 3)],
}))`;

const READ_LCOV = `
from lcov_cobertura import LcovCobertura
parsed = LcovCobertura(open(sys.argv[1], encoding="utf-8").read()).parse()
classes = {name: data for package in parsed["packages"].values() for name, data in package["classes"].items()}
print(json.dumps({
    "summary": parsed["summary"],
    "lines": {name: data["lines"] for name, data in classes.items() if data["lines"]},
    "functions": classes["shop/cart.py"]["methods"],
}))`;

test("coverage exports say what coverage.py's own reports say", async () => {
  const shop = project(MEASURED);
  pytestCov(shop);
  writeJson(shop, '-o', 'theirs.json');
  python(shop, '-m', 'coverage', 'xml', '-o', 'theirs.xml');
  python(shop, '-m', 'coverage', 'lcov', '-o', 'theirs.lcov');

  const cobertura = printed(shop, READ_COBERTURA, exported(shop, 'cobertura'));
  const theirs = printed(shop, READ_COBERTURA, 'theirs.xml');
  expect(Object.keys(cobertura.lines)).toEqual(['shop/cart.py', 'shop/r&d é.py']);
  expect(Object.values(cobertura.lines)).toEqual(Object.values(theirs.lines));
  expect(cobertura.rates).toEqual(theirs.rates);

  const { functions, ...lcov } = printed(shop, READ_LCOV, exported(shop, 'lcov'));
  expect(printed(shop, READ_LCOV, 'theirs.lcov')).toEqual({ ...lcov, functions: expect.anything() });
  expect(functions).toEqual({ total: ['1', '1'], unused: ['6', '0'] });

  const path = exported(shop, 'coverage-json');
  const [ours, report] = [JSON.parse(shop.read(path)), JSON.parse(shop.read('theirs.json'))];
  expect(report.totals).toMatchObject(ours.totals);
  expect(Object.keys(ours.files)).toEqual(Object.keys(report.files));
  for (const [name, { contexts, ...fields }] of Object.entries(ours.files)) {
    expect(report.files[name]).toMatchObject(fields);
    for (const line of fields.executed_lines)
      expect(contexts[line]).toEqual(report.files[name].contexts[line].sort());
  }
  expect(whoRan(await read(shop, path), 'shop/cart.py')).toEqual(CART);

  const json = JSON.parse(shop.read(exported(shop, 'json')));
  expect(json.coverage.percent).toBe(report.totals.percent_covered);
  const [total, unused] = json.files.find((file) => file.path === 'shop/cart.py').functions;
  expect(total.tests.map((index) => json.tests[index]).sort()).toEqual(Object.keys(CART).slice(1));
  expect(unused).toMatchObject({ name: 'unused', verdict: 'untested', tests: [] });
  expect(shop.whotests('export', 'junit').stderr).toContain('No tests have been run');
});

const READ_JUNIT = `
from junitparser import JUnitXml
[suite] = JUnitXml.fromfile(sys.argv[1])
print(json.dumps({
    "counts": [suite.tests, suite.failures, suite.errors, suite.skipped],
    "cases": sorted([case.classname, case.name, [type(result).__name__ for result in case.result]] for case in suite),
    "texts": [result.text or "" for case in suite for result in case.result],
}))`;

test("JUnit XML has the cases of pytest's own, whatever their text holds", () => {
  const made = project({
    'tests/test_all.py': `
      import pytest

      class TestOdd:
          @pytest.mark.parametrize("x", ['<a b="c">&', "d::e"])
          def test_passes(self, x): pass

      def test_fails():
          print("\\x00]]>")
          raise ValueError("\\x1b[31m</failure> é")

      def test_errs(absent): pass

      @pytest.mark.skip(reason="a\\nb")
      def test_skipped(): pass

      @pytest.mark.xfail
      def test_expected(): assert False
    `,
  });
  made.python('-m', 'pytest', '--junitxml=theirs.xml');
  made.whotests('run');
  const { texts, ...ours } = printed(made, READ_JUNIT, exported(made, 'junit'));
  expect(printed(made, READ_JUNIT, 'theirs.xml')).toMatchObject(ours);
  expect(ours.counts).toEqual([6, 1, 1, 2]);
  expect(texts).toContainEqual(
    expect.stringMatching(/tests\/test_all\.py:9: in test_fails[^]*<\/failure> é/),
  );
  const json = JSON.parse(made.read(exported(made, 'json')));
  expect(json.counts).toMatchObject({ passed: 2, failed: 1, error: 1, skipped: 1, xfailed: 1 });
  expect(json.results).toHaveLength(6);
});

test('a run that could not collect is an error in JUnit XML, not a pass', () => {
  const shop = project(SHOP);
  shop.whotests('run');
  shop.write({ 'tests/test_broken.py': 'import absent' });
  shop.whotests('run');
  const { counts, texts } = printed(shop, READ_JUNIT, exported(shop, 'junit'));
  expect(counts[2]).toBe(1);
  expect(texts.join()).toContain('absent');
});

test("mutants are exported to Stryker's schema, over an earlier export", () => {
  const shop = project(SHOP);
  shop.whotests('verify', 'shop/cart.py::total');
  exported(shop, 'stryker');
  const report = JSON.parse(shop.read(exported(shop, 'stryker')));
  expect(addFormats(new Ajv({ strict: false })).validate(schema, report)).toBe(true);
  expect(report.files['shop/cart.py'].mutants).toContainEqual(expect.objectContaining({ status: 'Killed' }));
});

const REPORT = JSON.stringify({
  files: { 'shop/cart.py': { contexts: { 2: ['tests/test_cart.py::test_sum|run'] } } },
});

test('only an earlier export is replaced without --force, and source never', () => {
  const shop = project({ ...SHOP, 'coverage.json': REPORT, 'notes.xml': 'mine' });
  for (const args of [['coverage.json'], ['.'], ['shop/cart.py', '--force'], ['new.py'], ['notes.xml/a']]) {
    const { status, stdout } = shop.whotests('export', 'coverage-json', ...args, '--json');
    expect([status, JSON.parse(stdout).error.code]).toEqual([2, 'export-refused']);
  }
  expect(shop.read('coverage.json')).toBe(REPORT);
  expect(exported(shop, 'cobertura', 'notes.xml', '--force')).toBe('notes.xml');
  for (const format of ['lcov', 'json', 'coverage-json', 'cobertura']) exported(shop, format, 'notes.xml');
  expect(exported(shop, 'lcov', 'out/')).toBe('out/lcov.info');
  expect(readdirSync(join(shop.root, 'out'))).toEqual(['lcov.info']);
  expect(shop.whotests('export', 'html').stderr).toContain('json, junit, lcov');
});

test('an export is not read back as a new run', () => {
  const shop = project({ ...SHOP, 'reports/coverage.json': REPORT });
  exported(shop, 'coverage-json', 'coverage.json');
  expect(JSON.parse(shop.whotests('coverage', '--json').stdout).origins).toEqual(['reports/coverage.json']);
});

test('the command may write outside the workspace; an agent may not', async () => {
  const [shop, outside] = [project({ ...SHOP, 'coverage.json': REPORT }), project()];
  symlinkSync(outside.root, join(shop.root, 'link'), 'junction');
  const client = await connect(shop);
  for (const path of [join(outside.root, 'a.info'), '../a.info', 'link/a.info']) {
    const { isError, text } = await client.call('export_results', { format: 'lcov', path });
    expect([isError, text]).toEqual([true, expect.stringContaining('outside the workspace')]);
  }
  expect(readdirSync(outside.root)).toEqual([]);
  const { text } = await client.call('export_results', { format: 'lcov' });
  expect(text).toBe('Wrote .whotests/exports/lcov.info: 1 file, 1 kB');
  exported(shop, 'lcov', join(outside.root, 'a.info'));
  expect(existsSync(join(outside.root, 'a.info'))).toBe(true);
});
