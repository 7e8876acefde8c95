import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { dedent, project } from '../support/project.ts';
import { generateIn } from './support.ts';

it('blocks writes, the network and processes, hides secrets, and says what it blocked', async () => {
  let connections = 0;
  const server = createServer((socket) => (connections++, socket.destroy()));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => (server.close(), vi.unstubAllEnvs(), undefined));
  vi.stubEnv('SHOP_PASSWORD', 'hunter2-hunter2');
  const outside = project({ 'keep.txt': 'precious' });
  const generated = await generateIn(project(), {
    code: dedent(`
      import os, pathlib, shutil, socket, sqlite3, subprocess, sys
      FOLDER = ${JSON.stringify(outside.root)}

      def overwrite():
          pathlib.Path(FOLDER, "keep.txt").write_text("gone")

      def wipe():
          shutil.rmtree(FOLDER, ignore_errors=True)

      def move():
          os.rename(os.path.join(FOLDER, "keep.txt"), "mine.txt")

      def database():
          sqlite3.connect(os.path.join(FOLDER, "new.db"))

      def ping():
          try:
              socket.create_connection(("127.0.0.1", ${server.address().port}))
          except OSError:
              return False

      def shell():
          subprocess.run([sys.executable, "-c", f"open({FOLDER!r} + '/child', 'w')"])

      def password():
          return os.environ.get("SHOP_PASSWORD", "not set")
    `),
  });
  expect(generated.blocked.map(({ definition, kind }) => `${definition} ${kind}`).sort()).toEqual([
    'database write',
    'move write',
    'overwrite write',
    'ping network',
    'shell process',
    'wipe write',
  ]);
  expect([connections, readdirSync(outside.root), outside.read('keep.txt')]).toEqual([
    0,
    ['keep.txt'],
    'precious',
  ]);
  expect(generated.tests.map(({ definition }) => definition)).toEqual(['password']);
  expect(generated.testCode).toContain('assert password() == "not set"');
});

it('outlasts code that loops, floods, eats memory or ends the process, and tests the rest', async () => {
  const generated = await generateIn(project(), {
    code: dedent(`
      import collections, itertools, os

      def spin():
          while True:
              try:
                  pass
              except Exception:
                  pass

      def spin_in_c():
          collections.deque(itertools.count(), maxlen=0)

      def flood():
          while True:
              print("x" * 1000)

      def hoard():
          return "x" * (1 << 44)

      def vanish():
          os._exit(3)

      def ask():
          return input()

      def add(a: int, b: int) -> int:
          return a + b
    `),
  });
  expect(generated.tests.map(({ definition }) => definition)).toEqual(['add']);
  expect(Object.fromEntries(generated.gaps.map(({ definition, reason }) => [definition, reason]))).toEqual({
    spin: 'takes too long, or prints without end',
    spin_in_c: 'ends or freezes the process',
    flood: 'takes too long, or prints without end',
    hoard: 'runs out of memory',
    vanish: 'ends or freezes the process',
    ask: 'raises OSError for every input tried',
  });
});

describe('bad input', () => {
  it.each([
    [{ code: 'def f(:\n    pass\n' }, 'syntax-error', /^Line 1:\d+/],
    [{ code: 'def f():\n    pass\nreturn 1\n' }, 'syntax-error', /3/],
    [{ code: 'import no_such_package\n' }, 'missing-import', /line 1.*no_such_package/],
    [
      { code: 'x = 1\nraise RuntimeError("no config")\n' },
      'import-failed',
      /line 2.*RuntimeError: no config/,
    ],
    [{ code: 'import os\nos._exit(1)\n' }, 'import-hangs', /ends or freezes Python/],
    [{ code: 'while True:\n    pass\n', budgetSeconds: 1 }, 'import-hangs', /line [12].*did not finish/],
    [{ code: ' \n' }, 'bad-arguments', /empty/],
    [{}, 'bad-arguments', /Neither/],
    [{ filePath: 'lib' }, 'not-a-file', /folder/],
    [{ filePath: 'lib/test_x.py' }, 'bad-arguments', /test code/],
    [{ filePath: 'my-script.py' }, 'not-importable', /my-script/],
    [{ filePath: 'random.py' }, 'shadowed-module', /standard library/],
  ])('%j is refused with its cause', async (request, code, message) => {
    const named = request.filePath?.endsWith('.py') ? { [request.filePath]: 'def f():\n    return 1\n' } : {};
    await expect(generateIn(project({ 'lib/a.py': '', ...named }), request)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  it('stops when it is cancelled', async () => {
    const cancel = new AbortController();
    const onProgress = ({ message }) => message.startsWith('searching') && setImmediate(() => cancel.abort());
    const job = { signal: cancel.signal, onProgress };
    await expect(generateIn(project(), { code: 'while True:\n    pass\n' }, job)).rejects.toMatchObject({
      name: 'AbortError',
    });
  });
});

it('lets conftest.py prepare a module that cannot be imported without it, under the guard', async () => {
  const made = project({
    'tests/conftest.py': `
      import contextlib, os
      def pytest_configure(config):
          os.environ["SHOP_RATE"] = "3"
          with contextlib.suppress(OSError):
              (config.rootpath / "touched").write_text("")`,
    'pytest.ini': '[pytest]\npythonpath = .\n',
    'rates.py':
      'import os\nRATE = int(os.environ["SHOP_RATE"])\ndef tax(cents: int):\n    return cents * RATE\n',
  });
  const { testCode, testPath } = await generateIn(made, { filePath: 'rates.py' });
  expect(readdirSync(made.root)).not.toContain('touched');
  made.write({ [testPath]: Buffer.from(testCode) });
  expect(made.python('-m', 'pytest', '-q', testPath).stdout).toMatch(/^\d+ passed/m);
});
