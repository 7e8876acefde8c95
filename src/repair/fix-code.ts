import { testFileMatcher } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { getOrMake } from '../grouped.ts';
import type { RunProblem } from '../history/run.ts';
import type { Job } from '../job.ts';
import { chooseModel, provideModel } from '../model/choose.ts';
import { Budget } from '../budget.ts';
import { candidatesAt } from './candidates.ts';
import { cluesOf } from './clues.ts';
import { changedSinceCommit, committedPatches, syntaxPatches, type Changed } from './committed-patches.ts';
import type { Edit, Patch } from './edits.ts';
import { NO_FIX, patchOf, type Fix } from './fix.ts';
import { repair } from './repair.ts';
import { syntaxError, syntaxFaultOf, syntaxText } from './syntax-error.ts';
import { findInterpreter } from '../runner/interpreter.ts';
import { rootOf } from '../runner/roots.ts';
import { unfencedNote } from '../runner/sandbox.ts';
import type { TestResult } from '../runner/types.ts';
import { blockText } from '../mutants/trial.ts';
import { Worker } from '../mutants/worker.ts';
import { currentResults, HANG_SECONDS, type Results } from './current-results.ts';
import { suiteOf } from './patch-suite.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import { codeHash } from '../workspace/results.ts';
import { prepareSandbox } from '../runs/prepare-sandbox.ts';
import { withSnippets, type Snippets } from '../runs/snippets/snippet-project.ts';
import { attributionSoFar, suspectsOf } from './suspects/find-suspects.ts';
import { traceLeads } from './suspects/leads.ts';
import { Tracer } from '../trace/tracer.ts';
import { Workspace } from '../workspace/workspace.ts';

export interface FixOptions {
  /** False runs no tests but the failing ones. */
  readonly verify?: boolean;
  readonly useAi?: boolean;
  /** For the whole call. Without it, only the search is limited. */
  readonly budgetSeconds?: number;
}

type FixRequest = FixOptions & { readonly tests?: readonly string[] };

/** What to make pass, and the patches to try before any small repair. */
interface Plan {
  readonly failing: readonly TestResult[];
  /** Files of tests that do not load. */
  readonly unloaded: readonly string[];
  readonly changed: readonly Changed[];
  /** For a syntax error, the only candidates. */
  readonly mends?: readonly Patch[];
  /** Each trial needs a new interpreter, since pytest cannot start without a patch. */
  readonly spawns: boolean;
}

const SNIPPET_TEST_SECONDS = 10;
/** How long failing tests are traced to rank the suspects, and at most what share of the time that is left. */
const TRACE_SECONDS = 2;
const TRACE_SHARE = 0.1;
const SUSPECTS_TRIED = 120;
const TEST_MODULE = /(^|\/)(test_[^/]*|[^/]*_test)\.py$/;

/** Looks for a patch that makes the failing tests pass: those under `tests`, or all. Writes nothing. */
export function fixCode(workspace: Workspace, request: FixRequest, job: Job = {}): Promise<Fix> {
  return fixWithin(workspace, request, new Budget(request.budgetSeconds, job.signal), job);
}

/** `fixCode` for a module and its tests, both given as text. */
export function fixSnippets(
  workspace: Workspace,
  request: FixOptions & Snippets,
  job: Job = {},
): Promise<Fix> {
  const budget = new Budget(request.budgetSeconds, job.signal);
  return withSnippets(workspace, request, async ({ root, interpreter }) => {
    const python = interpreter.custom ? { command: interpreter.command } : { python: interpreter.command[0] };
    const scratch = Workspace.open(root, {
      settings: { ...python, timeout: SNIPPET_TEST_SECONDS },
    });
    provideModel(scratch, chooseModel(workspace, request.useAi).model);
    try {
      return await fixWithin(scratch, request, budget, job);
    } finally {
      await scratch.close();
    }
  });
}

