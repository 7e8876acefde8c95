import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findAffected } from '../../../src/queries/affected.ts';
import { coverageOf } from '../../../src/queries/coverage.ts';
import { codeCoveredBy } from '../../../src/queries/covered-by.ts';
import { testsCovering } from '../../../src/queries/covering.ts';
import { open } from '../../support/covered.ts';
import { webPython } from '../../support/frameworks.ts';
import { connect } from '../../support/mcp.ts';
import { project } from '../../support/project.ts';
import { djangoSite, flaskSite, namesOf, record } from './projects.ts';

/** Questions about a project, answered in this process. */
function questions(made) {
  const workspace = open(made, { settings: { python: made.env.WHOTESTS_PYTHON } });
  const affected = async (request) => namesOf((await findAffected(workspace, request)).tests);
  return {
    workspace,
    affected,
    covering: async (element) => namesOf((await testsCovering(workspace, element)).tests),
    /** The tests that an edit selects. It is undone again. */
    async selects(path, before, after) {
      const text = made.read(path);
      made.replace(path, before, after);
      const names = await affected();
      made.write({ [path]: Buffer.from(text) });
      return names;
    },
  };
}

test("Django's templates have tests by line, coverage of their own, and selection", async () => {
  const site = record(djangoSite());
  const { workspace, covering, selects } = questions(site);
  const [order, everyOrder] = ['shop/templates/order.html', ['admin', 'guest', 'items']];
  expect(await covering(`${order}:6`)).toEqual(['admin']);
  expect(await covering(`${order}:8`)).toEqual(['admin']);
  expect(await covering('order.html:11')).toEqual(['guest', 'items']);
  expect(await covering(`${order}:20`)).toEqual(everyOrder);
  expect(await covering('shop/templates/item.html')).toEqual(['items']);
  expect(await covering('base.html:5')).toEqual(everyOrder);
  expect(await testsCovering(workspace, 'base.html:3')).toMatchObject({ verdict: 'untested', statements: 1 });
  expect(await testsCovering(workspace, order)).toMatchObject({ statements: 10, covered: 10 });
  await expect(testsCovering(workspace, 'shop/templates/ordre.html')).rejects.toMatchObject({
    fix: expect.stringContaining(order),
  });

  const { templates } = await codeCoveredBy(workspace, 'test_items');
  expect(templates.map(({ path }) => path.split('/').at(-1))).toEqual([
    'order.html',
    'base.html',
    'item.html',
  ]);
  const coverage = await coverageOf(workspace);
  expect(coverage.files.every(({ path }) => path.endsWith('.py'))).toBe(true);
  expect(
    coverage.templates.gaps.map(({ id, missed, untested }) => [id.split('/').at(-1), missed, untested]),
  ).toEqual([
    ['unused.html', 3, true],
    ['base.html', 1, false],
    ['item.html', 1, false],
  ]);
  expect(await coverageOf(workspace, 'shop/templates')).toMatchObject({
    statements: coverage.templates.statements,
  });
  expect(site.whotests('coverage').stdout).toContain('Templates 79%: 19/24 lines');

  expect(await selects(order, 'Delete', 'Remove {{ user.name }}')).toEqual(['admin']);
  expect(await selects('shop/templates/item.html', 'Many', 'Lots')).toEqual([]);
  expect(await selects('shop/templates/item.html', 'item > 5', 'item and not admin')).toEqual(['items']);
  expect(await selects('shop/templates/base.html', '</html>', '</body>')).toEqual(everyOrder);
  // These break the template for every test, wherever they are.
  expect(await selects(order, 'Delete', '{{ a|no_such_filter }}')).toEqual(everyOrder);
  expect(await selects(order, 'Delete', '{% if a %}')).toEqual(everyOrder);
  expect(await selects(order, 'Careful', '{{ a.b }}')).toEqual(everyOrder);
  // The second test of each pair finds the first one's output in Django's cache.
  expect(await selects('shop/templates/links.html', 'Home', 'Start')).toEqual(['menu', 'menu_again']);
  expect(await selects('shop/templates/news.html', 'News', 'Olds')).toEqual(['news', 'news_again']);
});

