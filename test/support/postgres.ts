import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const RELEASES = '/usr/lib/postgresql';
const initdb = (existsSync(RELEASES) ? readdirSync(RELEASES) : [])
  .map((release) => join(RELEASES, release, 'bin/initdb'))
  .find(existsSync);

/** Empty when a server can be started. */
export const WHY_NO_POSTGRES = initdb
  ? ''
  : `there is no ${RELEASES}/*/bin/initdb (apt-get install postgresql)`;

/** A new server in a scratch folder, on a free port and a Unix socket. The user `postgres` needs no password. */
export async function startPostgres() {
  if (WHY_NO_POSTGRES) throw new Error(`PostgreSQL cannot be started: ${WHY_NO_POSTGRES}.`);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'whotests-postgres-')));
  // PostgreSQL refuses to run as root.
  const idOf = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  const owner = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (owner) chownSync(folder, owner.uid, owner.gid);
  const run = (program, ...args) =>
    execFileSync(join(dirname(initdb), program), args, {
      ...owner,
      cwd: folder,
      env: { LC_ALL: 'C' },
      encoding: 'utf8',
      stdio: 'pipe',
    });
  const port = await freePort();
  const options = `-p ${port} -k ${folder} -c listen_addresses=127.0.0.1 -c fsync=off`;
  run('initdb', '-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync');
  run('pg_ctl', 'start', '-D', 'data', '-l', 'log', '-o', options);
  const client = ['-h', folder, '-p', String(port), '-U', 'postgres'];
  return {
    port,
    socket: join(folder, `.s.PGSQL.${port}`),
    /** Connection strings that lack only `dbname=`. */
    byTcp: `host=127.0.0.1 port=${port} user=postgres`,
    bySocket: `host=${folder} port=${port} user=postgres`,
    sql: (database, statement) => run('psql', ...client, '-XqAt', '-d', database, '-c', statement).trim(),
    /** Its tables and rows. Newer releases put a random key into each dump, which is left out. */
    dump: (database) => run('pg_dump', ...client, database).replace(/^\\(un)?restrict .*$/gm, ''),
    stop() {
      run('pg_ctl', 'stop', '-D', 'data', '-m', 'immediate');
      rmSync(folder, { recursive: true });
    },
  };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as { port: number };
  await once(server.close(), 'close');
  return port;
}
