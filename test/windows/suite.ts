import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { dedent } from '../support/dedent.ts';

// Runs on Windows' Node, in the folder of a built WhoTests, with a Python that has pytest on PATH.
assert.equal(process.platform, 'win32');
const CLI = join(process.cwd(), 'dist/cli.js');
const scratch = mkdtempSync(join(tmpdir(), 'Mes données '));
after(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 10 }));

const SHOP = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'shop/__init__.py': '',
  'shop/café.py': `
    def price(cups):
        if cups > 10:
            return cups * 2
        return cups * 3


    def label(name):
        return "Café " + name
  `,
  'tests/test_café.py': `
    from shop.café import label, price


    def test_few():
        assert price(2) == 6


    def test_many():
        assert price(20) == 40


    def test_label():
        label("crème")
  `,
};

/** A project whose files end their lines with CRLF. */
function project(files = SHOP) {
  const root = mkdtempSync(join(scratch, 'Projet été '));
  const self = {
    root,
    has: (path) => existsSync(join(root, path)),
    read: (path) => readFileSync(join(root, path), 'utf8'),
    replace: (path, before, after) => writeFileSync(join(root, path), self.read(path).replace(before, after)),
    whotests(status, ...args) {
      const ended = spawnSync(process.execPath, [CLI, ...args], {
        cwd: root,
        encoding: 'utf8',
        // Each mutant and patch starts an interpreter, which takes Wine some seconds.
        timeout: 480_000,
      });
      assert.equal(ended.status, status, ended.stdout + ended.stderr);
      return ended.stdout;
    },
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), dedent(text).replaceAll('\n', '\r\n'));
  }
  return self;
}