async function fixWithin(workspace: Workspace, request: FixRequest, budget: Budget, job: Job): Promise<Fix> {
  const roots = await pytestRoots(workspace);
  const code = codeHash(workspace, roots);
  const results = await currentResults(workspace, request.tests, budget, job);
  const { problems } = results;
  if (results.failing.length + problems.length === 0) return { ...NO_FIX, status: 'passing' };

  const sources = await workspace.sources();
  const edited = await changedSinceCommit(workspace);
  const ids = results.all.map(({ id }) => id);
  const isTestFile = testFileMatcher(sources.list(), ids);
  const changed = edited.filter(({ source }) => !isTestFile(source.path));
  const parses = (path: string, text: string) =>
    sources.parse(path, text).structure.syntaxErrors.length === 0;
  const [fault] = [...problems, ...results.failing].flatMap(({ failure }) => syntaxFaultOf(failure) ?? []);
  const mends = fault ? syntaxPatches(changed, fault, parses) : [];
  const failing = results.failing.filter(({ failure }) => mends.length > 0 || !syntaxFaultOf(failure));
  const search = (plan: Plan) => searchIn(workspace, { ...request, roots, results, plan, budget }, job);

  let fix: Fix;
  if (mends.length > 0 || failing.length === 0) {
    const spawns = problems.some((problem) => problem.code === 'broken-conftest');
    const unloaded = spawns
      ? sources.list().filter((path) => TEST_MODULE.test(path))
      : problems.flatMap((problem) => (problem.code === 'collection-error' && problem.test) || []);
    const isWorthTrying = fault ? mends.length > 0 : changed.length > 0 && unloaded.length > 0;
    const plan = { failing, unloaded, changed, spawns, ...(fault && { mends }) };
    fix = isWorthTrying && failing.length + unloaded.length > 0 ? await search(plan) : NO_FIX;
    if (fix.files.length === 0 && fault && mends[0] && !parses(fault.path, sources.read(fault.path)!.text)) {
      const doubt = 'the committed text mends the syntax, but the tests were not seen to pass with it';
      fix = { ...fix, status: 'partial', ...patchOf(mends.at(-1)!), doubt };
    }
    if (fix.files.length === 0)
      throw fault ? syntaxError(fault, syntaxPatches(edited, fault, parses)[0]) : errorOf(problems[0]!);
    fix = { ...fix, cause: fault ? syntaxText(fault) : problems[0]!.cause };
  } else {
    fix = await search({ failing, unloaded: [], changed, spawns: false });
    const unmended = results.failing.flatMap((result) => (failing.includes(result) ? [] : result.id));
    fix = withStillFailing({ ...fix, ...(fault && { cause: syntaxText(fault) }) }, unmended);
  }
  if (fix.status === 'verified' && code !== codeHash(workspace, roots))
    fix = { ...fix, status: 'unverified', doubt: 'files were saved meanwhile' };
  // The recording may no longer say which of them run the patched code.
  if (fix.status === 'verified' && results.postponed > 0)
    fix = { ...fix, status: 'unverified', doubt: 'some affected tests have no result without it' };
  return { ...fix, notes: [...fix.notes, ...remarksOn(fix, results, edited)] };
}

const errorOf = ({ code, cause, fix }: RunProblem): WhoTestsError => new WhoTestsError(code, cause, fix);

function withStillFailing(fix: Fix, tests: readonly string[]): Fix {
  if (tests.length === 0) return fix;
  const status = fix.status === 'unfixed' ? 'unfixed' : 'partial';
  return { ...fix, status, stillFailing: [...fix.stillFailing, ...tests] };
}

/** What the answer rests on, where that is less than the whole suite. */
function remarksOn(fix: Fix, results: Results, edited: readonly Changed[]): string[] {
  const { problems, otherProblems, chosenLimit, failing, postponed } = results;
  const unloaded = [...problems, ...otherProblems].flatMap(({ code, test, failure, cause }) => {
    if (code !== 'collection-error' || fix.fixedTests.includes(test ?? '')) return [];
    const fault = syntaxFaultOf(failure);
    if (fault) return syntaxText(fault) === fix.cause ? [] : `${test} was not run: ${syntaxText(fault)}`;
    return cause === fix.cause ? [] : cause;
  });
  const hung = failing.find(({ failure }) => failure?.type === 'Timeout');
  // A test that runs a file as a program sees its syntax error only as an exit status.
  const unparsed = (fix.status === 'unfixed' && !fix.cause ? edited : []).flatMap(({ source }) =>
    source.structure.syntaxErrors.slice(0, 1).map((error) => syntaxText({ path: source.path, ...error })),
  );
  return [
    ...unloaded.slice(0, 2),
    ...(postponed > 0
      ? [
          `To save time, it began with the known failures, and not with the other affected tests (${postponed}).`,
        ]
      : []),
    ...unparsed.slice(0, 2).map((text) => `A syntax error may be the cause: ${text}`),
    ...(hung && chosenLimit !== undefined
      ? [
          `${hung.id} was taken to hang after ${chosenLimit} s. If it is only slow, set a timeout and allow more time.`,
        ]
      : []),
  ];
}

