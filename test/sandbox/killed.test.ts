import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { CLI } from '../support/project.ts';
import { LAYERS, scratchProject } from './scratch-project.ts';

const WAIT = { timeout: 60_000, interval: 10 };

/** Starts verify, and returns when a mutant has changed files and waits. */
async function inMidMutant(fence) {
  const p = scratchProject(
    {
      'app.py': 'def label():\n    return "original"\n',
      'test_app.py': `
        import os, time
        from app import label
        from places import at

        def test_label():
            at("new.txt").touch()
            for name in ("first.txt", "app.db", "app.db-wal", "second.txt"):
                at(name).write_text("original" if label() == "original" else "mutant")
            if label() != "original" and at("hold").exists():
                time.sleep(60)
            assert label() == "original"
      `,
      hold: '',
    },
    { fence },
  );
  p.record();
  p.remove('new.txt');
  p.write({ 'first.txt': 'mine', 'second.txt': 'mine', 'app.db': 'my rows', 'app.db-wal': 'my log' });
  const before = p.state();
  // A killed worker cannot remove its temporary folder, so it goes into one that this test removes.
  const env = { ...p.env, TMPDIR: p.at('.whotests') };
  const command = spawn(process.execPath, [CLI, 'verify', 'app.py'], { cwd: p.root, env, stdio: 'ignore' });
  await vi.waitUntil(() => p.read('second.txt') === 'mutant', WAIT);
  return { p, before, command };
}

/** Stops a process and all below it, so that none sees another end. Gives their ids. */
function stopTree(pid) {
  process.kill(pid, 'SIGSTOP');
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').match(/\d+/g) ?? [],
  );
  return [...children.map(Number).flatMap(stopTree), pid];
}

describe.each(LAYERS)('$layers', ({ fence }) => {
  test('after kill -9 of the command, its workers put the files back', async () => {
    const { p, before, command } = await inMidMutant(fence);
    command.kill('SIGKILL');
    await vi.waitUntil(() => !existsSync(p.at('.whotests/sandbox/undo')), WAIT);
    expect(p.state()).toEqual(before);
  });

  test('after kill -9 of all its processes, the next run puts back what the user has not edited', async () => {
    const { p, command } = await inMidMutant(fence);
    for (const pid of stopTree(command.pid)) process.kill(pid, 'SIGKILL');
    await once(command, 'exit');
    expect([p.read('first.txt'), p.read('second.txt')]).toEqual(['mutant', 'mutant']);

    p.write({ 'second.txt': 'edited since', 'test_other.py': 'def test_other():\n    pass\n' });
    const later = new Date(Date.now() + 60_000);
    for (const name of ['second.txt', 'app.db-wal']) utimesSync(p.at(name), later, later);
    expect(p.whotests('run', 'test_other.py').status).toBe(0);
    expect([p.read('first.txt'), p.read('second.txt')]).toEqual(['mine', 'edited since']);
    expect(existsSync(p.at('new.txt'))).toBe(false);
    // An older database does not go with a newer write-ahead log.
    expect(p.read('app.db')).toBe('mutant');
    const kept = readdirSync(p.at('.whotests/sandbox/kept'));
    expect(kept.map((name) => p.read(`.whotests/sandbox/kept/${name}`)).sort()).toEqual([
      'mine',
      'my log',
      'my rows',
    ]);
  });
});
