import { expect, test, vi } from 'vitest';
import { measures, readCoverageConfig, reports } from '../../src/coverage/config.ts';
import { project } from '../support/project.ts';
import { python } from './support.ts';

const configOf = (files, folder?) => readCoverageConfig(project(files).root, folder);

const ini = (prefix) => `
  # a comment
  [${prefix}run]
  Branch: yes
  source = src, shop.cart
  omit =
      */vendor/*
      ; a comment

      setup.py
  data_file = \${WHOTESTS_UNSET-build}/data
  [${prefix}report]
  precision = 2
  exclude_also =
      if a, b:$
  [${prefix}paths]
  source =
      src
      */site-packages
`;
const toml = (prefix) => `
  [${prefix}run]
  branch = true
  source = ["src", "shop.cart"]
  omit = ["*/vendor/*", "setup.py"]
  data_file = "\${WHOTESTS_UNSET-build}/data"
  [${prefix}report]
  precision = 2
  exclude_also = ["if a, b:$"]
  [${prefix}paths]
  source = ["src", "*/site-packages"]
`;

test.each([
  ['.coveragerc', ini('')],
  ['setup.cfg', ini('coverage:')],
  ['tox.ini', `\n  [run]\n  branch = maybe\n  stray line${ini('coverage:')}`],
  ['.coveragerc.toml', toml('')],
  ['pyproject.toml', toml('tool.coverage.')],
])('%s is read, also as Windows saves it', (name, text) => {
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  for (const content of [text, Buffer.from(windows), Buffer.from(windows, 'utf16le')]) {
    expect(configOf({ [name]: content, 'src/a.py': '' })).toMatchObject({
      file: name,
      branch: true,
      source: ['src'],
      sourcePackages: ['shop.cart'],
      omit: ['*/vendor/*', 'setup.py'],
      dataFile: 'build/data',
      precision: 2,
      exclusions: { lines: undefined, also: ['if a, b:$'] },
      paths: [['src', '*/site-packages']],
    });
  }
});

test('the first file with settings is the only one used', () => {
  const files = { 'setup.cfg': '[flake8', 'pyproject.toml': '[tool.coverage.run]\nbranch = true' };
  expect(configOf(files).branch).toBe(true);
  expect(configOf({ ...files, '.coveragerc': '' }).branch).toBeUndefined();
});

test('the environment names the files, but none outside the workspace', () => {
  vi.stubEnv('COVERAGE_RCFILE', 'ci/coverage.ini');
  vi.stubEnv('COVERAGE_FILE', '../data');
  const config = configOf({ 'ci/coverage.ini': '[run]\nbranch = on' });
  vi.unstubAllEnvs();
  expect(config).toMatchObject({ branch: true, dataFile: undefined });
});

test.each([
  ['.coveragerc', 'omit = a', 'line 1 is before any [section]'],
  ['.coveragerc', '[run]\nomit\n', 'line 2'],
  ['.coveragerc', '[run]\nbranch = maybe', 'branch must be true or false'],
  ['.coveragerc', '[report]\nprecision = two', 'precision'],
  ['pyproject.toml', '[tool.coverage.run]\nomit = [', 'line 2'],
])('a broken %s is named with its fault: %j', (name, text, cause) => {
  expect(() => configOf({ [name]: text })).toThrow(
    expect.objectContaining({ code: 'bad-coverage-config', message: expect.stringContaining(cause) }),
  );
});

const PATHS = 'setup.py a/setup.py a/b/c.py a/x_1.py a/b/x_2.py b/c.py c+d/(e).py a/b.py/d.py'.split(' ');

test('patterns match as in coverage.py', () => {
  const patterns =
    'setup.py a/* */b/* a/*.py **/c.py a/**/x_?.py x_[12].py ./b/c.py c+d/(e).py a/*/c.py * a'.split(' ');
  const made = project();
  const script = `
import json, os, sys
from coverage.files import GlobMatcher, prep_patterns
patterns, paths = json.loads(sys.argv[1])
print(json.dumps([[p for p in paths if GlobMatcher(prep_patterns([g])).match(os.path.abspath(p))] for g in patterns]))`;
  const expected = JSON.parse(python(made, '-c', script, JSON.stringify([patterns, PATHS])));
  const config = readCoverageConfig(made.root);
  expect(patterns.map((one) => PATHS.filter((path) => !measures({ ...config, omit: [one] }, path)))).toEqual(
    expected,
  );
  expect(
    patterns.map((one) => PATHS.filter((path) => reports({ ...config, reportInclude: [one] }, path))),
  ).toEqual(expected);
});

test('source takes folders and packages, and overrides include', () => {
  const paths = 'src/shop/a.py src/shopping/a.py tests/shop/a.py other/shop/a.py tools/a.py src/one.py'.split(
    ' ',
  );
  const config = configOf({
    ...Object.fromEntries([...paths, 'other/__init__.py'].map((path) => [path, ''])),
    '.coveragerc': '[run]\nsource = shop, tools, one\ninclude = tests/*',
  });
  expect(paths.filter((path) => measures(config, path))).toEqual([
    'src/shop/a.py',
    'tools/a.py',
    'src/one.py',
  ]);
});

test("a project folder's settings are relative to it", () => {
  const config = configOf({ 'a/.coveragerc': '[run]\nsource = .\nomit = gen/*\ndata_file = out/data' }, 'a');
  expect(config.dataFile).toBe('a/out/data');
  expect(['a/x.py', 'a/gen/x.py', 'b/x.py'].filter((path) => measures(config, path))).toEqual(['a/x.py']);
});
