import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import fc from 'fast-check';
import { serveHttp } from '../../src/mcp/http.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { PYTHON, prepareVenv, REPOSITORY } from '../support/python.ts';
import { HOME } from './corpus.ts';
import { table, WHOTESTS } from './measure.ts';
import { processesIn } from './stress/processes.ts';

const [NODE, CLI] = WHOTESTS;
const env = { ...process.env, WHOTESTS_PYTHON: PYTHON };
const TRIALS = { kills, disk, clients, watch };

/** `npm run bench -- stress [kills|disk|clients|watch]`, on the example project. A trial throws when anything is lost. */
export default async function (names) {
  prepareVenv();
  const rows = [];
  for (const name of names.length ? names : Object.keys(TRIALS)) {
    const root = join(HOME, 'stress', name);
    rmSync(root, { recursive: true, force: true });
    cpSync(join(REPOSITORY, 'examples/shop'), root, {
      recursive: true,
      filter: (path) => !/\.venv|\.whotests/.test(path),
    });
    assert.equal(ask(root, 'run').status, 'passed');
    const result = await TRIALS[name](root);
    for (let i = 0; i < 50 && processesIn(root).length > 0; i++) await sleep(200);
    assert.deepEqual(processesIn(root), [], 'Processes were left behind.');
    rows.push({ trial: name, result });
  }
  table(rows);
}

function ask(root, ...words) {
  return JSON.parse(spawnSync(NODE, [CLI, '--json', ...words], { cwd: root, env, encoding: 'utf8' }).stdout);
}

const assertWhole = (root) => assert.equal(ask(root, 'covering', 'Cart.total').testCount, 3);

/** Changes a function's syntax, and not what it does. */
function edit(root, n) {
  const file = join(root, 'src/shop/pricing.py');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/return 490.*/, `return 490 + 0 * ${n}`));
}

async function kills(root) {
  const commands = [['run'], ['run', '--affected'], ['run', 'tests/test_cart.py'], ['verify', '--force']];
  const seconds = commands.map((words) => {
    const began = performance.now();
    edit(root, began);
    ask(root, ...words);
    return (performance.now() - began) / 1000;
  });
  let killed = 0;
  for (const [n, share] of fc.sample(fc.noBias(fc.nat(1000)), { seed: 1, numRuns: 1000 }).entries()) {
    edit(root, n);
    const before = readFileSync(join(root, 'src/shop/pricing.py'), 'utf8');
    const child = spawn(NODE, [CLI, ...commands[n % 4]], { cwd: root, env, stdio: 'ignore' });
    const timer = setTimeout(() => child.kill('SIGKILL'), share * seconds[n % 4]);
    const [, signal] = await once(child, 'exit');
    clearTimeout(timer);
    assertWhole(root);
    assert.equal(readFileSync(join(root, 'src/shop/pricing.py'), 'utf8'), before);
    if (signal && ++killed === 200) break;
  }
  assert.equal(ask(root, 'verify').error, undefined);
  return `${killed} kills: attribution whole and source untouched after each`;
}

/** Mounts in a namespace of its own, which ends with the script. */
function disk(root) {
  const [small, cache] = [join(root, '../small'), join(root, '../cache')];
  rmSync(cache, { recursive: true, force: true });
  mkdirSync(small, { recursive: true });
  const output = execFileSync(
    'unshare',
    [
      '--mount',
      '--map-root-user',
      'bash',
      join(import.meta.dirname, 'stress/disk.sh'),
      root,
      small,
      NODE,
      CLI,
    ],
    {
      env: { ...env, XDG_CACHE_HOME: cache },
      encoding: 'utf8',
    },
  );
  const [fullRun, fullCovering, freedRun, frozenCovering, frozenRun] = output
    .trim()
    .split('\n')
    .map(JSON.parse);
  assert.equal(fullRun.status, 'passed');
  assert.equal(fullRun.problems[0].code, 'disk-full');
  assert.equal(fullCovering.testCount, 3);
  assert.deepEqual(freedRun.problems, []);
  assert.equal(frozenCovering.testCount, 3);
  assert.equal(frozenRun.status, 'passed');
  return 'full: results given, the failure to save named, earlier state whole; read-only: earlier state read, and tests run';
}

async function clients(root) {
  const editor = Workspace.open(root, { watch: true, settings: { python: PYTHON } });
  const { url, headers, close } = await serveHttp(editor);
  const overHttp = () => new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  const overStdio = () => new StdioClientTransport({ command: NODE, args: [CLI, 'mcp'], cwd: root, env });
  const calls = [
    ['run_tests', {}, /^8 passed/],
    ['tests_covering', { element: 'Cart.total' }, /3 tests run/],
    ['run_tests', { tests: ['tests/test_pricing.py'] }, /^3 passed/],
    ['verify_tests', { element: 'receipt' }, /pseudo-tested/],
    ['get_coverage', {}, /^94%/],
  ];
  const ROUNDS = 15;
  await Promise.all(
    [overHttp, ...Array(8).fill(overStdio)].map(async (transport, index) => {
      const client = new Client({ name: 'stress', version: '1' });
      await client.connect(transport());
      for (let round = 0; round < ROUNDS; round++) {
        const [name, args, expected] = calls[(index + round) % calls.length];
        const { content } = await client.callTool({ name, arguments: args }, undefined, { timeout: 120_000 });
        assert.match(content[0].text, expected);
      }
      await client.close();
    }),
  );
  await close();
  await editor.close();
  assertWhole(root);
  return `8 servers and the editor's engine, ${9 * ROUNDS} calls at once: every answer right`;
}

async function watch(root) {
  const minutes = Number(process.env.WHOTESTS_BENCH_MINUTES ?? 60);
  const child = spawn(NODE, [CLI, '--json', 'watch'], {
    cwd: root,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let passes = 0;
  createInterface(child.stdout).on('line', (line) => JSON.parse(line).status === 'passed' && passes++);
  const samples = [];
  let saves = 0;
  for (const end = Date.now() + minutes * 60_000; Date.now() < end;) {
    const before = passes;
    edit(root, ++saves);
    for (let i = 0; i < 1200 && passes === before; i++) await sleep(50);
    assert.ok(passes > before, `Save ${saves} got no verdict.`);
    await sleep(4000);
    const running = processesIn(root);
    const sum = (key) => Math.round(running.reduce((total, each) => total + each[key], 0));
    const stored = parseInt(execFileSync('du', ['-sk', join(root, '.whotests')], { encoding: 'utf8' }));
    samples.push(
      `${running.length} processes, ${sum('megabytes')} MB, ${sum('files')} open files, ${stored} kB stored`,
    );
  }
  child.kill('SIGINT');
  await once(child, 'exit');
  assertWhole(root);
  const [third, twoThirds] = [1, 2].map((n) => samples[Math.floor((n * samples.length) / 3)]);
  return `${saves} saves in ${minutes} min, each with its verdict. A third in: ${third}; two thirds: ${twoThirds}; at the end: ${samples.at(-1)}`;
}
