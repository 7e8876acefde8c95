import { expect, test, vi } from 'vitest';
import { measures, readCoverageConfig, reports } from '../../src/coverage/configuration/config.ts';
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
  const files = { 'setup.cfg': '[flake8', 'pyproject.toml': '[tool.coverage.report]\nprecision = 2' };
  expect(configOf(files).precision).toBe(2);
  expect(configOf({ ...files, '.coveragerc': '' }).precision).toBe(0);
});

test('the environment names the files, but none outside the workspace', () => {
  vi.stubEnv('COVERAGE_RCFILE', 'ci/coverage.ini');
  vi.stubEnv('COVERAGE_FILE', '../data');
  const config = configOf({ 'ci/coverage.ini': '[report]\nprecision = 3' });
  vi.unstubAllEnvs();
  expect(config).toMatchObject({ precision: 3, dataFile: undefined });
});

test.each([
  ['.coveragerc', 'omit = a', 'line 1 is before any [section]'],
  ['.coveragerc', '[run]\nomit\n', 'line 2'],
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

test.each([
  ['pytest.ini', '[pytest]\naddopts =\n  -q --cov "my app"\n  --cov=lib --cov-config ci/rc'],
  [
    'tox.ini',
    '[tox]\nx = 1\n[pytest]\naddopts = --cov=old --cov-reset --cov=my\\ app --cov=lib --cov-config=ci/rc',
  ],
  ['setup.cfg', "[tool:pytest]\naddopts = --cov='my app' --cov=lib --cov-report=xml --cov-config=ci/rc"],
  ['pyproject.toml', `[tool.pytest.ini_options]\naddopts = "--cov='my app' --cov lib --cov-config=ci/rc"`],
  ['pyproject.toml', '[tool.pytest]\naddopts = ["--cov", "my app", "--cov=lib", "--cov-config=ci/rc"]'],
  ['pytest.toml', '[pytest]\naddopts = ["--cov=my app", "--cov=lib", "--cov-config", "ci/rc"]'],
])("pytest-cov's options in %s come before the configuration", (name, text) => {
  const rc = '[run]\nsource = other\n[report]\nprecision = 1';
  const files = { [name]: text, 'my app/a.py': '', 'ci/rc': rc, '.coveragerc': '[report]\nprecision = 5' };
  expect(configOf(files)).toMatchObject({
    file: 'ci/rc',
    source: ['my app'],
    sourcePackages: ['lib'],
    precision: 1,
  });
});

test('a bare --cov leaves the source to the configuration', () => {
  const { root } = project({
    'pytest.ini': '[pytest]\naddopts = --cov=a',
    '.coveragerc': '[run]\nsource = b',
  });
  expect(readCoverageConfig(root).sourcePackages).toEqual(['a']);
  expect(readCoverageConfig(root, '', { pytestArgs: ['--cov', '-q'] }).sourcePackages).toEqual(['b']);
});
