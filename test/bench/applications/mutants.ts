import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hashOf } from '../../../src/hash.ts';
import { verdictInputsOf } from '../../../src/verdicts/stored-verdicts.ts';
import { isKill } from '../../../src/verdicts/verdict.ts';
import { runMutants } from '../../../src/verify/mutation-run.ts';
import { functionsToVerify } from '../../../src/verify/mutation-subjects.ts';
import { recordFirst } from '../../../src/verify/record-first.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { entriesOf, keep, shuffled } from '../kept.ts';

/** How many mutants, and where the application's views and queries are. */
const SAMPLES = {
  linkding: [50, /^bookmarks\/(views\/|api\/|services\/|queries|forms|models|middlewares)/],
  mealie: [20, /^mealie\/(routes|repos)\//],
  flaskbb: [30, /^flaskbb\/(user|forum|auth|tokens)\//],
};
const HANG_SECONDS = 120;

/** Our results for a sample of the mutants that a test runs, with one job and with two, beside plain pytest's. */
export async function judgeMutants(copy) {
  const { name, root, python, env } = copy;
  const [count, folders] = SAMPLES[name];
  const row = { project: name, mutants: count };
  const statuses = [];
  let sample;
  for (const jobs of [1, 2]) {
    Object.assign(process.env, env);
    rmSync(join(root, '.whotests/verdicts'), { recursive: true, force: true });
    const workspace = Workspace.open(root, { settings: { python } });
    await recordFirst(workspace, {}, jobs);
    const inputs = await verdictInputsOf(workspace);
    const all = (await functionsToVerify(workspace, inputs, {})).subjects
      .filter(({ path }) => folders.test(path))
      .flatMap((subject) => subject.mutants('full').map((mutant) => [subject, mutant]))
      .filter(([subject, mutant]) => subject.coverageOf(mutant).usable.length > 0);
    sample = shuffled(all, ([subject, { id }]) => `${subject.path} ${subject.name} ${id}`).slice(0, count);
    const started = performance.now();
    await runMutants(workspace, inputs, { tasks: sample, depth: 'full', jobs }, {});
    row[`${jobs} at once, s`] = ((performance.now() - started) / 1000).toFixed(0);
    statuses.push(sample.map(([subject, mutant]) => subject.resultOf(mutant)));
    await workspace.close();
  }
  const kinds = sample.map(([subject, mutant], at) => {
    const [one, two] = statuses.map((all) => all[at]);
    const fails = failsPlainly(copy, subject, mutant);
    const isUndecided = [one, two].some(({ status }) => status === 'unverified' || status === 'blocked');
    const agrees = [one, two].every(({ status }) => isKill(status) === fails);
    if (isUndecided || !agrees)
      console.log(
        `${subject.path}:${mutant.line} \`${mutant.replacement}\`: ${one.status}, ${two.status} ${two.reason ?? ''}; pytest ${fails ? 'fails' : 'passes'}`,
      );
    return isUndecided ? 'undecided' : !agrees ? 'differ' : fails ? 'both caught' : 'both missed';
  });
  for (const kind of ['both caught', 'both missed', 'undecided', 'differ'])
    row[kind] = kinds.filter((each) => each === kind).length;
  return { ...row, 'only crash': statuses[1].filter(({ status }) => status === 'crash').length };
}

function failsPlainly({ root, python, env }, { path, file }, { start, end, replacement }) {
  const { text } = file.source;
  const [mutated, log] = [text.slice(0, start) + replacement + text.slice(end), `${root}-mutants.jsonl`];
  const key = hashOf(path + mutated);
  if (!entriesOf(log).some((each) => each.key === key)) {
    writeFileSync(join(root, path), mutated);
    // Bytecode is trusted by size and second, so the mutant's must never be written.
    const options = { cwd: root, env, timeout: 1000 * HANG_SECONDS, killSignal: 'SIGKILL' };
    const { status } = spawnSync(
      python,
      ['-B', '-m', 'pytest', '-qx', '--tb=no', '-p', 'no:cacheprovider'],
      options,
    );
    writeFileSync(join(root, path), text);
    keep(log, { key, fails: status !== 0 });
  }
  return entriesOf(log).find((each) => each.key === key).fails;
}