async function until(isTrue, describe) {
  for (let waited = 0; !isTrue(); waited += 100) {
    assert.ok(waited < 90_000, describe());
    await sleep(100);
  }
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test('run, covering, affected, trace, fix and report', () => {
  const shop = project();
  assert.match(shop.whotests(0, 'run'), /^3 passed.*100%/s);
  for (const element of ['shop\\café.py:3', `${join(shop.root, 'shop/café.py')}:3`]) {
    assert.deepEqual(shop.whotests(0, 'covering', element).match(/test_[a-z]+\b(?!é)/g), ['test_many']);
  }
  const original = shop.read('shop/café.py');
  shop.replace('shop/café.py', 'cups * 2', 'cups + 2');
  const affected = JSON.parse(shop.whotests(0, '--json', 'affected')).tests.map(({ id }) => id);
  assert.deepEqual(affected, ['tests/test_café.py::test_many']);
  assert.match(shop.whotests(1, 'run', '--affected'), /^1 failed.*assert 22 == 40/s);
  assert.match(shop.whotests(0, 'trace', 'test_many'), /price\((cups=)?20\).*22/);
  assert.match(shop.whotests(0, 'fix', '--write', '--budget', '400'), /^Verified fix/m);
  assert.equal(shop.read('shop/café.py'), original);
  shop.whotests(0, 'report');
  assert.match(shop.read('.whotests/report.html'), /^<!doctype html>/);
});

test('an edit to a constant selects its readers', () => {
  const shop = project({
    ...SHOP,
    'shop/limits.py':
      'MOST = 3\nLEAST = 1\n\ndef most():\n    return MOST\n\ndef least():\n    return LEAST\n',
    'tests/test_limits.py':
      'from shop import limits\n\ndef test_high():\n    assert limits.most() == 3\n\ndef test_low():\n    assert limits.least() == 1\n',
  });
  shop.whotests(0, 'run');
  shop.replace('shop/limits.py', '= 3', '= 4');
  const affected = shop.whotests(0, 'affected');
  assert.match(affected, /test_high/);
  assert.doesNotMatch(affected, /test_low/);
});

test('verify gives verdicts, and blocks a mutant that would delete other files', () => {
  const shop = project({
    ...SHOP,
    'data/keep.txt': 'kept',
    'shop/clean.py': `
      import shutil
      from pathlib import Path

      DATA = Path(__file__).parent.parent / "data"


      def clean():
          shutil.rmtree(DATA / "build", ignore_errors=True)
    `,
    'tests/test_clean.py': `
      from shop.clean import DATA, clean


      def test_clean():
          (DATA / "build").mkdir()
          clean()
          assert not (DATA / "build").exists()
    `,
  });
  const reply = shop.whotests(0, 'verify', 'label', 'shop/clean.py');
  assert.match(reply, /label.*pseudo-tested|pseudo-tested.*label/is);
  assert.match(reply, /assert label\("crème"\) == "Café crème"/);
  assert.match(reply, /would delete data/);
  assert.equal(shop.read('data/keep.txt'), 'kept');
});

test('generate writes tests that pass, for code that uses the null device and the user name', () => {
  const shop = project({
    'pytest.ini': SHOP['pytest.ini'],
    'thé.py': `
      import getpass
      import os

      USER = getpass.getuser()


      def steep(minutes: int) -> str:
          with open(os.devnull, "w") as nothing:
              print(minutes, file=nothing)
          return "strong" if minutes > 3 else "weak"
    `,
  });
  const reply = shop.whotests(0, 'generate', 'thé.py', '--write');
  assert.doesNotMatch(reply, /Blocked/);
  assert.match(shop.whotests(0, 'run'), /^\d+ passed.*100%/s);
});

test('watch reports a save, and its end ends Python', async () => {
  const shop = project({
    ...SHOP,
    'conftest.py':
      'import os\n\nwith open(os.environ["PID_FILE"], "w") as file:\n    print(os.getpid(), file=file)\n',
  });
  const env = { ...process.env, PID_FILE: join(scratch, 'watch.pid') };
  const watch = spawn(process.execPath, [CLI, 'watch'], { cwd: shop.root, env });
  let output = '';
  for (const stream of [watch.stdout, watch.stderr]) stream.on('data', (data) => (output += data));
  try {
    await until(
      () => /3 passed/.test(output),
      () => output,
    );
    shop.replace('shop/café.py', 'cups * 3', 'cups * 4');
    await until(
      () => /assert 8 == 6/.test(output),
      () => output,
    );
  } finally {
    watch.kill();
    await once(watch, 'close');
  }
  const pid = Number(readFileSync(env.PID_FILE, 'utf8'));
  await until(
    () => !isAlive(pid),
    () => 'Python is still running',
  );
});

test('a test that hangs is ended, with its child', async () => {
  const shop = project({
    ...SHOP,
    'tests/test_a_hang.py': `
      import os
      import subprocess
      import sys
      from pathlib import Path


      def test_hang():
          child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
          Path("pids").write_text(f"{os.getpid()} {child.pid}")
          child.wait()
    `,
  });
  assert.match(
    shop.whotests(1, 'run', '--timeout', '5'),
    /did not end within 5 s, at tests\/test_a_hang.py:10/,
  );
  const pids = shop.read('pids').split(' ').map(Number);
  await until(
    () => !pids.some(isAlive),
    () => `${pids.filter(isAlive)} still running`,
  );
});

test('MCP over stdio', async () => {
  const shop = project();
  const client = new Client({ name: 'test', version: '1' });
  const server = { command: process.execPath, args: [CLI, 'mcp'], cwd: shop.root, env: process.env };
  await client.connect(new StdioClientTransport({ ...server, stderr: 'pipe' }));
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
  try {
    assert.match(await call('run_tests', {}), /^3 passed/);
    assert.match(await call('tests_covering', { element: 'label' }), /tests\/test_café.py::test_label/);
    shop.replace('shop/café.py', 'cups * 3', 'cups * 4');
    assert.match(await call('run_tests', { affected: true }), /^1 failed/);
  } finally {
    await client.close();
  }
});
