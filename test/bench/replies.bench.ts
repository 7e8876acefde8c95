import { existsSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { getRun } from '../../src/workspace/results.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { venvProgram } from '../support/python.ts';
import { tokens } from '../support/tokens.ts';
import { checkout } from './corpus.ts';
import { restore } from './live/edits.ts';
import { interleave, spread, table, timed, WHOTESTS } from './measure.ts';
import { factsIn, faults } from './replies/faults.ts';

// Seeded faults that hang a test or break an import are passed over. The truth is `pytest --tb=short` on the
// first failing test: its deepest place in the project, the exception, and every number and string on the
// line that says what differs.

const FAILURES_PER_PROJECT = Number(process.env.WHOTESTS_BENCH_FAILURES ?? 10);

/** The size of replies, what they still hold, and on networkx how long those take that run no test. */
export default async function replies(names) {
  const chosen = names.length ? names : ['boltons', 'jinja2', 'marshmallow', 'networkx'];
  const [sizes, contents] = [[], []];
  for (const name of chosen.filter((each) => each !== 'networkx')) {
    const project = checkout(name, 'replies', ['pytest-cov']);
    restore(project);
    rmSync(join(project.root, '.whotests'), { recursive: true, force: true });
    const client = await connect(project, [...WHOTESTS, 'mcp']);
    try {
      const { size, content } = await measure(project, client.call);
      sizes.push(size);
      contents.push(content);
      for (const row of [size, content]) console.error(Object.values(row).join(' | '));
    } finally {
      await client.close();
      restore(project);
    }
  }
  if (sizes.length > 0) [sizes, contents].forEach(table);
  if (chosen.includes('networkx')) table(await waits(checkout('networkx', 'replies', ['pytest-cov'])));
}

async function connect({ root, env }, [command, ...args]) {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(new StdioClientTransport({ command, args, cwd: root, env }));
  const call = async (name, args = {}) => {
    const { content } = await client.callTool({ name, arguments: args }, undefined, { timeout: 3_600_000 });
    return content[0].text;
  };
  return { call, close: () => client.close() };
}

async function measure(project, call) {
  const pytest = (...args) =>
    timed(project, [project.python, '-m', 'pytest', ...project.args, ...args]).stdout;
  await call('run_tests', { wait: 3000 });
  const workspace = Workspace.open(project.root);
  const seeded = [];
  let size;
  for (const { path, line, tests } of faults(project, await workspace.attribution())) {
    const run = await call('run_tests', { tests, fail_fast: true, timeout: 5 });
    const id = (await getRun(workspace)).results.find(({ failure }) => failure)?.id;
    const usable = id && run.startsWith('1 ') && !/timed out|crashed|collection-error|conftest/.test(run);
    if (usable) {
      const facts = factsIn(pytest('--tb=short', '-q', id));
      const failure = await call('get_failure', { test: id });
      seeded.push({
        run: holds(run, facts, id),
        failure: holds(failure, facts, id),
        tokens: tokens(failure),
      });
      if (process.env.WHOTESTS_BENCH_VERBOSE)
        console.log(`${path}:${line}`, seeded.at(-1), facts, `\n${run}\n${failure}\n`);
      size ??= await sizesOf(project, call, pytest, id);
    }
    if (seeded.length === FAILURES_PER_PROJECT) break;
  }
  await workspace.close();
  const share = (reply, fact) => `${seeded.filter((each) => each[reply][fact]).length} of ${seeded.length}`;
  const content = {
    Project: project.name,
    'run_tests: place': share('run', 'place'),
    'run_tests: values': share('run', 'values'),
    'get_failure: place': share('failure', 'place'),
    'get_failure: values': share('failure', 'values'),
    'get_failure tokens': spread(
      seeded.map((each) => each.tokens),
      0,
    ),
  };
  return { size, content };
}

function holds(reply, { path, line, values }, id) {
  const place = reply.includes(`${path}:${line}`) || (id.startsWith(path) && reply.includes(`line ${line}`));
  return { place, values: values.every((value) => reply.includes(value)) };
}

/** Four steps with a fault in place: list, run with coverage, look at one failure, look at the coverage. */
async function sizesOf(project, call, pytest, id) {
  const { name, source } = project;
  const ours = {
    List: tokens(await call('list_tests')),
    Run: tokens(await call('run_tests', { wait: 3000 })),
    Failure: tokens(await call('get_failure', { test: id })),
    Coverage: tokens(await call('get_coverage')),
  };
  const total = Object.values(ours).reduce((a, b) => a + b);
  const list = tokens(pytest('--collect-only', '-q'));
  const steps = (...style) =>
    list + tokens(pytest(...style, `--cov=${source}`)) + tokens(pytest(...style, id));
  const against = (theirs) => `${theirs} (${(100 - (100 * total) / theirs).toFixed(1)}% less)`;
  return {
    Project: name,
    ...ours,
    Together: total,
    'pytest -v': against(steps('-v')),
    'pytest -q --tb=short': against(steps('-q', '--tb=short')),
    'mcp-pytest-runner': against(await peerTokens(project, id)),
  };
}

/** The first three steps: it has no coverage. It runs the `pytest` on the path, and does not start with mcp 2. */
async function peerTokens(project, id) {
  const { root } = checkout('boltons', 'replies-peer', ['mcp-pytest-runner==0.2.1', 'mcp<2']);
  const env = { ...project.env, PATH: [dirname(project.python), project.env.PATH].join(delimiter) };
  const peer = await connect({ ...project, env }, [venvProgram('mcp-pytest-runner', join(root, '.venv'))]);
  try {
    const replies = [
      await peer.call('discover_tests'),
      await peer.call('execute_tests', { node_ids: [], timeout: 3000 }),
      await peer.call('execute_tests', { node_ids: [id] }),
    ];
    const vain = replies.find((reply) => !reply.includes(id.split('[')[0]));
    if (vain !== undefined) throw new Error(`mcp-pytest-runner did not reach ${id}: ${vain.slice(0, 300)}`);
    // Its JSON is indented, which is no part of what it says.
    return replies.reduce((sum, reply) => sum + tokens(JSON.stringify(JSON.parse(reply))), 0);
  } finally {
    await peer.close();
  }
}

/** Each reply from a new process, so that nothing is in memory. */
async function waits(project) {
  const whotests = (...args) => timed(project, [...WHOTESTS, ...args]);
  if (!existsSync(join(project.root, '.whotests/recordings'))) whotests('run');
  const path = 'networkx/algorithms/shortest_paths/weighted.py';
  const test = 'networkx/algorithms/shortest_paths/tests/test_weighted.py';
  const commands = [
    ['list'],
    ['list', test],
    ['list', '-k', 'dijkstra and not bidirectional'],
    ['list', '-m', 'slow'],
    ['failure'],
    ['health'],
    ['coverage'],
    ['covering', `${path}::dijkstra_path`],
    ['covered-by', test],
    ['affected'],
  ];
  whotests('list', '-k', 'collect');
  const samples = await interleave(
    Object.fromEntries(commands.map((args) => [args.join(' '), () => whotests(...args)])),
  );
  return Object.entries(samples).map(([command, runs]) => ({
    Command: `\`${command.replace('networkx/algorithms/shortest_paths', '…')}\``,
    Seconds: spread(runs.map(({ seconds }) => seconds)),
    Tokens: tokens(runs[0].stdout),
    'Exit code': runs[0].status,
  }));
}