test("Jinja's lines follow edits through partial runs, git refs and merges", async () => {
  const site = flaskSite();
  site.write({ '.gitignore': '__pycache__\n.whotests\n' });
  site.git('init', '-q');
  site.git('add', '.');
  site.git('commit', '-qm', 'first');
  record(site);
  const { workspace, covering, selects, affected } = questions(site);
  const order = 'site_/templates/order.html';
  expect(await covering(`${order}:5`)).toEqual(['admin']);
  expect(await covering(`${order}:6`)).toEqual(['guest', 'items']);
  expect(await covering(`${order}:10`)).toEqual(['items']);
  expect(await covering('macros.html:2')).toEqual(['items']);
  expect(await coverageOf(workspace, 'macros.html')).toMatchObject({ gaps: [{ missing: [[5, 5]] }] });
  expect(await selects('site_/templates/macros.html', '<li>', '<dd>')).toEqual(['items']);
  expect(await selects(order, 'elif items', 'elif not items')).toEqual(['admin', 'guest', 'items']);

  site.replace(order, '<button>Delete</button>', '<hr>\n    <button>Delete</button>');
  expect(await testsCovering(workspace, `${order}:5`)).toMatchObject({ verdict: 'unknown', edited: [order] });
  expect(await covering(`${order}:14`)).toEqual(['guest']);
  expect(record(site, '--affected').whotests('covering', `${order}:5`).stdout).toMatch(
    /1 test runs.*\n.*test_admin\n$/,
  );
  expect(await affected()).toEqual([]);
  expect(await affected({ since: 'HEAD' })).toEqual(['admin']);
  expect(await affected({ files: [order] })).toEqual(['admin', 'guest', 'items']);
  expect(await selects(order, 'Guest', 'Visitor')).toEqual(['guest']);

  const shards = ['1/2', '2/2'].map((shard) => {
    const copy = project({}, webPython());
    cpSync(site.root, copy.root, { recursive: true, filter: (path) => !path.includes('.whotests') });
    return record(copy, '--shard', shard).root;
  });
  site.remove('.whotests');
  expect(site.whotests('merge', ...shards).status).toBe(0);
  const client = await connect(site);
  const read = async (uri) =>
    JSON.parse((await client.readResource({ uri: `attribution://${uri}` })).contents[0].text);
  expect(namesOf((await read(`of-test-elements-covering/${order}:4`)).tests)).toEqual([
    'admin',
    'guest',
    'items',
  ]);
  expect(namesOf((await read('of-test-elements-covering/GET%20/orders/1')).tests)).toEqual([
    'admin',
    'guest',
    'missing',
  ]);
  expect(await read('of-source-elements-covered-by/test_admin')).toMatchObject({
    templates: expect.arrayContaining([{ path: order, lines: 5, ranges: [[1, 6]] }]),
    routes: [{ id: 'GET /orders/<int:id>', statuses: [200] }],
  });
});

test("what Jinja keeps, or is configured to read otherwise, hides no test's dependence", async () => {
  const site = project({
    'templates/page.html': '{% import "words.html" as words %}{{ words.greeting }}\n',
    'templates/words.html': '{% import "names.html" as names %}{% set greeting = "Hello " ~ names.name %}\n',
    'templates/names.html': '{% set name = "Ann" %}\n',
    'templates/crlf.html': Buffer.from('\ufeffé\r\n{% if a %}\r\nyes\r\n{% endif %}\r\n'),
    'templates/footer.html': 'Bye\n',
    'pages.py': `
      from functools import cache


      @cache
      def footer(env):
          return env.get_template("footer.html").render()
    `,
    'templates/other.html': '<% if a %>\nyes\n<% endif %>\n',
    'test_pages.py': `
      import asyncio
      from pathlib import Path

      from jinja2 import FileSystemBytecodeCache, FileSystemLoader
      from jinja2.sandbox import SandboxedEnvironment as Environment

      from pages import footer

      loader = FileSystemLoader("templates")
      env = Environment(loader=loader, bytecode_cache=FileSystemBytecodeCache("compiled"))
      other = Environment(loader=loader, block_start_string="<%", block_end_string="%>", enable_async=True)


      def test_first():
          assert env.get_template("page.html").render() + footer(env) == "Hello AnnBye"


      def test_second():
          assert env.get_template("page.html").render() + footer(env) == "Hello AnnBye"


      def test_yes():
          assert "yes" in env.get_template("crlf.html").render(a=1)
          assert "yes" in asyncio.run(other.get_template("other.html").render_async(a=1))


      def test_no():
          assert "yes" not in env.get_template("crlf.html").render()
          assert "yes" not in asyncio.run(other.get_template("other.html").render_async())


      def test_source():
          assert "yes" in Path("templates/crlf.html").read_text("utf-8")
    `,
    'compiled/.keep': '',
    // Jinja comes with the tests' other packages, as does pytest-xdist.
  });
  // The second run finds the bytecode, and splits the tests between two processes.
  record(record(site), '--workers', '2');
  const { covering, selects } = questions(site);
  expect(await covering('crlf.html:3')).toEqual(['yes']);
  expect(await covering('other.html:2')).toEqual(['yes']);
  expect(await selects('templates/crlf.html', 'yes', 'no')).toEqual(['source', 'yes']);
  expect(await selects('templates/other.html', 'yes', '<% broken %>')).toEqual(['no', 'yes']);
  record(site);
  expect(await selects('templates/footer.html', 'Bye', 'Ciao')).toEqual(['first', 'second']);
  expect(await selects('templates/names.html', 'Ann', 'Bo')).toEqual(['first', 'second']);
  expect(readdirSync(join(site.root, 'compiled'))).toHaveLength(6);
  expect(site.python('-m', 'pytest', '-q').stdout).toContain('5 passed');
});

test('an unknown version turns its adapter off with one line, and selection stays wide', async () => {
  const site = project({
    'pytest.ini': '[pytest]\npythonpath = .\n',
    'jinja2-99.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: jinja2\nVersion: 99.0\n',
    'templates/page.html': '{% if a %}\nyes\n{% endif %}\n',
    'test_page.py': `
      import jinja2

      env = jinja2.Environment(loader=jinja2.FileSystemLoader("templates"))


      def test_no():
          assert "yes" not in env.get_template("page.html").render()


      def test_yes():
          assert "yes" in env.get_template("page.html").render(a=1)
    `,
  });
  const { status, stdout } = site.whotests('run');
  expect(status).toBe(0);
  expect(stdout.split('\n').filter((line) => /jinja/i.test(line))).toEqual([
    'adapter-off: The jinja2 adapter is off: it does not know version 99.0.',
  ]);
  const { workspace, selects } = questions(site);
  expect(await testsCovering(workspace, 'templates/page.html:2')).toMatchObject({ verdict: 'unknown' });
  expect(await selects('templates/page.html', 'yes', 'no')).toEqual(['no', 'yes']);
  expect(site.whotests('verify').status).toBe(0);
});
