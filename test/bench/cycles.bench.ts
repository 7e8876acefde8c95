import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { withoutParameters } from '../../src/attribution/test-ids.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { checkout } from './corpus.ts';
import { draws, read, restore, testedFunctions, withStatement } from './live/edits.ts';
import { startWatching } from './live/session.ts';
import { table } from './measure.ts';

const CYCLES = Number(process.env.WHOTESTS_BENCH_ROUNDS ?? 200);
const STATEMENTS = [
  '_edit = #',
  '# note #',
  'if __name__ == "#":\n    _edit = 0',
  'for _edit in range(#):\n    break',
];

/** Whether many edits under watch leave the attribution of a fresh run, and whether memory grows. */
export default async function cycles(names) {
  for (const name of names.length ? names : ['boltons', 'jinja2', 'marshmallow'])
    table([await measure(name)]);
}

async function measure(name) {
  const project = checkout(name, 'live');
  const session = await startWatching(project);
  const memory = [];
  let live;
  let ran = 0;
  try {
    const functions = await testedFunctions(session.workspace, project);
    const draw = draws(2);
    let undo;
    for (let i = 1; i <= CYCLES; i++) {
      const target = functions[draw(functions.length)];
      const statement = STATEMENTS[draw(STATEMENTS.length)].replace(/(?<!^)#/, String(i));
      const [path, text] =
        undo && i % 5 === 0 ? undo : [target.path, await withStatement(session.workspace, target, statement)];
      undo = [path, read(project, path)];
      ran += (await session.save(path, text)).results.length;
      // The editor asks for it after every run.
      await session.workspace.attribution();
      if (i % Math.ceil(CYCLES / 4) !== 0) continue;
      memory.push(megabytes());
      console.log(`${name}, ${i} saves: Node's heap is ${memory.at(-1).node.toFixed(1)} MB.`);
    }
    live = await pairsOf(session.workspace);
  } finally {
    await session.close();
  }
  const [store] = execFileSync('du', ['-sk', '.whotests'], { cwd: project.root, encoding: 'utf8' }).split(
    '\t',
  );
  const [fresh, again] = [await recordAfresh(project), await recordAfresh(project)];
  restore(project);
  const only = (a, b) => [...a].filter((pair) => !b.has(pair));
  if (process.env.WHOTESTS_BENCH_VERBOSE) {
    const places = (pairs) => [...new Map(pairs.map((pair) => [pair.split(' ')[0], pair])).values()];
    console.log({ missing: places(only(fresh, live)), extra: places(only(live, fresh)) });
  }
  return {
    Project: name,
    Cycles: CYCLES,
    'Tests run': ran,
    '(test, line) pairs': fresh.size,
    Missing: only(fresh, live).length,
    Extra: only(live, fresh).length,
    'Between two fresh runs': only(fresh, again).length + only(again, fresh).length,
    'Node heap by quarter, MB': memory.map(({ node }) => node.toFixed(1)).join(', '),
    'Warm Python, MB': memory.map(({ python }) => python.toFixed(1)).join(', '),
    'Store, MB': (store / 1024).toFixed(1),
  };
}

async function recordAfresh({ root, python }) {
  rmSync(join(root, '.whotests'), { recursive: true });
  const workspace = Workspace.open(root, { settings: { python } });
  await runTests(workspace, { coverage: false });
  return pairsOf(workspace).finally(() => workspace.close());
}

/** Cases whose parameters hold a time have a new id in every run, so they count as their function. */
async function pairsOf(workspace) {
  const attribution = await workspace.attribution();
  const pairs = new Set();
  for (const id of attribution.tests) {
    const test = /\d\d:\d\d:\d\d/.test(id) ? withoutParameters(id) : id;
    for (const [{ source }, footprints] of attribution.footprintsOf([id]))
      for (const { lines } of footprints)
        for (const line of lines) pairs.add(`${source.path}:${line} ${test}`);
  }
  return pairs;
}

/** Our heap and buffers after a collection, and the resident size of the interpreters that we keep. */
function megabytes() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc(); gc()');
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const children = execFileSync('ps', ['-o', 'rss=,args=', '--ppid', String(process.pid)], {
    encoding: 'utf8',
  });
  const kept = children.split('\n').filter((line) => line.includes('whotests_plugin'));
  return {
    node: (heapUsed + arrayBuffers) / 2 ** 20,
    python: kept.reduce((sum, line) => sum + parseInt(line), 0) / 1024,
  };
}
