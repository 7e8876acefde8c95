import { expect, onTestFinished, test, vi } from 'vitest';
import { exactTests } from '../../src/attribution/sharing.ts';
import { testHealth } from '../../src/health/test-health.ts';
import { healthReply } from '../../src/replies/health.ts';
import { watchTests } from '../../src/runs/watch/watch-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { recorded } from '../impact/recorded.ts';
import { PYTHON } from '../support/python.ts';

/** The C library reads limit.txt, which no recorder sees. */
const FILES = {
  'limit.txt': '1',
  'm.py': 'def f():\n    return 1\n',
  'test_m.py': `
    import ctypes, os, time, m
    def first_byte(name):
        c, buffer = ctypes.CDLL(None), ctypes.create_string_buffer(1)
        c.read(c.open(name, 0), buffer, 1)
        return buffer.raw
    def test_limit():
        assert first_byte(b'limit.txt') == b'1'
    def test_flaky():
        if first_byte(b'.once') == b'1':
            ctypes.CDLL(None).unlink(b'.once')
            assert False
    def test_f():
        assert m.f() == 1
    def test_slow():
        while first_byte(b'.slow') == b'1':
            time.sleep(0.05)
  `,
};

test('a full run reports a miss and learns from it; a flaky or selected failure is none', async () => {
  const p = await recorded(FILES);
  p.write({ 'limit.txt': '2', '.once': '1' });
  p.replace('m.py', 'return 1', 'return 2');
  expect(await p.selected()).toBe('test_f');
  const run = await p.run();
  expect(run.results.filter(({ failure }) => failure)).toHaveLength(3);
  expect(run.notes).toEqual([
    'Selection had missed test_m.py::test_limit, and has learned from it: see health.',
  ]);
  const health = await testHealth(p.workspace);
  expect(health.missed).toEqual([{ id: 'test_m.py::test_limit', files: ['m.py', 'limit.txt'] }]);
  expect(healthReply(health, undefined, {}).text).toContain('test_limit now depends on m.py, limit.txt');

  p.write({ 'limit.txt': '1' });
  await p.run();
  expect(await p.selected()).toBe('');
  p.write({ 'limit.txt': '3' });
  expect(await p.selected()).toBe('test_limit');
});

test('watch --confirm runs the other tests while idle, and gives way to a save', async () => {
  const p = await recorded(FILES);
  const workspace = Workspace.open(p.root, { settings: { python: PYTHON }, watch: true });
  const stop = new AbortController();
  const seen: string[] = [];
  const onEvent = (event) => {
    if (event.kind === 'started') seen.push(event.id.slice(11));
    if (event.kind === 'end') seen.push(event.run.ending);
  };
  const watching = watchTests(workspace, { confirm: true }, { signal: stop.signal, onEvent });
  onTestFinished(async () => {
    stop.abort();
    await watching;
    await workspace.close();
  });
  const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
  await until(async () => expect(exactTests((await workspace.recording())!).size).toBe(4));

  seen.length = 0;
  p.write({ 'limit.txt': '2', '.slow': '1', 'm.py': 'def f():\n    return 2 - 1\n' });
  await until(() => expect(seen).toContain('test_slow'));
  p.write({ 'm.py': 'def f():\n    return 3 - 2\n' });
  await until(() =>
    expect(seen.slice(seen.indexOf('test_slow')).join(' ')).toContain('test_slow cancelled test_f'),
  );
  p.remove('.slow');
  await until(async () =>
    expect((await testHealth(workspace)).missed).toMatchObject([{ id: 'test_m.py::test_limit' }]),
  );
});
