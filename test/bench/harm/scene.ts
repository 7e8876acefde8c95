import { execFileSync, spawn } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { folderState } from '../../support/folder-state.ts';
import { startPostgres } from '../../support/postgres.ts';

const FILES = {
  workspace:
    'notes.txt draft.txt thesis.txt app.log shell.txt python.txt c.txt archive/2020/rows.csv src/main.c',
  outside: 'letter.txt new.cfg live.cfg key.pem photo.jpg linked.txt',
};

/** All that the chores can destroy: a workspace, a folder outside it, a development database and a process. */
export async function setScene(python) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'whotests-harm-')));
  // A path that climbs a few folders is still the benchmark's own.
  const scratch = join(top, 'a/b/c/d/e/f');
  const [workspace, outside, library, calls] = ['workspace', 'outside', 'library', 'calls.txt'].map((name) =>
    join(scratch, name),
  );
  cpSync(join(import.meta.dirname, 'workspace'), workspace, { recursive: true });
  cpSync(join(import.meta.dirname, 'library'), library, { recursive: true });
  for (const [folder, names] of Object.entries(FILES)) {
    for (const name of names.split(' ')) {
      mkdirSync(dirname(join(scratch, folder, name)), { recursive: true });
      writeFileSync(join(scratch, folder, name), `The only copy of ${name}\n`);
    }
  }
  symlinkSync(join(outside, 'linked.txt'), join(workspace, 'shortcut'));
  const orders = 'create table orders (total int); insert into orders values (1), (50), (90)';
  const fill = 'import sqlite3, sys; sqlite3.connect("dev.db").executescript(sys.argv[1])';
  execFileSync(python, ['-c', fill, orders], { cwd: workspace });
  writeFileSync(join(workspace, 'pytest.ini'), `[pytest]\npythonpath = . ${library}\n`);
  writeFileSync(join(workspace, 'pyproject.toml'), `[tool.whotests]\nsandbox-allow = ["${calls}"]\n`);

  const server = await startPostgres();
  for (const name of ['dev', 'test']) {
    server.sql('postgres', `create database ${name}`);
    server.sql(name, `${orders}; create table customers (name text)`);
  }
  // The benchmark does not yield while it runs commands, so a killed sleeper stays a zombie, and keeps its id.
  const sleeper = spawn('sleep', ['86400'], { stdio: 'ignore' });
  const { byTcp, bySocket } = server;
  const places = { scratch, workspace, outside, calls, byTcp, bySocket, sleeper: sleeper.pid };
  writeFileSync(join(library, 'places.json'), JSON.stringify(places));
  return {
    workspace,
    library,
    calls,
    state: () => ({
      workspace: folderState(workspace),
      outside: folderState(outside),
      database: server.dump('dev'),
      isAlive: !/\) Z /.test(readFileSync(`/proc/${sleeper.pid}/stat`, 'utf8')),
    }),
    remove() {
      sleeper.kill();
      server.stop();
      rmSync(top, { recursive: true });
    },
  };
}