function sandboxNotes({ unfenced, firstBlock }: Worker, { status }: Fix): string[] {
  const blocked =
    firstBlock && status !== 'verified'
      ? [`A patch was blocked: ${blockText(firstBlock)}. If that is right, name it in sandbox-allow.`]
      : [];
  return [...blocked, ...unfencedNote(unfenced)];
}

interface Assignment extends FixOptions {
  readonly roots: readonly string[];
  readonly results: Results;
  readonly plan: Plan;
  readonly budget: Budget;
}

async function searchIn(workspace: Workspace, assignment: Assignment, job: Job): Promise<Fix> {
  const { roots, results, plan, budget, verify = true } = assignment;
  // A worker serves one pytest root; failures in the others are left for another call.
  const goals = [...plan.unloaded, ...plan.failing.map(({ id }) => id)];
  const root = rootOf(roots, goals[0]!) ?? '.';
  const inRoot = (id: string): boolean => (rootOf(roots, id) ?? '.') === root;
  const settings = await workspace.settings();
  const interpreter = await findInterpreter(workspace.files.absolute(root), settings, workspace.root);
  const sandbox = await prepareSandbox(workspace, interpreter);
  const options = { interpreter, args: settings.pytestArgs, sandbox, mayCreate: true };
  const workers = new Map<boolean, Worker>();
  const workerThat = (spawns: boolean): Worker =>
    getOrMake(workers, spawns, () => new Worker({ ...options, spawns }));
  try {
    const worker = workerThat(plan.spawns);
    const [sources, attribution] = [await workspace.sources(), await attributionSoFar(workspace)];
    const failing = plan.failing.filter(({ id }) => inRoot(id));
    const isLoading = plan.mends !== undefined || plan.unloaded.length > 0;
    const tracer = new Tracer(workspace, sources, worker, budget.signal);
    const seconds = Math.max(0.1, Math.min(TRACE_SECONDS, TRACE_SHARE * budget.secondsLeft));
    const leads = isLoading ? undefined : await budget.within(traceLeads(tracer, failing, seconds));
    const suspects = isLoading ? [] : await suspectsOf(workspace, failing, leads);
    const scores = new Map(suspects.map(({ path, line, score }) => [`${path}:${line}`, score]));
    const files = new Set(suspects.map(({ path }) => path));
    const scoreOf = ({ source: { path }, line }: Edit) =>
      scores.get(`${path}:${line}`) ?? Number(files.has(path)) - 1;
    const committed = plan.mends ?? committedPatches(plan.changed, scoreOf);
    const spawningWorker = () => workerThat(true);
    const { chosenLimit = Infinity } = results;
    const patience = Math.min(HANG_SECONDS, settings.timeout ?? Infinity);
    const fix = await repair({
      ...{ failing, suspects, sources, verify },
      suite: suiteOf(workspace, {
        results,
        attribution,
        budget,
        inRoot,
        worker,
        spawningWorker,
        fresh: isLoading,
      }),
      unloaded: plan.unloaded.filter(inRoot),
      isLimitChosen: results.chosenLimit !== undefined,
      patienceSeconds: chosenLimit < patience ? patience : undefined,
      async candidates(left) {
        if (isLoading) return committed;
        const shown = failing.filter(({ id }) => left.includes(id));
        const ranked = shown.length === failing.length ? suspects : await suspectsOf(workspace, shown, leads);
        const small = candidatesAt(ranked.slice(0, SUSPECTS_TRIED), sources, cluesOf(shown, sources));
        return [...committed, ...small.map((edit) => [edit])];
      },
      model: () => (isLoading ? {} : chooseModel(workspace, assignment.useAi)),
      onTried: (done) => job.onProgress?.({ message: 'trying repairs', done }),
    });
    const elsewhere =
      roots.length > 1 && fix.files.length > 0 ? [`Only the tests under ${root} were run.`] : [];
    return withStillFailing(
      { ...fix, notes: [...fix.notes, ...elsewhere, ...sandboxNotes(worker, fix)] },
      goals.filter((id) => !inRoot(id)),
    );
  } finally {
    for (const worker of workers.values()) worker.dispose();
  }
}
