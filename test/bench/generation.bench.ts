import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadParser } from '../../src/python/parser.ts';
import { HOME } from './corpus.ts';
import { judge, withBareCopy } from './generation/judge.ts';
import { chosenModules } from './generation/modules.ts';
import { table, WHOTESTS } from './measure.ts';

// WhoTests' time includes its confirming runs. A mutant that times out counts as killed. mutmut refuses a
// suite with no ordinary passing test. Each suite also runs in two shuffled orders.

const SECONDS = Number(process.env.WHOTESTS_BENCH_SECONDS ?? 10);
// Each step's result is kept here, so a stopped run carries on. Delete a file, or the folder, to measure again.
const RESULTS = join(HOME, `generation-results-${SECONDS}s`);

const GENERATORS = {
  whotests(module, { run }) {
    const [node, cli] = WHOTESTS;
    const { stdout, stderr, status } = run(node, [
      cli,
      'generate',
      module.path,
      '--budget',
      `${SECONDS}`,
      '--no-ai',
      '--json',
    ]);
    return status === 0 ? { code: JSON.parse(stdout).testCode } : { code: '', error: stdout + stderr };
  },
  // Its search alone gets the time. SIMPLE keeps every assertion, of which the default keeps a subset, slowly.
  pynguin(module, { root, run, tool }) {
    const where = ['--project-path', root, '--output-path', 'out', '--module-name', module.name];
    const how = ['--maximum-search-time', `${SECONDS}`, '--assertion-generation', 'SIMPLE', '--seed', '1'];
    const env = { PYNGUIN_DANGER_AWARE: '1', PYTHONHASHSEED: '0', HOME: root };
    const { stdout, stderr } = run(tool('pynguin'), [...where, ...how], env, SECONDS + 80);
    const file = join(root, 'out', `test_${module.name.split('.').at(-1)}.py`);
    return existsSync(file)
      ? { code: readFileSync(file, 'utf8') }
      : { code: '', error: (stdout + stderr).slice(-1500) };
  },
};

/** Arguments are projects, modules or tools. `report` prints what has been measured, and runs nothing. */
export default async function (words) {
  await loadParser();
  mkdirSync(RESULTS, { recursive: true });
  const named = (all, namesOf) => {
    const some = all.filter((each) => namesOf(each).some((name) => words.includes(name)));
    return some.length > 0 ? some : all;
  };
  const tools = named(Object.keys(GENERATORS), (tool) => [tool]);
  const step = (name, wanted, work) => {
    const file = join(RESULTS, `${name}.json`);
    if (!existsSync(file) && wanted) writeFileSync(file, JSON.stringify(work()));
    return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
  };
  const results = named(chosenModules(), ({ name, project }) => [name, project.name]).map((module) => {
    const [ours, theirs] = Object.entries(GENERATORS).map(([tool, generate]) => {
      const wanted = tools.includes(tool) && !words.includes('report');
      const made = step(`${module.name}.${tool}.tests`, wanted, () =>
        withBareCopy(module, (copy) => {
          const started = performance.now();
          return { ...generate(module, copy), seconds: (performance.now() - started) / 1000 };
        }),
      );
      const verdict = made && step(`${module.name}.${tool}.verdict`, wanted, () => judge(module, made.code));
      return verdict && { ...made, ...verdict };
    });
    return { name: module.name, ours, theirs };
  });

  const share = ([some, all]) => (all ? (100 * some) / all : 100);
  const both = ({ ours, theirs }, show) =>
    [ours, theirs].map((each) => (each ? show(each) : '-')).join(' / ');
  table(
    results.map((result) => ({
      Module: result.name,
      Branches: (result.ours ?? result.theirs)?.branches[1] ?? '-',
      'Covered, %': both(result, ({ branches }) => share(branches).toFixed(0)),
      Mutants: Math.max(result.ours?.mutants[1] ?? 0, result.theirs?.mutants[1] ?? 0),
      'Killed, %': both(
        result,
        ({ mutants, undecided }) => `${share(mutants).toFixed(0)}${undecided ? '?' : ''}`,
      ),
      Cases: both(result, ({ cases }) => cases),
      Failing: both(result, ({ failing }) => failing),
      Seconds: both(result, ({ seconds }) => seconds.toFixed(0)),
    })),
  );
  console.log(
    '\nEach pair is WhoTests / Pynguin. ? marks a suite that mutmut refused, which the means leave out.',
  );
  for (const measure of ['branches', 'mutants']) {
    const isKnown = (each) => each && !(measure === 'mutants' && each.undecided);
    const done = results.filter(({ ours, theirs }) => isKnown(ours) && isKnown(theirs));
    const mean = (side) =>
      (done.reduce((sum, each) => sum + share(each[side][measure]), 0) / done.length).toFixed(1);
    const level = done.filter(({ ours, theirs }) => ours[measure][0] >= theirs[measure][0]).length;
    console.log(
      `${measure}: mean ${mean('ours')}% against ${mean('theirs')}%; at least Pynguin's on ${level} of ${done.length}`,
    );
  }
}
