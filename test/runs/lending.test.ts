import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CLI, project } from '../support/project.ts';

const WAIT = { timeout: 60_000, interval: 100 };

/** A project with a live MCP server. Its test writes which Node process it descends from. */
async function served() {
  const p = project({
    'pytest.ini': '[pytest]\naddopts = -p no:xdist -p no:cov -p no:asyncio -p no:anyio\n',
    'test_a.py': `
      import os, pathlib, time

      def parent_of(pid):
          return int(pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])

      class Last:
          def __del__(self, sleep=time.sleep, write=os.write, file=os.open("ended", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)):
              sleep(0.3)
              write(file, b"yes")
      LAST = Last()

      def test_a():
          pathlib.Path("ran").write_text(f"{parent_of(os.getppid())} {os.getpid()}")
          time.sleep(int(os.environ.get("WAIT", 0)))
          assert os.environ.get("COLOUR") != "red"
    `,
  });
  const cache = project().root;
  const start = (args, env = {}) => {
    const child = spawn(process.execPath, [CLI, ...args], {
      cwd: p.root,
      env: { ...p.env, XDG_CACHE_HOME: cache, ...env },
    });
    onTestFinished(() => void child.kill());
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
    return { child, ended: once(child, 'close').then(([status]) => ({ status, output })) };
  };
  const engine = start(['mcp'], { COLOUR: 'red' }).child;
  const folder = join(cache, 'whotests/engines');
  await vi.waitFor(() => expect(readdirSync(folder)).toHaveLength(1), WAIT);
  const ran = () => p.read('ran').split(' ').map(Number);
  const run = async (env, ...args) => ({
    ...(await start(['run', ...args], env).ended),
    isWarm: ran()[0] === engine.pid,
  });
  /** A run on a machine so busy that pytest takes a second to start does not wait for it. */
  const warm = (env) => vi.waitFor(async () => expect((await run(env)).isWarm).toBe(true), WAIT);
  const waiting = async () => {
    await vi.waitFor(async () => {
      if (existsSync(join(p.root, 'ran'))) p.remove('ran');
      waiting.command = start(['run'], { WAIT: '600' });
      await vi.waitFor(() => expect(ran()).toHaveLength(2), WAIT);
      if (ran()[0] !== engine.pid) waiting.command.child.kill();
      expect(ran()[0]).toBe(engine.pid);
    }, WAIT);
    return { ...waiting.command, pid: ran()[1] };
  };
  return { engine, folder, read: p.read, run, warm, waiting };
}

const expectEnded = (pid) => vi.waitFor(() => expect(existsSync(`/proc/${pid}/cwd`)).toBe(false), WAIT);

test("a command uses a live engine's pytest, with its own environment, output and exit code", async () => {
  const { folder, read, run, warm } = await served();
  await warm({});
  expect(read('ended')).toBe('yes');
  expect(await run({}, '--output')).toMatchObject({
    status: 0,
    isWarm: true,
    output: expect.stringContaining('test session starts'),
  });
  await warm({ COLOUR: 'red' });
  expect(await run({ COLOUR: 'red' })).toMatchObject({
    status: 1,
    isWarm: true,
    output: expect.stringMatching(/^1 failed/),
  });
  expect(await run({}, '--cold')).toMatchObject({ status: 0, isWarm: false });
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  chmodSync(folder, 0o777);
  expect(await run({ COLOUR: 'red' })).toMatchObject({ status: 1, isWarm: false });
});

test.each(['SIGINT', 'SIGKILL'])(
  "%s to the command ends the engine's tests, and a second run leaves them alone",
  async (signal) => {
    const { run, warm, waiting } = await served();
    const { child, ended, pid } = await waiting();
    expect((await run({ WAIT: '0' })).status).toBe(0);
    child.kill(signal);
    expect((await ended).status).not.toBe(0);
    await expectEnded(pid);
    await warm({});
  },
);

test('an engine that is killed leaves no pass, and its socket is passed over', async () => {
  const { engine, folder, run, waiting } = await served();
  const { ended, pid } = await waiting();
  engine.kill('SIGKILL');
  expect((await ended).status).toBeGreaterThan(0);
  await expectEnded(pid);
  expect(await run({})).toMatchObject({ status: 0, isWarm: false });
  expect(readdirSync(folder)).toEqual([]);
});
