import { expect, test } from 'vitest';
import { djangoPython } from '../support/frameworks.ts';
import { project } from '../support/project.ts';
import { pythonWith } from '../support/python.ts';

const FILES = {
  'manage.py': `
    import os
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_.settings")
    from django.core.management import execute_from_command_line`,
  'site_/__init__.py': '',
  'site_/settings.py': `
    SECRET_KEY = "x"
    INSTALLED_APPS = ["shop"]
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "dev.sqlite3"}}`,
  'shop/__init__.py': '',
  'shop/models.py': `
    from django.db import models

    class Order(models.Model):
        total = models.IntegerField()

    def double(n):
        return 2 * n`,
};
const TESTS = `
  from django.test import TestCase
  from shop.models import Order

  class OrderTests(TestCase):
      def test_none(self):
          self.assertFalse(Order.objects.exists())`;
const SETTINGS = '`DJANGO_SETTINGS_MODULE = site_.settings`';

const said = (site, ...args) => {
  const { stdout, stderr } = site.whotests(...args);
  return stdout + stderr;
};

/** Does as a reply says: writes its section and lines into the file. */
function follow(site, reply, file, before = '') {
  const lines = [...reply.slice(reply.indexOf(`${file} under`)).matchAll(/`(.+?)`/g)].map(([, line]) => line);
  site.write({ [file]: `${before}${lines.join('\n')}\n` });
}

test('settings that only manage.py names get the same fix from every command', () => {
  const site = project({ ...FILES, 'shop/test_a.py': TESTS, 'shop/test_b.py': TESTS }, djangoPython());
  const commands = [['run'], ['list'], ['doctor'], ['failure'], ['verify', 'shop'], ['fix']];
  for (const args of [...commands, ['generate', 'shop/models.py']]) {
    const reply = said(site, ...args);
    expect(reply.split(`In a new pytest.ini under \`[pytest]\` put ${SETTINGS}.`), reply).toHaveLength(2);
    expect(reply).not.toMatch(/models\.py:\d|Correct shop/);
  }
  follow(site, said(site, 'run'), 'pytest.ini');
  expect(said(site, 'run')).toMatch(/^2 passed/);
});

test('one edit mends tests.py and the settings, in the configuration that the project has', () => {
  const files = Object.entries({ ...FILES, 'shop/tests.py': TESTS, 'blog/tests.py': '# Create your tests' });
  const inFolder = Object.fromEntries(files.map(([path, text]) => [`backend/${path}`, text]));
  const before = '[project]\nname = "site"\n';
  const site = project({ ...inFolder, 'pyproject.toml': before }, djangoPython());
  const reply = said(site, 'run');
  expect(reply).toContain('pytest does not collect backend/shop/tests.py, which `manage.py test` runs.');
  follow(site, reply, 'pyproject.toml', before);
  expect(said(site, 'run')).toMatch(/^1 passed/);
});

test('tests that are skipped or left out are told of, and so are wrong or broken settings', () => {
  const site = project(
    { ...FILES, 'test_db.py': 'def test_db(db): pass\ndef test_plain(): pass' },
    djangoPython(),
  );
  expect(said(site, 'run')).toMatch(/^Not a pass: 1 passed, 1 skipped[^]*were skipped[^]*site_\.settings/);

  site.write({ 'pytest.ini': '[pytest]\nDJANGO_SETTINGS_MODULE = site_.settings', 'shop/tests.py': TESTS });
  expect(said(site, 'run')).toMatch(/^2 passed[^]*`python_files = test_\*\.py \*_test\.py tests\.py`/);

  site.replace('site_/settings.py', '"x"', '{}["KEY"]');
  expect(said(site, 'run')).toMatch(/KeyError: 'KEY'[^]*Correct site_\/settings\.py:1/);

  site.replace('pytest.ini', 'site_.', 'old.');
  expect(said(site, 'run')).toContain(`old.settings, which cannot be imported.`);
});

test('without pytest-django the fix installs it, and no test case touches the database of the settings', () => {
  const site = project({ ...FILES, 'shop/tests.py': TESTS }, pythonWith('django==5.2.20'));
  expect(said(site, 'run')).toContain(
    `Run \`pip install pytest-django\`, and in a new pytest.ini under \`[pytest]\` put ${SETTINGS} and \`python_files`,
  );
  site.write({ 'test_db.py': 'def test_db(db): pass\ndef test_client(client): pass' });
  expect(said(site, 'run', 'test_db.py')).toMatch(/2 tests, one cause: Django is not set up: pytest-django/);

  site.env.DJANGO_SETTINGS_MODULE = 'site_.settings';
  site.write({ 'conftest.py': 'import django\ndjango.setup()' });
  expect(said(site, 'run', 'shop/tests.py')).toMatch(
    /no test ran[^]*would change your database dev\.sqlite3/,
  );
  expect(() => site.read('dev.sqlite3')).toThrow('ENOENT');
});
