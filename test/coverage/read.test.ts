import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readCoverageConfig } from '../../src/coverage/configuration/config.ts';
import { findCoverageFiles } from '../../src/coverage/find.ts';
import { project } from '../support/project.ts';
import { CART, pytestCov, python, read, SHOP, whoRan, writeJson } from './support.ts';

const bytesOf = (made, path) => readFileSync(join(made.root, path));
const found = ({ root }) => findCoverageFiles(root, [], readCoverageConfig(root)).map(({ path }) => path);

test.each([[[]], [['--cov-branch']]])('both formats give the same lines with %j', async (options) => {
  const shop = project(SHOP);
  pytestCov(shop, ...options);
  writeJson(shop);
  const branches = options.length > 0;
  for (const path of ['.coverage', 'coverage.json']) {
    const result = await read(shop, path);
    expect(whoRan(result, 'shop/cart.py')).toEqual(CART);
    expect(whoRan(result, 'shop/__init__.py')).toEqual({});
    expect(result).toMatchObject({ warnings: [], recording: { branches } });
  }
  const { reported } = (await read(shop, 'coverage.json')).recording.files.get('shop/cart.py');
  expect(reported).toEqual({
    executed: Uint32Array.of(1, 2, 3, 4, 6),
    missing: Uint32Array.of(7),
    branches: branches ? 2 : 0,
    coveredBranches: branches ? 2 : 0,
  });
  const { footprints } = (await read(shop, '.coverage')).recording.files.get('shop/cart.py');
  expect(footprints[0].arcs).toEqual(branches ? Int32Array.of(-1, 2, 2, 3, 3, -1) : undefined);
  expect(found(shop)).toEqual(['.coverage']);
});

// What pytest-cov and these releases of coverage.py wrote for SHOP, with branches.
test.each([
  ['format 1', '5.0.4.json'],
  ['format 2', '6.5.0.json'],
])('%s is read', async (_, name) => {
  const shop = project({ ...SHOP, [name]: readFileSync(join(import.meta.dirname, 'older', name)) });
  const result = await read(shop, name);
  expect(whoRan(result, 'shop/cart.py')).toEqual(CART);
  expect(result.recording.files.get('shop/cart.py').reported).toMatchObject({
    branches: 2,
    coveredBranches: 2,
  });
  expect(result.warnings).toEqual([]);
});

