import { isFailure } from '../../../src/history/run.ts';
import { statementStarts } from '../../../src/python/statements/branches.ts';
import { runTests } from '../../../src/runs/run-tests.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { checkout } from '../corpus.ts';
import { entriesOf, keep } from '../kept.ts';
import { editLines, functionAt, gitIn, rankings, seededFaults } from './faults.ts';

const FAULTS_EACH = 25;

/** Where faults by cosmic-ray rank, without and with tracing. It goes on where an earlier call stopped. */
export async function suspects({ name }) {
  const copy = checkout(name, 'trace-faults');
  const { root, python } = copy;
  const [git, log] = [gitIn(root), `${root}-ranks.jsonl`];
  const clean = () => git('reset', '--hard', git('rev-list', '--max-parents=0', 'HEAD'));
  clean();
  const workspace = Workspace.open(root, { settings: { python, timeout: 5 } });
  const failingNow = async () =>
    (await runTests(workspace, { affected: true, coverage: false })).results.filter(isFailure);
  const brokenAnyway = new Set((await failingNow()).map(({ id }) => id));
  const faults = () => entriesOf(log).filter(({ plain }) => plain);
  for (const seed of seededFaults(copy).slice(entriesOf(log).length)) {
    if (faults().length >= FAULTS_EACH) break;
    editLines(root, seed.path, (lines) => lines.with(seed.line - 1, seed.text));
    // Committed, because an uncommitted edit would tell the ranking where to look.
    git('commit', '-qam', 'fault');
    const failing = (await failingNow()).filter(({ id }) => !brokenAnyway.has(id));
    keep(log, { ...seed, ...(failing.length > 0 && (await ranks(workspace, seed, failing))) });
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
  const ranksIn = (all) => ({
    line: all.findIndex((suspect) => suspect.path === path && suspect.line === start) + 1,
    function:
      [...new Set(all.map((each) => functionAt(sources, each)))].indexOf(
        functionAt(sources, { path, line }),
      ) + 1,
  });
  const { plain, traced } = await rankings(workspace, failing);
  return { plain: ranksIn(plain), traced: ranksIn(traced) };
}
