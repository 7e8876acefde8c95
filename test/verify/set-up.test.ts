import { describe, expect, test } from 'vitest';
import { LAYERS } from '../sandbox/scratch-project.ts';
import { webPython } from '../support/frameworks.ts';
import { startPostgres, WHY_NO_POSTGRES } from '../support/postgres.ts';
import { countingProject, fatesOf } from './set-up-support.ts';

const APP = `
  def checked(n):
      return n + 1

  def unchecked(n):
      return n * 2
`;

/** `body` sets up a slow session fixture named `shared`. `check` is the test's own part. */
function withFixture(body, check, { python = undefined, fence = true, header = '' } = {}) {
  const indented = (text) => text.trim().replace(/\n\s{0,10}/g, '\n    ');
  const p = countingProject({ 'app.py': APP }, python, { fence });
  p.write({
    'conftest.py': `import os, time, pytest, tally, app\n${header}\n\n@pytest.fixture(scope="session")\ndef shared(tmp_path_factory):\n    tally.count("set-up")\n    time.sleep(0.05)\n    ${indented(body)}\n`,
    'test_app.py': `import os, app\nfrom conftest import *\ndel shared\n\ndef test_app(shared):\n    app.unchecked(1)\n    ${indented(check)}\n`,
  });
  p.record();
  p.counted('set-up');
  return p;
}

/** Gives how often the fixture was set up. */
function verifyRightly(p) {
  const before = p.state().workspace;
  const answer = p.verify('--jobs', '2');
  expect([fatesOf(answer, 'checked'), fatesOf(answer, 'unchecked')]).toEqual([['caught'], ['survived']]);
  expect(p.state().workspace).toEqual(before);
  return p.counted('set-up');
}

const SQLITE = (path, end) => `
          path = ${path}
          with contextlib.closing(sqlite3.connect(path)) as db:
              db.execute("create table t (n)")
          yield path
          ${end}`;
const COMMITS = `
          db = sqlite3.connect(shared, isolation_level=None)
          db.execute("insert into t values (?)", [app.checked(1)])
          assert db.execute("select n from t").fetchall() == [(2,)]`;

describe.each(LAYERS)('$layers, a session is set up once', ({ fence }) => {
  test.each([
    ['an SQLite file that it removes', SQLITE('"test.db"', 'os.remove(path)'), COMMITS],
    ['an SQLite file in a temporary folder', SQLITE('tmp_path_factory.mktemp("db") / "db"', ''), COMMITS],
    [
      'a folder that tests write to',
      `os.makedirs("out/a")
          pathlib.Path("out/a/seed").write_text("1")
          yield
          shutil.rmtree("out")`,
      `seed = pathlib.Path("out/a/seed")
          seed.write_text(str(app.checked(int(seed.read_text()))))
          assert seed.read_text() == "2"`,
    ],
    [
      'a stopped clock, a seed and a log',
      `random.seed(1)
          logging.getLogger().addHandler(logging.FileHandler(tmp_path_factory.getbasetemp() / "log"))
          with mock.patch("time.monotonic", lambda: 0), mock.patch("marshal.dumps"):
              yield`,
      `logging.error("x")
          assert (time.monotonic(), random.random(), app.checked(1)) == (0, random.Random(1).random(), 2)`,
    ],
  ])('with %s', (_, body, check) => {
    const header = 'import contextlib, logging, pathlib, random, shutil, sqlite3\nfrom unittest import mock';
    expect(verifyRightly(withFixture(body, check, { fence, header }))).toBe(1);
  });
});

