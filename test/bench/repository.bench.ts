import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { venvProgram } from '../support/python.ts';
import { tokens } from '../support/tokens.ts';
import { checkout, HOME } from './corpus.ts';
import { interleave, median, spread, table, timed, WHOTESTS } from './measure.ts';

function succeeded(project, command) {
  const run = timed(project, command);
  if (run.status !== 0) throw new Error(`${command.join(' ')}: ${run.stdout}${run.stderr}`);
  return run;
}

// At a commit, the analysis sees no recording, and reads from its cache as it does after a clone.
const ANALYZE = [...WHOTESTS, 'repo', 'analyze', '.', '--ref', 'HEAD'];

async function speed(project) {
  const radon = [venvProgram('radon', join(project.root, '.venv')), 'cc', project.source];
  const reply = succeeded(project, ANALYZE).stdout;
  const time = (command) => () => succeeded(project, command).seconds;
  const { ours, all, sources } = await interleave({
    ours: time(ANALYZE),
    all: time(radon),
    sources: time([...radon, '--ignore', 'tests']),
  });
  const against = (peer) => `${spread(peer)}, ${(median(peer) / median(ours)).toFixed(2)}×`;
  return {
    project: project.name,
    'ours, s': spread(ours),
    '`radon cc`, s': against(all),
    'with `--ignore tests`, s': against(sources),
    'reply, tokens': tokens(reply),
  };
}

/** The static estimate against a real run of the same commit. */
function accuracy(project) {
  if (!existsSync(join(project.root, '.whotests'))) timed(project, [...WHOTESTS, 'run']);
  const read = (command) => JSON.parse(succeeded(project, [...command, '--json', '--limit', '10000']).stdout);
  const [guess, truth] = [read(ANALYZE), read([...WHOTESTS, 'repo', 'analyze', '.'])];
  if (guess.coverageFrom.length > 0 || truth.coverageFrom.length === 0)
    throw new Error('The two are not a guess and a run.');
  const untested = ({ files }) =>
    files.flatMap(({ path, untested }) => untested.map((name) => `${path}::${name}`));
  const neediest = ({ files }) => files.slice(0, 5).map(({ path }) => path);
  const shared = (of) => of(guess).filter((item) => of(truth).includes(item)).length;
  return {
    project: project.name,
    estimate: `${guess.percent.toFixed(0)}%`,
    measured: `${truth.percent.toFixed(0)}%`,
    'functions called untested': untested(guess).length,
    'of those, truly': shared(untested),
    'truly untested': untested(truth).length,
    'neediest five in common': shared(neediest),
  };
}

export default async function (names) {
  const cache = join(HOME, 'repository', 'cache');
  const open = (name) => {
    const project = checkout(name, 'repository', ['radon']);
    return { ...project, env: { ...project.env, XDG_CACHE_HOME: cache } };
  };
  const chosen = (names.length > 0 ? names : ['networkx', 'boltons', 'click', 'jinja2', 'marshmallow']).map(
    open,
  );
  const rows = [];
  for (const project of chosen) rows.push(await speed(project));
  table(rows);
  console.log();
  // Without its optional packages, networkx skips tests that the estimate rightly counts.
  const judged = chosen.filter(({ name }) => name !== 'networkx');
  if (judged.length > 0) table(judged.map(accuracy));
  rmSync(cache, { recursive: true, force: true });
}
