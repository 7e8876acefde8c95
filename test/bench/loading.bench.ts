import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { prepareVenv, PYTHON } from '../support/python.ts';
import { HOME } from './corpus.ts';
import { jsonOf, recorded } from './loading/recorded.ts';
import { interleave, median, ROUNDS, spread, table, timed, WHOTESTS } from './measure.ts';

const REAL = {
  marshmallow3: { element: 'src/marshmallow/schema.py::Schema::dump', peer: true },
  // json.load would need about 10 GB for this one.
  jinja2: { element: 'src/jinja2/environment.py::Template::render', peer: false },
};
/** By their number of modules. */
const GENERATED = { generated: 2_000, 'generated-x10': 20_000 };
const WARM_QUERIES = 50;

export default async function (names) {
  for (const name of names.length > 0 ? names : [...Object.keys(REAL), ...Object.keys(GENERATED)]) {
    console.log(`\n### ${name}\n`);
    await (name in GENERATED ? generated(name) : real(name));
  }
}

async function real(name) {
  const project = recorded(name);
  const { element, peer } = REAL[name];
  jsonOf(project);
  const load = [project.python, '-c', 'import json; json.load(open("coverage.json"))'];
  await starts(project, element, peer ? { 'Python json.load': () => succeeded(timed(project, load)) } : {});
  await served(project, element, {});
}

async function generated(name) {
  const project = { root: join(HOME, 'coverage-files', name), env: process.env };
  if (!existsSync(join(project.root, 'coverage.json'))) {
    // An earlier attempt may have been stopped half way.
    rmSync(project.root, { recursive: true, force: true });
    prepareVenv();
    execFileSync(PYTHON, [
      join(import.meta.dirname, 'loading/generate.py'),
      project.root,
      `${GENERATED[name]}`,
    ]);
  }
  const step = (i) => `big/part_${1 + (i % 30)}/module_${50 * (1 + (i % 30)) + (i % 50)}.py::step_${i % 10}`;
  await starts(project, step(0), {}, name === 'generated' ? ROUNDS : Math.min(ROUNDS, 2));
  await served(project, step(0), {
    tests_covering: (i) => ({ element: step(i) }),
    code_covered_by: (i) => ({
      test: `tests/part_${Math.floor(i / 50)}/test_group_${i}.py::test_case_${40 * i}`,
    }),
  });
}

/** Whole commands that answer one question: with nothing cached, and then again. */
async function starts(project, element, peers, rounds = ROUNDS) {
  if (rounds === 0) return;
  const contenders = { ...peers };
  for (const file of ['coverage.json', '.coverage']) {
    const size = Math.round(statSync(join(project.root, file)).size / 1e6);
    const ask = () => succeeded(timed(project, [...WHOTESTS, '--coverage-file', file, 'covering', element]));
    contenders[`${file} (${size} MB), first start`] = () => (forget(project), ask());
    contenders[`${file}, second start`] = ask;
  }
  contenders['node, doing nothing'] = () => succeeded(timed(project, [process.execPath, '-e', '']));
  contenders['whotests --version'] = () => succeeded(timed(project, [...WHOTESTS, '--version']));
  const samples = await interleave(contenders, rounds);
  table(
    Object.entries(samples).map(([Command, runs]) => ({
      Command,
      Seconds: spread(runs.map(({ seconds }) => seconds)),
      'Peak MB': median(runs.map(({ megabytes }) => megabytes)).toFixed(0),
    })),
  );
  const seconds = (name) =>
    median(
      Object.entries(samples)
        .find(([key]) => name.test(key))[1]
        .map((run) => run.seconds),
    );
  const floor = seconds(/^node/);
  for (const file of ['coverage.json', '.coverage']) {
    const [first, second] = ['first', 'second'].map((start) =>
      seconds(new RegExp(`^${file}.* ${start} start`)),
    );
    const [whole, net] = [first / second, (first - floor) / (second - floor)].map((ratio) =>
      ratio.toFixed(1),
    );
    console.log(`${file}: a second start is ${whole} times quicker; ${net} times without Node's own start.`);
  }
}

/** Calls to a running server, so without Node's start: the first, the first after a restart, and warm ones. */
async function served(project, element, queries) {
  console.log('\n| MCP call | Milliseconds | Progress reports |\n| --- | --- | --- |');
  forget(project);
  for (const start of ['first start', 'second start']) {
    const client = new Client({ name: 'bench', version: '1' });
    const [command, ...args] = [...WHOTESTS, '--coverage-file', 'coverage.json', 'mcp'];
    await client.connect(new StdioClientTransport({ command, args, cwd: project.root }));
    const measure = async (label, name, calls) => {
      const times = [];
      let reports = 0;
      for (const call of calls) {
        const started = performance.now();
        const options = { timeout: 600_000, onprogress: () => reports++ };
        const result = await client.callTool({ name, arguments: call }, undefined, options);
        if (result.isError) throw new Error(result.content[0].text);
        times.push(performance.now() - started);
      }
      console.log(`| ${label} | ${spread(times, 1)} | ${reports} |`);
    };
    await measure(`coverage.json, ${start}`, 'tests_covering', [{ element }]);
    for (const [name, call] of start === 'first start' ? Object.entries(queries) : []) {
      await measure(
        `${name}, warm`,
        name,
        Array.from({ length: WARM_QUERIES }, (_, i) => call(i + 1)),
      );
    }
    await client.close();
  }
}

const forget = ({ root }) => rmSync(join(root, '.whotests'), { recursive: true, force: true });

function succeeded(run) {
  if (run.status !== 0) throw new Error(run.stderr);
  return run;
}