test.each([
  ['runs the changed code', 'yield app.checked(1)', 'assert shared == 2'],
  ['runs it in its teardown', 'yield\n          assert app.checked(1) == 2', 'pass'],
  [
    'runs it in another thread',
    'with ThreadPoolExecutor() as pool:\n              value = pool.submit(app.checked, 1).result()\n          yield value',
    'assert shared == 2',
  ],
  [
    'holds a thread',
    'with ThreadPoolExecutor(1) as pool:\n              pool.submit(int).result()\n              yield pool',
    'assert shared.submit(app.checked, 1).result(timeout=2) == 2',
  ],
  [
    'holds a connection',
    `db = sqlite3.connect(tmp_path_factory.mktemp("db") / "db", isolation_level=None)
          db.execute("create table t (n)")
          yield db`,
    `shared.execute("insert into t values (?)", [app.checked(1)])
          assert shared.execute("select n from t").fetchall() == [(2,)]`,
  ],
  ['belongs to one process', 'yield os.getpid()', 'assert (shared, app.checked(1)) == (os.getpid(), 2)'],
])('the answers are right when a session fixture %s', (_, body, check) => {
  verifyRightly(
    withFixture(body, check, { header: 'import sqlite3\nfrom concurrent.futures import ThreadPoolExecutor' }),
  );
});

test('a worker that starts during the recording does not empty its database', () => {
  const p = countingProject({
    'app.py': APP,
    'conftest.py': `
      import pathlib
      pathlib.Path("rows").write_text("")
    `,
    'test_app.py': `
      import app, os, pathlib, time

      def test_app():
          pathlib.Path("rows").write_text("1")
          time.sleep(0 if "WHOTESTS_MUTANT" in os.environ else 4)
          app.unchecked(1)
          assert (pathlib.Path("rows").read_text(), app.checked(1)) == ("1", 2)
    `,
  });
  expect(fatesOf(p.verify(), 'checked')).toEqual(['caught']);
});

test('a worker does not rely on a folder that the recording was about to remove', () => {
  const p = countingProject({
    'app.py': APP,
    'conftest.py': `
      import os, shutil, sqlite3, time
      time.sleep(2 * ("WHOTESTS_MUTANT" in os.environ))
      if not os.path.isdir("data"):
          os.mkdir("data")
      sqlite3.connect("data/test.db").close()

      def pytest_sessionfinish():
          shutil.rmtree("data")
    `,
    'test_app.py': `
      import app, os, time

      def test_app():
          time.sleep(0 if "WHOTESTS_MUTANT" in os.environ else 4)
          assert app.checked(1) == 2
    `,
  });
  expect(fatesOf(p.verify(), 'checked')).toEqual(['caught']);
});

describe('SQLAlchemy', () => {
  const CHECK = `
          with engine.begin() as connection:
              connection.execute(text("insert into t values (:n)"), {"n": app.checked(1)})
          with engine.begin() as connection:
              assert connection.execute(text("select n from t")).all() == [(2,)]`;
  const header = (url) => `from sqlalchemy import create_engine, text
engine = create_engine(${JSON.stringify(url)})

def migrate():
    tally.count("migrations")
    with engine.begin() as connection:
        connection.execute(text("drop table if exists t"))
        connection.execute(text("create table t (n int)"))
`;

  test('a file that the import migrates is migrated once', () => {
    const p = withFixture('yield', CHECK, {
      python: webPython(),
      header: `${header('sqlite:///test.db')}\nmigrate()`,
    });
    p.counted('migrations');
    const answer = p.verify('--jobs', '2');
    expect([fatesOf(answer, 'checked'), fatesOf(answer, 'unchecked')]).toEqual([['caught'], ['survived']]);
    expect(p.counted('migrations')).toBe(1);
  });

  test.skipIf(WHY_NO_POSTGRES)('tests that commit to PostgreSQL get a copy for each mutant', async () => {
    const server = await startPostgres();
    try {
      server.sql('postgres', 'create database test');
      const url = `postgresql+psycopg://postgres@127.0.0.1:${server.port}/test`;
      const p = withFixture('migrate()\n          yield', CHECK, {
        python: webPython(),
        header: header(url),
      });
      const state = () => [server.dump('test'), server.sql('postgres', 'select datname from pg_database')];
      const before = state();
      expect(verifyRightly(p)).toBe(1);
      expect(state()).toEqual(before);
    } finally {
      server.stop();
    }
  });
});