test('a report reads the same however it was saved', async () => {
  const shop = project(SHOP);
  pytestCov(shop);
  writeJson(shop, '--pretty-print');
  const text = shop.read('coverage.json');
  const reversed = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const savings = {
    pretty: Buffer.from(text),
    bom: Buffer.from(`\ufeff${text}`),
    powershell: Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n`, 'utf16le'),
    bigEndian: Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    noMark: Buffer.from(text, 'utf16le'),
    reordered: Buffer.from(JSON.stringify(JSON.parse(text, reversed))),
  };
  shop.write(savings);
  for (const name of Object.keys(savings))
    expect(whoRan(await read(shop, name), 'shop/cart.py')).toEqual(CART);
});

test('the minimal report loads', async () => {
  const made = project({
    'my_project/main.py': 'x = 1\n'.repeat(15),
    'coverage.json':
      '{"files": {"my_project/main.py": {"contexts": {"15": ["tests.test_main.test_helper"]}}}}',
  });
  expect(whoRan(await read(made, 'coverage.json'), 'my_project/main.py')).toEqual({
    'tests/test_main.py::test_helper': [15],
  });
});

test('without contexts every line is outside, and a report that has them is still found', async () => {
  const shop = project(SHOP);
  pytestCov(shop);
  writeJson(shop);
  python(shop, '-m', 'coverage', 'run', '-m', 'pytest');
  python(shop, '-m', 'coverage', 'json', '-o', 'plain.json');
  writeJson(shop, '-o', 'shown.json');
  for (const path of ['.coverage', 'plain.json', 'shown.json']) {
    const result = await read(shop, path);
    expect(result.recording.tests).toEqual([]);
    expect(whoRan(result, 'shop/cart.py')).toEqual({ '': [1, 2, 3, 4, 6] });
  }
  expect(found(shop)).toEqual(['.coverage', 'coverage.json']);
});

test('parallel files are found and read', async () => {
  const shop = project({
    ...SHOP,
    '.coveragerc': '[run]\nparallel = true\ndynamic_context = test_function',
    '.coverage.xml': '<coverage/>',
  });
  for (const name of ['empty', 'sum']) python(shop, '-m', 'coverage', 'run', '-m', 'pytest', '-k', name);
  const parts = await Promise.all(found(shop).map((path) => read(shop, path)));
  expect(parts).toHaveLength(2);
  expect(Object.assign(...parts.map((part) => whoRan(part, 'shop/cart.py')))).toEqual(CART);
});

test('reading a database touches neither it nor its folder', async () => {
  const shop = project(SHOP);
  pytestCov(shop);
  chmodSync(join(shop.root, '.coverage'), 0o444);
  const state = () => [statSync(shop.root).mtimeMs, readdirSync(shop.root), bytesOf(shop, '.coverage')];
  const before = state();
  await read(shop, '.coverage');
  expect(state()).toEqual(before);
});

test('reading reports progress, and can be cancelled', async () => {
  const shop = project({ ...SHOP, 'a.json': '{"files": {"shop/cart.py": {"executed_lines": [1]}}}' });
  const controller = new AbortController();
  const onProgress = (progress) => controller.abort(progress);
  await expect(read(shop, 'a.json', { signal: controller.signal, onProgress })).rejects.toEqual({
    message: 'Reading a.json',
    done: 0,
    total: 52,
  });
});

describe('a file that credits only the first test', () => {
  const warnings = async (shop) => (await read(shop, '.coverage')).warnings.join();

  // The core needs Python 3.12, so this does to a real file what the core does.
  const keepFirstOnly = `
import coverage
old = coverage.CoverageData(); old.read()
files = {path: old.contexts_by_lineno(path) for path in old.measured_files()}
old.erase(); new = coverage.CoverageData()
for path, lines in files.items():
    for line, contexts in lines.items():
        new.set_context(min(contexts)); new.add_lines({path: [line]})
new.write()`;

  test('is warned about', async () => {
    const shop = project(SHOP);
    pytestCov(shop);
    python(shop, '-c', keepFirstOnly);
    expect(await warnings(shop)).toMatch(/sys\.monitoring.*COVERAGE_CORE=ctrace/);
  });

  test('is not a few tests of a function each', async () => {
    const shop = project(SHOP);
    shop.replace('tests/test_cart.py', 'assert total([]) == 0', 'pass');
    pytestCov(shop);
    expect(await warnings(shop)).toBe('');
  });
});

test('each kind of bad file has its own error', async () => {
  const shop = project(SHOP);
  pytestCov(shop);
  writeJson(shop);
  python(shop, '-m', 'coverage', 'xml');
  python(shop, '-m', 'coverage', 'lcov');
  python(shop, '-c', 'import sqlite3; sqlite3.connect("other.db").execute("create table t (x)")');
  python(shop, '-c', 'import coverage; coverage.CoverageData("nothing.db").add_lines({})');
  const [database, json] = [bytesOf(shop, '.coverage'), bytesOf(shop, 'coverage.json')];
  shop.write({
    empty: '',
    'half.json': json.subarray(0, json.length >> 1),
    'half.db': database.subarray(0, 20_000),
    'start.db': database.subarray(0, 9),
    'header.db': database.subarray(0, 17),
    'zeros.db': Buffer.from(database).fill(0xff, 4096),
    'twice.json': Buffer.concat([json, json]),
    'istanbul.json': '{"/app/a.js": {"path": "/app/a.js", "s": {"0": 1}}}',
    'gcovr.json': '{"files": [{"file": "a.c"}]}',
    'lines.json': '{"files": {"shop/cart.py": {"executed_lines": ["1"]}}}',
    'old.coverage': '!coverage.py: This is a private format, do not read it directly!{}',
    'theirs.json': '{"files": {"/srv/billing/invoice.py": {"executed_lines": [1]}}}',
  });
  const expected = {
    absent: ['coverage-missing', 'no coverage file at absent'],
    empty: ['coverage-empty', 'is empty'],
    'nothing.db': ['coverage-empty', 'holds no data'],
    'half.json': ['coverage-cut-off', `after ${json.length >> 1} bytes`],
    'half.db': ['coverage-cut-off', 'after 20000 bytes'],
    'start.db': ['coverage-cut-off', 'after 9 bytes'],
    'header.db': ['coverage-cut-off', 'after 17 bytes'],
    'zeros.db': ['coverage-damaged', 'malformed'],
    'twice.json': ['coverage-damaged', `near byte ${json.length}`],
    'lines.json': ['coverage-damaged', 'not a list of line numbers'],
    'other.db': ['coverage-foreign', 'SQLite database'],
    'istanbul.json': ['coverage-foreign', 'no "files" object'],
    'gcovr.json': ['coverage-foreign', 'no "files" object'],
    'coverage.xml': ['coverage-foreign', 'XML'],
    'coverage.lcov': ['coverage-foreign', 'lcov'],
    'old.coverage': ['coverage-foreign', 'coverage.py 4'],
    'theirs.json': ['coverage-other-project', '/srv/billing/invoice.py'],
  };
  for (const [path, [code, cause]] of Object.entries(expected)) {
    await expect(read(shop, path), path).rejects.toMatchObject({
      code,
      message: expect.stringContaining(cause),
    });
  }
});
