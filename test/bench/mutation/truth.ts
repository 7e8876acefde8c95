import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { counted } from '../../../src/grouped.ts';
import { hashOf } from '../../../src/hash.ts';
import { isKill } from '../../../src/verdicts/verdict.ts';
import { runMutants } from '../../../src/verify/mutation-run.ts';
import { functionsToVerify } from '../../../src/verify/mutation-subjects.ts';
import { recordFirst } from '../../../src/verify/record-first.ts';
import { verdictInputsOf } from '../../../src/verdicts/stored-verdicts.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { checkout, HOME } from '../corpus.ts';
import { table } from '../measure.ts';

/** From the projects whose suites are quick enough to run once for each mutant. */
export const SAMPLES = { marshmallow: 120, jinja2: 80, bioframe: 50, aiojobs: 50 };

const HANG_SECONDS = 30;
/** After this long the sample is cut short. The next run goes on from there. */
const SLICE_SECONDS = Number(process.env.WHOTESTS_BENCH_SECONDS ?? Infinity);

/** Whether plain pytest fails once the mutant is written into a copy. Answers are kept, so a run can resume. */
function oracle(name) {
  const copy = checkout(name, 'mutation-truth');
  const file = join(HOME, 'mutation-truth', `${name}.json`);
  const known = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  const restore = () => spawnSync('git', ['checkout', '--', '.'], { cwd: copy.root });
  const pytest = (more, env) =>
    spawnSync(
      copy.python,
      ['-m', 'pytest', '-q', '--tb=no', '-p', 'no:cacheprovider', ...copy.args, ...more],
      {
        cwd: copy.root,
        env: { ...copy.env, ...env },
        encoding: 'utf8',
        timeout: HANG_SECONDS * 1000,
        killSignal: 'SIGKILL',
      },
    );
  restore();
  known.failing ??= [...pytest(['-rfE']).stdout.matchAll(/^(?:FAILED|ERROR) (.*?)(?: - .*)?$/gm)].map(
    ([, id]) => id,
  );
  return (path, text) => {
    const key = hashOf(path + text);
    if (key in known) return known[key];
    if (process.uptime() > SLICE_SECONDS) return undefined;
    writeFileSync(join(copy.root, path), text);
    // Bytecode is trusted by size and second, so the mutant's must never be written.
    const { status } = pytest(['-x', ...known.failing.flatMap((id) => ['--deselect', id])], {
      PYTHONDONTWRITEBYTECODE: '1',
    });
    restore();
    known[key] = status !== 0;
    writeFileSync(file, JSON.stringify(known));
    return known[key];
  };
}

/** Our result for mutants drawn evenly from all of a project's, beside plain pytest's. */
export async function truth(name) {
  const project = checkout(name, 'mutation');
  rmSync(join(project.root, '.whotests/verdicts'), { recursive: true, force: true });
  const workspace = Workspace.open(project.root, { settings: { python: project.python } });
  await recordFirst(workspace, {}, undefined);
  const verdictInputs = await verdictInputsOf(workspace);
  const { subjects } = await functionsToVerify(workspace, verdictInputs, {});
  const sample = subjects
    .filter(({ path }) => path.startsWith(`${project.source}/`))
    .flatMap((subject) =>
      subject
        .mutants('full')
        // With a part of a suite, most mutants would be in code that it never runs.
        .filter((mutant) => !project.options || subject.isTriable(mutant))
        .map((mutant) => [subject, mutant, hashOf(`${subject.path} ${subject.name} ${mutant.id}`)]),
    )
    .sort((a, b) => (a[2] < b[2] ? -1 : 1))
    .slice(0, SAMPLES[name]);
  const failsPlainly = oracle(name);
  const expected = sample.map(([{ path, file }, { start, end, replacement }]) =>
    failsPlainly(path, file.source.text.slice(0, start) + replacement + file.source.text.slice(end)),
  );
  if (expected.includes(undefined)) sample.length = expected.indexOf(undefined);
  const tasks = sample.filter(([subject, mutant]) => subject.isTriable(mutant));
  await runMutants(workspace, verdictInputs, { tasks, depth: 'full', jobs: undefined }, {});
  await workspace.close();

  const row = {
    project: name,
    mutants: sample.length,
    'both caught': 0,
    'both missed': 0,
    unverified: 0,
    differ: 0,
    'only crash': 0,
  };
  sample.forEach(([subject, mutant], index) => {
    const result = subject.resultOf(mutant);
    const status =
      result?.status ?? (subject.coverageOf(mutant).tests.length > 0 ? 'unverified' : 'uncovered');
    const column =
      status === 'unverified'
        ? status
        : isKill(status) !== expected[index]
          ? 'differ'
          : expected[index]
            ? 'both caught'
            : 'both missed';
    row[column]++;
    if (status === 'crash') row['only crash']++;
    if (column === 'unverified' || column === 'differ') {
      console.log(
        `${subject.path}:${mutant.line} \`${mutant.replacement}\`: ${status} ${result?.killer ?? result?.reason ?? ''}; pytest ${expected[index] ? 'fails' : 'passes'}`,
      );
    }
  });
  table([row]);
  table([Object.fromEntries(counted(sample.map(([, { operator }]) => operator)))]);
}
