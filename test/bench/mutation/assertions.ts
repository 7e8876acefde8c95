import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { counted } from '../../../src/grouped.ts';
import { verdictInputsOf } from '../../../src/verdicts/stored-verdicts.ts';
import { functionsToVerify } from '../../../src/verify/mutation-subjects.ts';
import { recordFirst } from '../../../src/verify/record-first.ts';
import { verifyTests } from '../../../src/verify/verify-tests.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { checkout } from '../corpus.ts';
import { shuffled } from '../kept.ts';
import { spread, table } from '../measure.ts';

const SURVIVORS = 50;
/** So that no one function fills the sample. */
const MOST_OF_FUNCTION = 3;
const VERBOSE = process.env.WHOTESTS_BENCH_VERBOSE;

/** Verifies functions in a seeded order until it has enough survivors. Plain pytest then judges each assertion. */
export async function assertions(name) {
  const project = checkout(name, 'mutation');
  rmSync(join(project.root, '.whotests/verdicts'), { recursive: true, force: true });
  const workspace = Workspace.open(project.root, { settings: { python: project.python } });
  await recordFirst(workspace, {}, undefined);
  const { subjects } = await functionsToVerify(workspace, await verdictInputsOf(workspace), {});
  // A survivor that runs at import costs a run of the whole suite.
  const own = subjects.filter(
    (each) =>
      each.path.startsWith(`${project.source}/`) &&
      each.reach === 'executed' &&
      !each.mutants('quick').some((mutant) => each.coverageOf(mutant).atImport),
  );
  const [sample, seconds] = [[], []];
  for (const subject of shuffled(own, ({ path, name }) => `${path} ${name}`)) {
    if (sample.length >= SURVIVORS) break;
    const request = { element: `${subject.path}::${subject.name}`, budgetSeconds: 15 };
    if ((await verifyTests(workspace, { ...request, assertions: false })).counts.survived === 0) continue;
    const started = performance.now();
    const { functions } = await verifyTests(workspace, request);
    seconds.push((performance.now() - started) / 1000);
    const { survivors, verdict } = functions.find((each) => each.name === subject.name);
    const shown = survivors.slice(0, verdict === 'pseudo-tested' ? 1 : undefined);
    for (const survivor of shuffled(shown, ({ id }) => id).slice(0, MOST_OF_FUNCTION))
      sample.push({
        ...survivor,
        subject,
        mutant: subject.mutants('full').find(({ id }) => id === survivor.id),
      });
  }
  await workspace.close();
  sample.splice(SURVIVORS);
  const offered = sample.filter(({ assertion }) => assertion);
  const wrong = offered.filter((each) => !isRight(project, each));
  for (const each of VERBOSE ? sample : wrong) {
    const { subject, line, before, after, assertion, whyNoAssertion, testCount } = each;
    const answer = assertion
      ? `${assertion.path}:${assertion.line} ${assertion.text.trim()}`
      : whyNoAssertion;
    console.log(
      `${wrong.includes(each) ? 'WRONG ' : ''}${subject.path}:${line} ${before} → ${after} (${testCount}): ${answer}`,
    );
  }
  const reasons = counted(
    sample.flatMap((each) => (each.assertion ? [] : (each.whyNoAssertion ?? 'out of time'))),
  );
  table([
    {
      project: name,
      survivors: sample.length,
      'with an assertion': offered.length,
      'which pytest refutes': wrong.length,
      ...Object.fromEntries(reasons),
      'seconds for a function': spread(seconds, 1),
    },
  ]);
}

/** Whether the test passes with the assertion written into it, and fails once the mutant is written too. */
function isRight({ root, python, env }, { assertion, subject, mutant }) {
  const [testFile, file] = [assertion.path, subject.path].map((path) => join(root, path));
  const [tests, source] = [testFile, file].map((path) => readFileSync(path, 'utf8'));
  const pytest = () =>
    spawnSync(
      python,
      ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', assertion.test.replace(/\[.*/s, '')],
      { cwd: root, env },
    ).status;
  const count = Number(assertion.replaces);
  try {
    writeFileSync(
      testFile,
      tests
        .split('\n')
        .toSpliced(assertion.line - count, count, assertion.text)
        .join('\n'),
    );
    if (pytest() !== 0) return false;
    writeFileSync(file, source.slice(0, mutant.start) + mutant.replacement + source.slice(mutant.end));
    return pytest() === 1;
  } finally {
    writeFileSync(testFile, tests);
    writeFileSync(file, source);
  }
}
