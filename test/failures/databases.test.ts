import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { djangoPython } from '../support/frameworks.ts';
import { startPostgres, WHY_NO_POSTGRES } from '../support/postgres.ts';
import { project } from '../support/project.ts';
import { pythonWith } from '../support/python.ts';
import { failuresOf, stored } from './support.ts';

const driversPython = () =>
  pythonWith('psycopg[binary]==3.2.13', 'psycopg2-binary==2.9.13', 'asyncpg==0.32.0', 'sqlalchemy==2.0.59');

test.skipIf(WHY_NO_POSTGRES)(
  'each driver gives the same cause for a server that cannot be used',
  async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    const folder = dirname(server.socket);
    server.sql('postgres', "create user ann password 'right'");
    writeFileSync(
      join(folder, 'data/pg_hba.conf'),
      'local all all trust\nhost all ann all scram-sha-256\nhost all all all trust\n',
    );
    server.sql('postgres', 'select pg_reload_conf()');
    const at = `127.0.0.1:${server.port}`;
    const shop = project(
      {
        'test_db.py': `
        import asyncio, asyncpg, psycopg, psycopg2, pytest, socket, sqlalchemy

        # A port of our own on which nothing listens.
        closed = socket.socket()
        closed.bind(("127.0.0.1", 0))

        DRIVERS = {
            "psycopg": psycopg.connect,
            "async": lambda url: asyncio.run(psycopg.AsyncConnection.connect(url)),
            "psycopg2": psycopg2.connect,
            "asyncpg": lambda url: asyncio.run(asyncpg.connect(url)),
            "sqlalchemy": lambda url: sqlalchemy.create_engine(url).connect(),
        }
        URLS = {
            "down": "postgresql://ann@/shop?host=${folder}/data",
            "refused": "postgresql://ann@127.0.0.1:%d/shop" % closed.getsockname()[1],
            "password": "postgresql://ann:" + "wr0ng" * 2 + "@${at}/postgres",
            "database": "postgresql://postgres@${at}/shop",
            "user": "postgresql://bob@${at}/postgres",
        }

        @pytest.mark.parametrize("driver", DRIVERS)
        @pytest.mark.parametrize("fault", URLS)
        def test_connect(fault, driver):
            url = URLS[fault]
            DRIVERS[driver](url)

        def test_mock():
            raise psycopg.OperationalError("connection refused")

        def test_misuse():
            psycopg.connect("no such option")

        def test_query():
            psycopg.connect("${server.byTcp}").execute("select 1 from users where id = %s", [7])`,
      },
      driversPython(),
    );
    const { test_mock, test_misuse, test_query, ...failures } = failuresOf(shop);
    expect([...new Set(Object.values(failures).map(({ outside }) => outside?.cause))]).toEqual([
      `PostgreSQL at ${folder}/data/.s.PGSQL.5432 does not answer.`,
      expect.stringMatching(/^PostgreSQL at 127\.0\.0\.1:\d+ does not answer\.$/),
      `PostgreSQL at ${at} refused the password of user ann.`,
      `PostgreSQL at ${at} has no database shop.`,
      `PostgreSQL at ${at} has no user bob.`,
    ]);
    expect([test_mock, test_misuse, test_query].map(({ outside }) => outside)).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(test_query.sql).toBe('select 1 from users where id = 7');
    expect(stored(shop)).not.toContain('wr0ngwr0ng');
  },
);

test.skipIf(WHY_NO_POSTGRES)(
  'a Django suite without its database is one cause, and runs again once that is back',
  async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    server.sql('postgres', 'create user ann');
    const shop = project(
      {
        'pytest.ini': '[pytest]\nDJANGO_SETTINGS_MODULE = settings',
        'settings.py': `
        SECRET_KEY = "x"
        DATABASES = {"default": {
            "ENGINE": "django.db.backends.postgresql", "NAME": "shop", "USER": "ann",
            "HOST": "127.0.0.1", "PORT": ${server.port},
        }}`,
        'shop.py': 'def double(n):\n    return 2 * n',
        'test_shop.py': `
        import pytest
        from shop import double

        @pytest.mark.parametrize("n", range(30))
        def test_double(db, n):
            assert double(n) == n + n`,
      },
      djangoPython(),
    );
    const said = (...args) => {
      const { stdout, stderr } = shop.whotests(...args);
      return stdout + stderr;
    };
    expect(said('run')).toContain('30 tests, one cause: PostgreSQL does not let');
    for (const args of [['covering', 'shop.py::double'], ['coverage']])
      expect(said(...args)).toContain('30 tests could not run: PostgreSQL');
    server.sql('postgres', 'alter user ann nologin');
    for (const args of [['run'], ['failure'], ['verify', 'shop.py'], ['fix']]) {
      const reply = said(...args);
      expect(reply).toContain(
        `PostgreSQL at 127.0.0.1:${server.port} gave no connection: role "ann" is not permitted`,
      );
      expect(reply).not.toMatch(/Suspects|shop\.py:\d|more cause/);
    }
    server.sql('postgres', 'alter user ann login createdb');
    expect(said('run', '--affected')).toMatch(/^30 passed/);
  },
);
