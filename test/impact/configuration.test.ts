import { execFileSync } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { dependencyMeaning, pytestMeaning } from '../../src/python/config-meaning.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { project } from '../support/project.ts';
import { PYTHON, venvProgram } from '../support/python.ts';
import { recorded } from './recorded.ts';

const PYPROJECT = `
  [project]
  name = "shop"
  version = "1.0"
  [tool.ruff]
  line-length = 100
  [tool.greeter]
  word = "hello"
  [tool.pytest.ini_options]
  xfail_strict = false
`;
const PLAIN = 'import pytest\n@pytest.mark.xfail\ndef test_plain(): pass\n';

test("only pytest's options select everything, since the recording and since a commit", async () => {
  const p = await recorded({
    '.gitignore': '__pycache__\n',
    'pyproject.toml': PYPROJECT,
    'setup.cfg': '[flake8]\nmax-line-length = 100\n',
    'tox.ini': '[tox]\nenvlist = py39\n[pytest]\naddopts = -q\n',
    'uv.lock': 'version = 1\n',
    'test_m.py': PLAIN,
  });
  p.git('init');
  p.git('add', '.');
  p.git('commit', '-m', 'first');
  p.replace('pyproject.toml', '"1.0"', '"1.1"');
  p.replace('pyproject.toml', '100', '90');
  p.replace('pyproject.toml', 'xfail_strict = false', '# Why.\nxfail_strict=false');
  p.replace('tox.ini', 'py39', 'py314');
  p.replace('uv.lock', '1', '2');
  p.remove('setup.cfg');
  expect([await p.selected(), await p.selected({ since: 'HEAD' })]).toEqual(['', '']);

  p.replace('pyproject.toml', 'false', 'true');
  expect(await p.breaking()).toBe('all');
  await p.run();
  expect(await p.selected()).toBe('');
  expect((await findAffected(p.workspace, { since: 'HEAD' })).reason).toBe(
    "pytest's options in pyproject.toml changed",
  );
});

test('a test that reads the file depends on all of it, and a plugin on all but packaging and linters', async () => {
  const p = await recorded({
    'pyproject.toml': `${PYPROJECT}  pythonpath = ["site-packages"]\n`,
    'site-packages/greeter.py': 'WORD = "hello" in open("pyproject.toml").read()\n',
    'test_m.py': `
      import greeter
      def test_word(): assert greeter.WORD
      def test_version(): assert '"1.0"' in open("pyproject.toml").read()
    `,
  });
  expect(await p.breaks('pyproject.toml', '"1.0"', '"1.1"')).toBe('test_version');
  expect(await p.breaks('pyproject.toml', 'hello', 'bye')).toBe('all');
});

const VERSION_TESTS = `
  from importlib.metadata import version
  def test_plain(): pass
  def test_version(): assert version("shop") == "1.0"
`;

test('metadata in the workspace selects the tests that read it', async () => {
  const p = await recorded({
    'shop.egg-info/PKG-INFO': 'Name: shop\nVersion: 1.0\n',
    'shop.egg-info/SOURCES.txt': 'a.py\n',
    'test_m.py': VERSION_TESTS,
  });
  expect(await p.selects('shop.egg-info/SOURCES.txt', 'a', 'b')).toBe('');
  expect(await p.breaks('shop.egg-info/PKG-INFO', '1.0', '1.1')).toBe('test_version');
  p.write({ 'shop.egg-info/entry_points.txt': '[pytest11]\nshop = absent\n' });
  expect(await p.selected()).toBe('all');
});

test('a new version of an editable install selects the tests that read it', async () => {
  const outside = project();
  const python = venvProgram('python', outside.root);
  execFileSync(PYTHON, ['-m', 'venv', '--without-pip', outside.root]);
  const siteOf = (program) =>
    execFileSync(program, ['-c', 'import site; print(site.getsitepackages()[0])'], {
      encoding: 'utf8',
    }).trim();
  const site = siteOf(python);
  writeFileSync(join(site, 'borrowed.pth'), siteOf(PYTHON));
  const install = (name, text) => outside.write({ [relative(outside.root, join(site, name))]: text });
  install('shop-1.0.dist-info/METADATA', 'Name: shop\nVersion: 1.0\n');
  install('__editable__.shop-1.0.pth', '');
  const p = await recorded({ 'test_m.py': VERSION_TESTS }, { python });
  const origin = { url: pathToFileURL(p.root).href, dir_info: { editable: true } };
  install('shop-1.0.dist-info/direct_url.json', JSON.stringify(origin));
  await p.run();

  for (const name of ['shop-1.0.dist-info', '__editable__.shop-1.0.pth'])
    renameSync(join(site, name), join(site, name.replace('1.0', '1.1.dev2+g1a2b3c')));
  expect((await findAffected(p.workspace)).tests).toMatchObject([
    { id: 'test_m.py::test_version', reason: 'reads the installed version of shop' },
  ]);
  install('shop-1.1.dev2+g1a2b3c.dist-info/entry_points.txt', '[pytest11]\nshop = absent\n');
  expect(await p.selected()).toBe('all');
});

test.each([
  [
    'setup.cfg',
    '[tool:pytest]\na = 1\nb = 2\n',
    '[metadata]\nversion = 2\n[tool:pytest]\n; why\nb=2\na=1\n',
    true,
  ],
  ['setup.cfg', '[tool:pytest]\na = 1\n', '[tool:pytest]\na = 1\n  2\n', false],
  ['setup.cfg', '[tool:pytest]\n[x]\n', '[tool:pytest]\n[x]\n[x]\n', false],
  [
    'tox.ini',
    '[pytest]\naddopts = --cov\n',
    '[pytest]\naddopts = --cov\n[coverage:run]\nplugins = x\n',
    false,
  ],
  ['tox.ini', '[pytest]\naddopts = -q\n', '[pytest]\naddopts = -q\n[coverage:run]\nplugins = x\n', true],
  [
    'pyproject.toml',
    '[tool.pytest]\naddopts = ["--mypy"]\n',
    '[tool.pytest]\naddopts = ["--mypy"]\n[tool.mypy]\n',
    false,
  ],
  ['pyproject.toml', '[tool.pytest]\n', '[tool.pytest]\n[project\n', false],
])("pytest's options in %s: %j and %j are the same: %s", (name, before, after, isSame) => {
  expect(pytestMeaning(name, before) === pytestMeaning(name, after)).toBe(isSame);
});

const locked = (source, version) =>
  `[[package]]\nname = "a"\nversion = "${version}"\nsource = { ${source} }\n`;

test.each([
  ['requirements.txt', 'a==1\nb==2\n', '# Why.\nb==2  # via a\r\n\na==1\n', true],
  ['requirements.txt', 'a==1\n', 'a==2\n', false],
  ['uv.lock', locked('editable = "."', 1), locked('editable = "."', 2), true],
  ['uv.lock', locked('registry = "r"', 1), locked('registry = "r"', 2), false],
  ['pyproject.toml', '[project]\nversion = "1"\n', '[project]\nversion = "2"\n[tool.ruff]\n', true],
  ['pyproject.toml', '[project]\ndependencies = []\n', '[project]\ndependencies = ["a"]\n', false],
])('the packages in %s: %j and %j are the same: %s', (name, before, after, isSame) => {
  expect(dependencyMeaning(name, before) === dependencyMeaning(name, after)).toBe(isSame);
});
