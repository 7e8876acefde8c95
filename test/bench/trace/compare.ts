import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isFailure } from '../../../src/history/run.ts';
import { runTests } from '../../../src/runs/run-tests.ts';
import { traceTest } from '../../../src/trace/trace-test.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { codeCoveredBy } from '../../../src/queries/covered-by.ts';
import { history } from '../../../src/workspace/results.ts';
import { checkout } from '../corpus.ts';
import { entriesOf, keep, shuffled } from '../kept.ts';
import { median } from '../measure.ts';
import { editLines, functionAt, gitIn, seededFaults } from './faults.ts';

const FAULTS_EACH = 25;
const HARMLESS = 5;
const TESTS_TRIED = 40;

/** A fault by cosmic-ray, among five new assignments in functions that the failing test runs, or else in its file. */
export async function compare({ name }) {
  const copy = checkout(name, 'trace-compare');
  const { root, python } = copy;
  const [git, log, store] = [gitIn(root), `${root}-found.jsonl`, join(root, '.whotests')];
  const open = () => Workspace.open(root, { settings: { python, timeout: 5 } });
  git('checkout', '--', '.');
  rmSync(store, { recursive: true, force: true });
  const first = open();
  await runTests(first, {});
  const attribution = await first.attribution();
  const results = first.service(history).summary().tests;
  await first.close();
  cpSync(store, `${root}-store`, { recursive: true });

  const judged = () => entriesOf(log).filter(({ test }) => test);
  for (const seed of seededFaults(copy).slice(entriesOf(log).length)) {
    if (judged().length >= FAULTS_EACH) break;
    const tests = attribution
      .testsCovering(seed.path, seed.line, seed.line)
      .map(({ id }) => id)
      .filter((id) => results.get(id)?.result.outcome === 'passed' && !/\d\d:\d\d:\d\d/.test(id))
      .slice(0, TESTS_TRIED);
    const workspace = open();
    keep(log, { ...seed, ...(tests.length > 0 && (await judge(workspace, copy, seed, tests))) });
    await workspace.close();
    git('checkout', '--', '.');
    rmSync(store, { recursive: true });
    cpSync(`${root}-store`, store, { recursive: true });
  }
  for (const each of judged().filter(({ isNamed }) => !isNamed))
    console.log(`Not named: ${JSON.stringify(each)}`);
  return {
    faults: judged().length,
    'named, and no other edit': judged().filter(({ isNamed }) => isNamed).length,
    'median, s': median(judged().map(({ seconds }) => seconds)).toFixed(1),
  };
}

async function judge(workspace, { root, source }, seed, tests) {
  editLines(root, seed.path, (lines) => lines.with(seed.line - 1, seed.text));
  const { results } = await runTests(workspace, { tests, coverage: false });
  const test = results.find((each) => isFailure(each) && tests.includes(each.id))?.id;
  if (!test) return undefined;
  const sources = await workspace.sources();
  const ran = new Set((await codeCoveredBy(workspace, test)).functions.map(({ id }) => id));
  // An overload's body is on the last line of its signature.
  const startsLine = ({ path, line, bodyLine }) =>
    bodyLine > line && !/^\s*[)\]]/.test(sources.read(path).text.split('\n')[bodyLine - 1]);
  const others = sources
    .list()
    .filter((path) => path.startsWith(`${source}/`))
    .flatMap((path) =>
      sources
        .read(path)
        .structure.definitions.map((each) => ({ ...each, path, id: `${path}::${each.name}` })),
    )
    .filter(
      (each) => each.kind !== 'class' && startsLine(each) && !functionAt(sources, seed).startsWith(each.id),
    );
  const rank = ({ id, path }) => (ran.has(id) ? 0 : path === seed.path ? 1 : 2);
  const chosen = shuffled(others, ({ id, line }) => `${seed.line} ${id} ${line}`).sort(
    (a, b) => rank(a) - rank(b),
  );
  for (const { path, bodyLine } of chosen.slice(0, HARMLESS).sort((a, b) => b.bodyLine - a.bodyLine))
    editLines(root, path, (lines) =>
      lines.toSpliced(bodyLine - 1, 0, `${/^\s*/.exec(lines[bodyLine - 1])[0]}unused = 0`),
    );
  const started = performance.now();
  const { breaking, notes } = await traceTest(workspace, { test, compare: true }).catch((error) => ({
    notes: [error.message],
  }));
  const now = breaking?.hunks.flatMap((hunk) => hunk.now).map((line) => line.trim());
  return {
    test,
    now,
    notes,
    isNamed: now?.join() === seed.text.trim(),
    seconds: (performance.now() - started) / 1000,
  };
}
