import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { testOf } from '../../../src/attribution/recording.ts';
import { splitTestId } from '../../../src/attribution/test-ids.ts';
import { codeCoveredBy } from '../../../src/queries/covered-by.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { entriesOf, keep, shuffled } from '../kept.ts';
import { timed, WHOTESTS } from '../measure.ts';

/** How many views of each application are sampled, from those that a test requests. */
const VIEWS = { linkding: 4, mealie: 3, flaskbb: 3 };
/** The default of `verify_tests`. */
const BUDGET = '45';

const ask = (copy, ...args) => {
  const { stdout, seconds } = timed(copy, [...WHOTESTS, '--json', ...args]);
  return { ...JSON.parse(stdout), seconds };
};

/** Each with the files of the tests that request it or run it. */
async function viewsOf(copy) {
  timed(copy, [...WHOTESTS, 'run', '--affected']);
  const workspace = Workspace.open(copy.root);
  const attribution = await workspace.attribution();
  const run = new Set();
  for (const test of attribution.tests)
    for (const { id } of (await codeCoveredBy(workspace, test)).functions) run.add(id);
  await workspace.close();
  const routes = attribution.recording.application.routes.filter(({ view }) =>
    view.startsWith(`${copy.source}/`),
  );
  const requested = routes.filter(({ requests }) => requests.length > 0);
  // Some suites call their views without a client.
  const tested = requested.length > 0 ? requested : routes.filter(({ view }) => run.has(view));
  return shuffled([...new Set(tested.map(({ view }) => view))], String)
    .slice(0, VIEWS[copy.name])
    .map((view) => {
      const requesting = routes
        .filter((each) => each.view === view)
        .flatMap(({ requests }) => requests.flatMap(([, , contexts]) => contexts));
      const tests = [
        ...requesting.map((context) => attribution.tests[testOf(context)]),
        ...ask(copy, 'covering', view).tests.map(({ id }) => id),
      ];
      return { view, files: [...new Set(tests.map((id) => splitTestId(id).path))] };
    });
}

/** The command verifies one view from a recording and no stored verdict, in turn with a plain run of the suite. */
export async function verifyViews(copy) {
  const rows = [];
  for (const { view } of await viewsOf(copy)) {
    rmSync(join(copy.root, '.whotests/verdicts'), { recursive: true, force: true });
    const plain = timed(copy, [copy.python, '-m', 'pytest', '-q']).seconds;
    const { counts, tried, seconds } = ask(copy, 'verify', view, '--budget', BUDGET, '--no-assertions');
    const undecided = counts.pending + counts.unverified;
    rows.push({
      view,
      mutants: tried,
      undecided,
      seconds: seconds.toFixed(1),
      'against the suite': (seconds / plain).toFixed(2),
    });
  }
  return rows;
}

/** Removes each file that tests a view, generates tests for it with the default budget, and verifies it. */
export async function generateForViews(copy) {
  const { root, python, env } = copy;
  const [log, ini] = [`${root}-generated.jsonl`, join(root, 'pytest.ini')];
  const options = readFileSync(ini, 'utf8');
  for (const { view, files } of (await viewsOf(copy)).slice(entriesOf(log).length)) {
    let written;
    try {
      for (const file of files) rmSync(join(root, file));
      timed(copy, [...WHOTESTS, 'run', '--affected']);
      const { testCode, testPath, tests = [], seconds, ...rest } = ask(copy, 'generate', view);
      let passes = 0;
      if (testCode) {
        writeFileSync((written = join(root, testPath)), testCode);
        writeFileSync(ini, `${options.trimEnd()} ${testPath}\n`);
        while (
          passes < 3 &&
          spawnSync(python, ['-m', 'pytest', '-q', testPath], { cwd: root, env }).status === 0
        )
          passes++;
      }
      const { counts } = ask(copy, 'verify', view, '--no-assertions');
      keep(log, { view, tests: tests.length, passes, seconds, counts, testCode, rest });
    } finally {
      if (written) rmSync(written);
      spawnSync('git', ['checkout', '--', '.'], { cwd: root });
    }
  }
  return entriesOf(log).map(({ view, tests, passes, seconds, counts }) => ({
    view,
    tests,
    'passes of 3': passes,
    seconds: seconds.toFixed(0),
    mutants: Object.values(counts).reduce((sum, count) => sum + count),
    caught: counts.assertion + counts.timeout,
    'only crash': counts.crash,
  }));
}
