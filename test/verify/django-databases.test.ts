import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { djangoPython } from '../support/frameworks.ts';
import { startPostgres, WHY_NO_POSTGRES } from '../support/postgres.ts';
import { CLI } from '../support/project.ts';
import { countingProject, fatesOf } from './set-up-support.ts';

const FILES = {
  'shop/__init__.py': '',
  'shop/models.py': `
    from django.db import models

    class Order(models.Model):
        total = models.IntegerField()
  `,
  'shop/seed.py': 'def first_total():\n    return 7\n',
  'shop/migrations/__init__.py': '',
  'shop/migrations/0001_initial.py': `
    import tally
    from django.db import migrations, models
    from shop.seed import first_total

    def seed(apps, editor):
        tally.count("migrations")
        apps.get_model("shop", "Order").objects.create(total=first_total())

    class Migration(migrations.Migration):
        operations = [
            migrations.CreateModel("Order", [("id", models.AutoField(primary_key=True)), ("total", models.IntegerField())]),
            migrations.RunPython(seed),
        ]
  `,
  'late.py': 'def fee():\n    return 5\n\nFEE = fee()\n',
  'app.py': `
    import contextlib, sqlite3
    from shop.models import Order

    def limit():
        return 100

    LIMIT = limit()
    with contextlib.closing(sqlite3.connect("queue.sqlite3")) as queue:
        queue.execute("create table if not exists tasks (name)")

    def place(total):
        return Order.objects.create(total=total)

    def unchecked(total):
        return total * 2
  `,
  'test_app.py': `
    import pytest
    import app
    from shop.models import Order

    # It flushes the database, and with it the row that the migration made.
    @pytest.mark.django_db(transaction=True)
    def test_place():
        app.unchecked(1)
        assert app.place(30).id == 2
        assert [order.total for order in Order.objects.order_by("id")] == [7, 30]
        import late
        assert (app.LIMIT, late.FEE) == (100, 5)
  `,
};

function shop(database, options = '', more = {}) {
  const settings = `SECRET_KEY = "x"\nINSTALLED_APPS = ["shop"]\nDATABASES = {"default": ${JSON.stringify(database)}}\n`;
  const p = countingProject({ ...FILES, 'settings.py': settings, ...more }, djangoPython(), {
    options: `DJANGO_SETTINGS_MODULE = settings\n${options}`,
  });
  p.record();
  p.counted('migrations');
  return p;
}

function expectRightAnswers(answer) {
  expect(fatesOf(answer, 'place')).toEqual(['caught']);
  expect(fatesOf(answer, 'unchecked')).toEqual(['survived']);
  expect(fatesOf(answer, 'limit')).toEqual(['caught']);
}

test.each([
  ['in memory', {}],
  ['in a file', { TEST: { NAME: 'test.sqlite3' } }],
])('SQLite %s is migrated once, also for mutants that need a new import', (_, more) => {
  const p = shop({ ENGINE: 'django.db.backends.sqlite3', NAME: 'dev.sqlite3', ...more });
  const before = p.state().workspace;
  const answer = p.verify('late.py', '--jobs', '2');
  expectRightAnswers(answer);
  expect(fatesOf(answer, 'fee')).toEqual(['caught']);
  expect(p.counted('migrations')).toBe(1);
  expect(p.state().workspace).toEqual(before);
});

describe.skipIf(WHY_NO_POSTGRES)('PostgreSQL', () => {
  let server;
  beforeAll(async () => {
    server = await startPostgres();
    server.sql('postgres', 'create database dev');
    server.sql('dev', 'create table notes as select 1');
    return () => server.stop();
  });
  const database = (USER = 'postgres', NAME = 'dev') => ({
    ENGINE: 'django.db.backends.postgresql',
    ...{ NAME, USER, HOST: '127.0.0.1', PORT: server.port },
  });
  const names = () => server.sql('postgres', 'select datname from pg_database order by 1').split('\n');

  test('it is migrated once, and every mutant starts from the same data', () => {
    const p = shop(database());
    const before = [names(), server.dump('dev')];
    const answer = p.verify('--jobs', '2');
    expectRightAnswers(answer);
    expect(p.counted('migrations')).toBe(1);
    expect(fatesOf(p.json('verify', 'shop/seed.py'), 'first_total')).toEqual(['caught']);
    expect([names(), server.dump('dev')]).toEqual(before);
  });

  test('fix migrates once to search for a patch', () => {
    const p = shop(database());
    p.replace('app.py', 'total=total', 'total=total + 1');
    p.whotests('run');
    p.counted('migrations');
    expect(p.json('fix').status).toBe('verified');
    // The others are the plain runs that compare the failure and confirm the patch.
    expect(p.counted('migrations')).toBeLessThanOrEqual(3);
  });

  const rolledBack = {
    'test_app.py': `
      import app

      def test_place(db):
          app.unchecked(1)
          assert app.place(30).total == 30 and app.LIMIT == 100
    `,
  };

  test('a database that --reuse-db keeps is copied and left alone', () => {
    const p = shop(database('postgres', 'kept'), 'addopts = --reuse-db', rolledBack);
    const before = [names(), server.dump('test_kept')];
    expectRightAnswers(p.verify());
    expect(p.counted('migrations')).toBe(0);
    expect([names(), server.dump('test_kept')]).toEqual(before);
  });

  test('without the right to create databases, jobs take turns', () => {
    server.sql('postgres', 'create user plain');
    server.sql('postgres', 'create database test_theirs owner plain');
    const p = shop(database('plain', 'theirs'), 'addopts = --reuse-db', rolledBack);
    const before = names();
    const answer = p.json('verify', 'place', 'unchecked', '--jobs', '2');
    expect([fatesOf(answer, 'place'), fatesOf(answer, 'unchecked')]).toEqual([['caught'], ['survived']]);
    expect(names()).toEqual(before);
  });

  test.skipIf(process.platform !== 'linux')(
    'the next run drops what kill -9 left, and nothing else',
    async () => {
      const waiting = {
        'conftest.py':
          'import os, time\n\ndef pytest_runtest_call():\n    time.sleep(int(os.environ.get("WAIT", 0)) * ("WHOTESTS_MUTANT" in os.environ))\n',
      };
      const p = shop(database(), '', { ...rolledBack, ...waiting });
      server.sql('postgres', 'create database whotests_0123456789abcdef_t0');
      const before = names();
      for (const next of [['run'], ['verify', 'place']]) {
        const env = { ...p.env, WAIT: '60' };
        const command = spawn(process.execPath, [CLI, 'verify', 'place'], {
          cwd: p.root,
          env,
          stdio: 'ignore',
        });
        await vi.waitFor(() => expect(names().length).toBeGreaterThan(before.length + 2), {
          timeout: 60_000,
          interval: 300,
        });
        const all = descendantsOf(command.pid);
        for (const signal of ['SIGSTOP', 'SIGKILL']) for (const pid of all) process.kill(pid, signal);
        await once(command, 'exit');
        expect(names()).not.toEqual(before);
        p.json(...next);
        expect(names()).toEqual(before);
      }
    },
  );
});

function descendantsOf(pid) {
  const listed = execFileSync('sh', ['-c', `cat /proc/${pid}/task/*/children`], { encoding: 'utf8' });
  return [pid, ...listed.split(' ').filter(Boolean).map(Number).flatMap(descendantsOf)];
}
