import { isUnder } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { isFailure, secondsOf } from '../history/run.ts';
import type { Job } from '../job.ts';
import { chooseModel, modelFailure, provideModel } from '../model/choose.ts';
import { candidatesAt } from '../repair/candidates.ts';
import { cluesOf } from '../repair/clues.ts';
import { applied, type Edit } from '../repair/edits.ts';
import { NO_FIX, patchOf, type Fix } from '../repair/fix.ts';
import { Judge } from '../repair/judge.ts';
import { modelRepair } from '../repair/model-repair.ts';
import { searchRepairs, type Found } from '../repair/search.ts';
import type { Suspect } from '../repair/suspects.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import { rootOf } from '../runner/roots.ts';
import type { TestResult } from '../runner/types.ts';
import { Worker } from '../verify/worker.ts';
import { affectedByTexts } from './affected.ts';
import { pytestRoots } from './pytest-roots.ts';
import { latestResults } from './results.ts';
import { runTests } from './runs.ts';
import { nodeIds } from './selection.ts';
import { withSnippets, type Snippets } from './snippet-project.ts';
import { suspectsOf } from './suspects.ts';
import { Workspace } from './workspace.ts';

export interface FixOptions {
  /** False skips the tests that pass today. */
  readonly verify?: boolean | undefined;
  readonly useAi?: boolean | undefined;
  /** How long to look for a small repair. */
  readonly budgetSeconds?: number | undefined;
}

const BUDGET_SECONDS = 30;
const SNIPPET_TEST_SECONDS = 10;
const SUSPECTS_TRIED = 120;
const SUSPECTS_KEPT = 10;
/** A suite that takes less than this verifies a patch whole; a slower one, by the tests that it can affect. */
const WHOLE_SUITE_SECONDS = 8;

/** Looks for a patch that makes the failing tests pass: those under `tests`, or all. Writes nothing. */
export async function fixCode(
  workspace: Workspace,
  request: FixOptions & { readonly tests?: readonly string[] | undefined },
  job: Job = {},
): Promise<Fix> {
  const results = await currentResults(workspace, request.tests, job);
  const deadline = Date.now() + 1000 * (request.budgetSeconds ?? BUDGET_SECONDS);
  if (results.failing.length === 0) return { ...NO_FIX, status: 'passing' };

  // A worker serves one pytest root; failures in the others are left for another call.
  const roots = await pytestRoots(workspace);
  const root = rootOf(roots, results.failing[0]!.id) ?? '.';
  const inRoot = ({ id }: TestResult) => (rootOf(roots, id) ?? '.') === root;
  const settings = await workspace.settings();
  const interpreter = await findInterpreter(workspace.files.absolute(root), settings, workspace.root);
  const worker = new Worker({ interpreter, args: settings.pytestArgs });
  try {
    const passing = new Map(results.passing.filter(inRoot).map((result) => [result.id, secondsOf(result)]));
    const judge = new Judge(worker, await workspace.attribution(), passing, job.signal);
    const fix = await repair(
      workspace,
      { ...request, judge, passing, deadline, failing: results.failing.filter(inRoot) },
      job,
    );
    const elsewhere =
      roots.length > 1 && fix.files.length > 0 ? [`Only the tests under ${root} were run.`] : [];
    return { ...fix, notes: [...fix.notes, ...elsewhere] };
  } finally {
    worker.dispose();
  }
}

/** `fixCode` for a module and its tests, both given as text. */
export function fixSnippets(
  workspace: Workspace,
  request: FixOptions & Snippets,
  job: Job = {},
): Promise<Fix> {
  return withSnippets(workspace, request, async ({ root, interpreter }) => {
    const python = interpreter.custom ? { command: interpreter.command } : { python: interpreter.command[0] };
    const scratch = Workspace.open(root, {
      settings: { ...python, timeout: SNIPPET_TEST_SECONDS },
    });
    provideModel(scratch, chooseModel(workspace, request.useAi).model);
    try {
      return await fixCode(scratch, request, job);
    } finally {
      await scratch.close();
    }
  });
}

/** Runs what is not known of today's code: suspects need to know where passing tests go, too. */
async function currentResults(workspace: Workspace, tests: readonly string[] | undefined, job: Job) {
  const asked = tests?.length ? await nodeIds(workspace, tests, job) : [''];
  const run = await runTests(workspace, { affected: true, coverage: false }, job);
  job.signal?.throwIfAborted();
  const all = (await latestResults(workspace)).filter(({ id }) => id.includes('::'));
  const wanted = all.filter(({ id }) => asked.some((prefix) => isUnder(id, prefix)));
  const failing = wanted.filter(isFailure).sort((a, b) => secondsOf(a) - secondsOf(b));
  const problem = run.problems.find(({ warning }) => !warning);
  if (failing.length === 0 && problem) throw new WhoTestsError(problem.code, problem.cause, problem.fix);
  const unknown = asked.find((prefix) => !wanted.some(({ id }) => isUnder(id, prefix)));
  if (unknown !== undefined)
    throw new WhoTestsError('unknown-test', `No test "${unknown}" has run.`, 'Take an id from list_tests.');
  return { failing, passing: all.filter(({ outcome }) => outcome === 'passed') };
}

