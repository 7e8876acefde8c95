import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFailure } from '../../../src/history/run.ts';
import { definitionsAround } from '../../../src/python/definitions.ts';
import { statementStarts } from '../../../src/python/statements/branches.ts';
import { suspectsOf } from '../../../src/repair/suspects/find-suspects.ts';
import { traceLeads } from '../../../src/repair/suspects/leads.ts';
import { runTests } from '../../../src/runs/run-tests.ts';
import { withTracer } from '../../../src/trace/tracer.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { checkout, HOME } from '../corpus.ts';

const FAULTS_EACH = 25;
const jsonLines = (file) =>
  existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean).map(JSON.parse) : [];

/** Where faults by cosmic-ray rank, without and with tracing. It goes on where an earlier call stopped. */
export async function suspects({ name }) {
  const { root, python, source } = checkout(name, 'trace-faults');
  const [seeds, log] = ['seeds', 'ranks'].map((kind) => join(HOME, 'trace-faults', `${name}-${kind}.jsonl`));
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', ...args], {
      cwd: root,
    });
  const clean = () => git('reset', '--hard', git('rev-list', '--max-parents=0', 'HEAD').toString().trim());
  clean();
  if (!existsSync(seeds)) {
    const seeder = checkout('marshmallow', 'repair-seeder', ['cosmic-ray']).python;
    writeFileSync(
      seeds,
      execFileSync(seeder, [join(import.meta.dirname, '../repair/seed.py'), source, '80', '80'], {
        cwd: root,
      }),
    );
  }
  const workspace = Workspace.open(root, { settings: { python, timeout: 5 } });
  const failingNow = async () =>
    (await runTests(workspace, { affected: true, coverage: false })).results.filter(isFailure);
  const brokenAnyway = new Set((await failingNow()).map(({ id }) => id));
  const faults = () => jsonLines(log).filter(({ plain }) => plain);
  for (const seed of jsonLines(seeds).slice(jsonLines(log).length)) {
    if (faults().length >= FAULTS_EACH) break;
    const file = join(root, seed.path);
    writeFileSync(
      file,
      readFileSync(file, 'utf8')
        .split('\n')
        .with(seed.line - 1, seed.text)
        .join('\n'),
    );
    // Committed, because an uncommitted edit would tell the ranking where to look.
    git('commit', '-qam', 'fault');
    const failing = (await failingNow()).filter(({ id }) => !brokenAnyway.has(id));
    appendFileSync(
      log,
      `${JSON.stringify({ ...seed, ...(failing.length > 0 && (await ranks(workspace, seed, failing))) })}\n`,
    );
    clean();
  }
  await workspace.close();
  const within = (kind, most) =>
    ['plain', 'traced']
      .map((way) => faults().filter((each) => each[way][kind] > 0 && each[way][kind] <= most).length)
      .join(' → ');
  return {
    faults: faults().length,
    'line first': within('line', 1),
    'line in top 5': within('line', 5),
    'function in top 3': within('function', 3),
  };
}

async function ranks(workspace, { path, line }, failing) {
  const sources = await workspace.sources();
  const start = statementStarts(sources.read(path).structure)(line);
  const functionOf = (place) =>
    `${place.path} ${definitionsAround(sources.read(place.path).structure, place.line).at(-1)?.name}`;
  const ranksIn = (all) => ({
    line: all.findIndex((suspect) => suspect.path === path && suspect.line === start) + 1,
    function: [...new Set(all.map(functionOf))].indexOf(functionOf({ path, line })) + 1,
  });
  const leads = await withTracer(
    workspace,
    failing.map(({ id }) => id),
    {},
    (tracer) => traceLeads(tracer, failing, 10),
  );
  const plain = await suspectsOf(workspace, failing);
  return { plain: ranksIn(plain), traced: ranksIn(await suspectsOf(workspace, failing, leads)) };
}
