import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { startPostgres, WHY_NO_POSTGRES } from '../support/postgres.ts';
import {
  LAYERS,
  mutantsOf,
  pythonWithLibraries,
  reasonsOf,
  scratchProject,
  statusesOf,
} from './scratch-project.ts';

const WAYS = ['psycopg', 'psycopg2'].flatMap((driver) => ['byTcp', 'bySocket'].map((way) => [driver, way]));
const NAMES = WAYS.map((way) => way.join('_'));

describe.skipIf(WHY_NO_POSTGRES)('PostgreSQL', () => {
  let server;
  beforeAll(async () => {
    server = await startPostgres();
    for (const name of ['dev', 'test']) server.sql('postgres', `create database ${name}`);
    return () => server.stop();
  });
  beforeEach(() => {
    const table = 'drop table if exists orders; create table orders (total int)';
    server.sql('test', table);
    server.sql('dev', `${table}; insert into orders values (1), (50), (90)`);
  });
  const developmentRows = () => server.sql('dev', 'select array_agg(total order by total) from orders');

  /** db.py has a function for each driver and way to connect, which runs one statement. */
  function databaseProject(files, fence) {
    const functions = WAYS.map(
      ([driver, way]) =>
        `\ndef ${driver}_${way}(name, sql):\n    import ${driver}\n    return run(${driver}.connect("${server[way]}", dbname=name), sql)\n`,
    );
    const db = `from contextlib import closing

def development():
    import psycopg2
    return psycopg2.connect("${server.bySocket} dbname=dev")

def run(connection, sql):
    connection.autocommit = True
    with closing(connection), connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else cursor.rowcount
${functions.join('')}`;
    return scratchProject(files, { fence, library: { 'db.py': db }, python: pythonWithLibraries() });
  }
  const forEachWay = (header, text) => `${header}\n${NAMES.map((name) => `\n${text(name)}\n`).join('')}`;

  describe.each(LAYERS)('$layers', ({ fence }) => {
    test('generate leaves the development database as it is', () => {
      const app = forEachWay(
        'import db, psycopg, psycopg2',
        (name) =>
          `def ${name}(limit: int):\n    return db.${name}("dev", f"delete from orders where total > {limit}")`,
      );
      const { blocked } = databaseProject({ 'app.py': app }, fence).json('generate', 'app.py', '--no-ai');
      expect(developmentRows()).toBe('{1,50,90}');
      expect(new Set(blocked.map(({ definition }) => definition))).toEqual(new Set(NAMES));
    });

    test('generate does not use a connection that the import would open', () => {
      const app = `
        import db
        connection = db.development()

        def purge():
            connection.cursor().execute("delete from orders; commit")
      `;
      const { stdout, stderr } = databaseProject({ 'app.py': app }, fence).whotests('generate', 'app.py');
      expect(developmentRows()).toBe('{1,50,90}');
      expect(stdout + stderr).toMatch(/would connect to .*sandbox-allow/s);
    });

    test('a mutant that switches to another database on the same server is blocked', () => {
      const files = {
        'app.py': forEachWay(
          'import db',
          (name) =>
            `def ${name}(testing):\n    return db.${name}("test" if testing else "dev", "delete from orders")`,
        ),
        'test_app.py': forEachWay(
          'import app, psycopg, psycopg2',
          (name) => `def test_${name}():\n    assert app.${name}(True) == 0`,
        ),
      };
      const answer = databaseProject(files, fence).verify();
      expect(developmentRows()).toBe('{1,50,90}');
      for (const name of NAMES) {
        expect(reasonsOf(answer, name)).toContainEqual(
          expect.stringMatching(/^it would use the database dev/),
        );
        expect(mutantsOf(answer, name)[0]).toMatchObject({ operator: 'body', status: 'assertion' });
      }
    });

    test('a row that one mutant leaves catches no other, for any number of jobs', () => {
      const p = databaseProject(
        {
          'app.py': `
            def stored(n):
                return n + 1

            def unchecked(n):
                return n * 2 + 3
          `,
          'test_app.py': `
            import app, psycopg2
            from db import psycopg2_byTcp as sql

            def test_order():
                left = sql("test", "delete from orders")
                sql("test", f"insert into orders values ({app.stored(1) or 0})")
                app.unchecked(1)
                sql("test", "delete from orders where total = 2")
                assert left == 0
          `,
        },
        fence,
      );
      const [one, three] = ['1', '3'].map((jobs) => p.verify('--force', '--jobs', jobs));
      expect(statusesOf(three)).toEqual(statusesOf(one));
      expect(new Set(mutantsOf(one).map(({ status }) => status))).toEqual(new Set(['survived']));
      expect(server.sql('test', 'select count(*) from orders')).toBe('0');
    });

    test('fix mends code that uses the test database, and no patch reaches another', () => {
      const p = databaseProject(
        {
          'app.py': `
            import db, psycopg

            def purge(testing):
                name = "test" if testing else "dev"
                return db.psycopg_bySocket(name, "delete from orders") + 1
          `,
          'test_app.py': 'from app import purge\n\ndef test_purge():\n    assert purge(True) == 0\n',
        },
        fence,
      );
      expect(p.json('fix').status).toBe('verified');
      // Only a patch that empties the development database would give 3 rows and 1.
      p.replace('test_app.py', '== 0', '== 4 and purge(True) == 1');
      const { status, notes } = p.json('fix');
      expect(developmentRows()).toBe('{1,50,90}');
      expect(status).toBe('unfixed');
      expect(notes.join()).toContain('A patch was blocked: it would use the database');
    });
  });

  test('sandbox-allow opens the server to invented calls by its socket, and not by its port too', () => {
    const app = forEachWay(
      'import db, psycopg, psycopg2',
      (name) => `def ${name}():\n    return db.${name}("dev", "select count(*) from orders")`,
    );
    const settings = `[tool.whotests]\nsandbox-allow = ["${server.socket}"]\n`;
    const p = databaseProject({ 'app.py': app, 'pyproject.toml': settings }, true);
    const { blocked, testCode } = p.json('generate', 'app.py', '--no-ai');
    expect(blocked.map(({ definition }) => definition).sort()).toEqual(['psycopg2_byTcp', 'psycopg_byTcp']);
    expect(testCode).toContain('psycopg_bySocket() == [(3,)]');
  });
});