interface Case extends FixOptions {
  readonly judge: Judge;
  readonly failing: readonly TestResult[];
  readonly passing: ReadonlyMap<string, number>;
  readonly deadline: number;
}

async function repair(workspace: Workspace, given: Case, job: Job): Promise<Fix> {
  const { judge, deadline, verify = true } = given;
  const sources = await workspace.sources();
  const notes: string[] = [];
  const [suspects, passAlone] = await Promise.all([
    suspectsOf(workspace, given.failing),
    judge.passing(
      [],
      given.failing.map(({ id }) => id),
    ),
  ]);
  // Any patch at all would seem to fix a test that passes when it is run apart.
  const failing = given.failing.filter(({ id }) => !passAlone.includes(id));
  const ids = failing.map(({ id }) => id);
  if (passAlone.length > 0)
    notes.push(`${passAlone[0]} passes when run apart: it is flaky or depends on order. See test_health.`);

  let [tried, stillPassing] = [0, 0];
  const objection = async (edits: readonly Edit[], wanted = ids): Promise<string | undefined> => {
    const passed = await judge.passing(edits, wanted, true);
    const still = wanted.find((id) => !passed.includes(id));
    if (still !== undefined) return `${still} still fails.`;
    const others = verify ? await affectedBy(workspace, edits, given.passing) : [];
    const broken = await judge.broken(edits, others, true);
    if (broken !== undefined) return `It breaks ${broken}.`;
    stillPassing = others.filter((id) => !judge.unjudged.has(id)).length;
    return undefined;
  };
  let found: Found = await searchRepairs({
    judge,
    failing: ids,
    deadline,
    guard: verify,
    candidates: async (left) => {
      const shown = failing.filter(({ id }) => left.includes(id));
      const ranked = shown.length === given.failing.length ? suspects : await suspectsOf(workspace, shown);
      return candidatesAt(ranked.slice(0, SUSPECTS_TRIED), sources, cluesOf(shown, sources));
    },
    accept: async (edits) => (await objection(edits)) === undefined,
    onTried() {
      tried++;
      job.onProgress?.({ message: 'trying repairs', done: tried });
    },
  });
  if (found.outOfTime) notes.push('The time for small repairs ran out.');

  const { model, missing } = found.stillFailing.length > 0 ? chooseModel(workspace, given.useAi) : {};
  if (missing) notes.push(missing);
  if (model) {
    try {
      const edits = await modelRepair({ model, suspects, failing, sources, objection, signal: job.signal });
      if (edits) found = { ...found, edits, stillFailing: [] };
      else notes.push(`${model.name} gave no patch that passes.`);
    } catch (error) {
      job.signal?.throwIfAborted();
      notes.push(modelFailure(error));
    }
  }

  let fixedTests = ids.filter((id) => !found.stillFailing.includes(id));
  const isPartial = fixedTests.length > 0 && fixedTests.length < ids.length;
  if (isPartial && (await objection(found.edits, fixedTests)) !== undefined) fixedTests = [];
  const edits = fixedTests.length > 0 ? found.edits : [];
  if (edits.length > 0 && judge.unjudged.size > 0)
    notes.push(
      `Not judged, as they fail without the patch when run again: ${[...judge.unjudged].slice(0, 3).join(', ')}.`,
    );
  const stillFailing = given.failing.map(({ id }) => id).filter((id) => !fixedTests.includes(id));
  return {
    status:
      edits.length === 0
        ? 'unfixed'
        : stillFailing.length > 0
          ? 'partial'
          : verify
            ? 'verified'
            : 'unverified',
    ...patchOf(edits),
    fixedTests,
    stillFailing,
    stillPassing: edits.length > 0 ? stillPassing : 0,
    tried,
    suspects: byEvidence(suspects, edits, found.nearMisses).slice(0, SUSPECTS_KEPT),
    notes,
  };
}

async function affectedBy(
  workspace: Workspace,
  edits: readonly Edit[],
  passing: ReadonlyMap<string, number>,
): Promise<string[]> {
  const all = [...passing.keys()];
  if ([...passing.values()].reduce((sum, seconds) => sum + seconds, 0) < WHOLE_SUITE_SECONDS) return all;
  const sources = await workspace.sources();
  const affected = await affectedByTexts(
    workspace,
    [...applied(edits)].map(([{ path }, text]) => sources.parse(path, text)),
  );
  const exact = new Set(affected.tests.map(({ id }) => id));
  const prefixes = [...exact].filter((id) => !passing.has(id));
  return affected.all
    ? all
    : all.filter((id) => exact.has(id) || prefixes.some((prefix) => isUnder(id, prefix)));
}

function byEvidence(
  suspects: readonly Suspect[],
  fixes: readonly Edit[],
  nearMisses: readonly Edit[],
): Suspect[] {
  const isAt = (edits: readonly Edit[], { path, line }: Suspect) =>
    Number(edits.some((edit) => edit.source.path === path && edit.line === line));
  const weight = (suspect: Suspect) => 2 * isAt(fixes, suspect) + isAt(nearMisses, suspect);
  return suspects.toSorted((a, b) => weight(b) - weight(a));
}
