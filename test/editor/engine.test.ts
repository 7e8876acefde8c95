import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Connection } from '../../src/editor/connection.ts';
import { WhoTestsError } from '../../src/errors.ts';
import { project } from '../support/project.ts';
import { PYTHON, REPOSITORY } from '../support/python.ts';

const SHOP = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'shop.py': `
    def double(n):
        return 2 * n


    def half(n):
        return n / 2
  `,
  'test_shop.py': `
    from shop import double, half

    def test_double():
        assert double(1) < double(3)

    def test_half():
        assert half(4) == 2
  `,
};
const HANGING = {
  'test_hang.py': `
    import os, pathlib, time

    def test_hang():
        pathlib.Path("pid").write_text(f"{os.getpid()} ")
        time.sleep(600)
  `,
};
const PATIENCE = { timeout: 60_000 };

/** The built engine, as the extension starts it. */
async function start({ root }, { trusted = true } = {}) {
  const host = { onChange() {}, onProgress() {}, onOutput: console.error, onDeath: vi.fn() };
  const engine = new Connection(join(REPOSITORY, 'dist/engine.js'), root, host);
  onTestFinished(async () => {
    engine.close();
    await vi.waitFor(() => expect(isAlive(engine.pid)).toBe(false), PATIENCE);
  });
  await engine.call('configure', { trusted, settings: { editorPython: PYTHON } });
  return { engine, host };
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function startHanging(job) {
  const folder = project(HANGING);
  const { engine, host } = await start(folder);
  const run = engine.call('runTests', {}, job).catch((error) => error);
  await vi.waitFor(() => expect(folder.read('pid')).toMatch(/\d $/), PATIENCE);
  const ended = () => vi.waitFor(() => expect(isAlive(Number(folder.read('pid')))).toBe(false), PATIENCE);
  return { engine, host, run, ended };
}

test('an untrusted workspace shows its coverage, and nothing runs its code', async () => {
  const folder = project(SHOP);
  folder.python('-m', 'pytest', '--cov=shop', '--cov-context=test');
  folder.write({ 'conftest.py': 'open("ran", "w").close()\n' });
  const { engine } = await start(folder, { trusted: false });

  expect((await engine.call('fileView', { path: 'shop.py' })).marks.get(2)).toBe('executed');
  const running = [
    'listTests',
    'runTests',
    'watchTests',
    'debugLaunches',
    'verify',
    'generateTests',
    'fixCode',
  ];
  for (const name of running) {
    const refusal = await engine.call(name, { filePath: 'shop.py' }).catch((error) => error);
    expect(refusal, name).toBeInstanceOf(WhoTestsError);
    expect(refusal, name).toMatchObject({ code: 'untrusted', fix: expect.stringContaining('Trust') });
  }
  expect(await engine.call('doctor', {})).toContain('not trusted');
  expect(existsSync(join(folder.root, 'ran'))).toBe(false);

  await engine.call('configure', { trusted: true });
  expect((await engine.call('listTests', {})).tests).toHaveLength(2);
  expect(existsSync(join(folder.root, 'ran'))).toBe(true);
});

test('after part of the suite, nothing is called untested', async () => {
  const { engine } = await start(project(SHOP));
  const kinds = [];
  await engine.call(
    'runTests',
    { tests: ['test_shop.py::test_double'] },
    { onEvent: ({ kind }) => kinds.push(kind) },
  );
  expect(kinds).toEqual(['begin', 'collected', 'started', 'result']);
  const { basis, marks } = await engine.call('fileView', { path: 'shop.py' });
  expect(basis).toBe('part');
  expect([...marks]).toEqual([
    [1, 'executed'],
    [2, 'executed'],
  ]);
});

test('survivors move with unsaved text, and go when their function is edited', async () => {
  const folder = project(SHOP);
  const { engine } = await start(folder);
  const onProgress = vi.fn();
  await engine.call('verify', { element: 'shop.py::double' }, { onProgress });
  expect(onProgress).toHaveBeenCalled();
  const double = async (text) => (await engine.call('fileView', { path: 'shop.py', text })).functions[0];

  const moved = await double(`# Two\n# more lines.\n${folder.read('shop.py')}`);
  expect(moved.mark).toBe('partly-checked');
  expect(new Set(moved.verified.survivors.map(({ line }) => line))).toEqual(new Set([4]));
  const edited = await double(folder.read('shop.py').replace('2 * n', 'n + n'));
  expect(edited).toMatchObject({ mark: 'stale', verified: { stale: true, survivors: [] } });
});

test('the debugger starts in each pytest root, with ids that cannot be options', async () => {
  const folder = project({
    'a/pytest.ini': '',
    'a/-x/test_a.py': '',
    'b/pytest.ini': '',
    'b/test_b.py': '',
    'c/pytest.ini': '',
    'c/test_c.py': '',
  });
  const { engine } = await start(folder);
  expect(
    await engine.call('debugLaunches', {
      tests: ['a/-x/test_a.py::test[1/2]', 'a/-x/test_a.py::other[${env:HOME}]', 'b'],
    }),
  ).toEqual([
    {
      python: PYTHON,
      cwd: join(folder.root, 'a'),
      args: ['--capture=no', './-x/test_a.py::test[1/2]', './-x/test_a.py::other'],
    },
    { python: PYTHON, cwd: join(folder.root, 'b'), args: ['--capture=no'] },
  ]);
});

test('cancelling a call ends its tests', async () => {
  const cancel = new AbortController();
  const { run, ended } = await startHanging({ signal: cancel.signal });
  cancel.abort();
  expect(await run).toMatchObject({ status: 'incomplete', text: expect.stringContaining('cancelled') });
  await ended();
});

test('closing ends the tests too, and is no death', async () => {
  const { engine, host, run, ended } = await startHanging();
  engine.close();
  expect(await run).toMatchObject({ code: 'engine-stopped' });
  await ended();
  expect(host.onDeath).not.toHaveBeenCalled();
});

test('a killed engine fails its calls, is reported, and leaves no test running', async () => {
  const { engine, host, run, ended } = await startHanging();
  process.kill(engine.pid, 'SIGKILL');
  expect(await run).toMatchObject({ code: 'engine-stopped' });
  expect(host.onDeath).toHaveBeenCalledOnce();
  await ended();
});
