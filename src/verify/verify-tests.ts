import type { SourceElement } from '../attribution/source-elements.ts';
import { resolveTestElement } from '../attribution/test-elements.ts';
import { splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { baseOf } from '../git/changes-since-commit.ts';
import type { Job } from '../job.ts';
import { unfencedNote } from '../runner/sandbox.ts';
import { assess, countsOf, type Assessment } from '../verdicts/assess.ts';
import { findAssertions } from './assertions/find-assertions.ts';
import { hintsIn, type Hint } from './hints.ts';
import type { Depth } from '../mutants/mutants.ts';
import type { Task } from './schedule.ts';
import type { VerdictInputs, FunctionToVerify } from '../verdicts/subject.ts';
import type { Result } from '../verdicts/verdict-store.ts';
import { emptyReport, testReports, type TestReport } from '../verdicts/test-reports.ts';
import { resolveSource } from '../queries/elements.ts';
import { storeVerdicts, runMutants } from './mutation-run.ts';
import { functionsToVerify, type Shard } from './mutation-subjects.ts';
import { recordFirst, stuckTest } from './record-first.ts';
import { history } from '../workspace/results.ts';
import { verdictInputsOf } from '../verdicts/stored-verdicts.ts';
import { outsideNote } from '../workspace/outside-failures.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** `element`, `tests` and `since` each narrow what is verified. With none, it is the whole project. */
export interface VerifyRequest {
  readonly element?: string;
  /** Several elements, which add up. */
  readonly elements?: readonly string[];
  /** Ask what these tests catch. No other test runs, and the functions' own verdicts stay as they are. */
  readonly tests?: readonly string[];
  /** A git revision: the functions changed since. */
  readonly since?: string;
  /** By default quick for a folder or the project, and full for anything smaller. */
  readonly depth?: Depth;
  readonly budgetSeconds?: number;
  readonly shard?: Shard;
  /** How many mutants are tried at once. */
  readonly jobs?: number;
  /** Try mutants again even where their results still hold. */
  readonly force?: boolean;
  /** False: do not look for assertions that catch the survivors. */
  readonly assertions?: boolean;
}

export interface Verification {
  readonly depth: Depth;
  /** Whether the verdicts are by the asked tests alone. */
  readonly byGivenTests: boolean;
  readonly functions: readonly Assessment[];
  readonly counts: Assessment['counts'];
  readonly tests: readonly TestReport[];
  /** For the asked tests, or for those that would have to be strengthened. */
  readonly hints: readonly Hint[];
  /** How many mutants this call ran. The other results were stored. */
  readonly tried: number;
  /** Why it ended early: out of time while recording or while trying, cancelled, or a file was saved. */
  readonly stopped?: 'recording' | 'budget' | 'cancelled' | 'edited';
  /** What the verdicts leave out, or rest on. */
  readonly notes: readonly string[];
}

/** The longest that a timer can wait. */
const LONGEST_MS = 2 ** 31 - 1;
/** The time for finding assertions. Among many mutants, it is a share of the time that they took. */
const ASSERTIONS = { seconds: 10, manyMutants: 100, share: 0.05 };

/** Would the tests notice if this code broke? Records first whatever tests are not recorded as they are now. */
export async function verifyTests(
  workspace: Workspace,
  request: VerifyRequest,
  job: Job = {},
): Promise<Verification> {
  workspace.requireTrust();
  const budget = new AbortController();
  const milliseconds = Math.min(LONGEST_MS, (request.budgetSeconds ?? Infinity) * 1000);
  const timer = setTimeout(() => budget.abort(), milliseconds);
  try {
    const signal = AbortSignal.any([budget.signal, ...(job.signal ? [job.signal] : [])]);
    const verification = await verify(workspace, request, job, signal);
    return verification.stopped && job.signal?.aborted
      ? { ...verification, stopped: 'cancelled' }
      : verification;
  } finally {
    clearTimeout(timer);
  }
}

async function verify(
  workspace: Workspace,
  request: VerifyRequest,
  job: Job,
  signal: AbortSignal,
): Promise<Verification> {
  const asked = [...(request.tests ?? [])];
  const inputs = [...(request.element ? [request.element] : []), ...(request.elements ?? [])];
  const named = await Promise.all(inputs.map((input) => resolveSource(workspace, input)));
  const isSmall =
    asked.length > 0 || request.since || (named.length > 0 && named.every(({ kind }) => kind !== 'folder'));
  const depth = request.depth ?? (isSmall ? 'full' : 'quick');

  const base = request.since ? await baseOf(workspace.root, request.since) : undefined;

  await recordFirst(workspace, job, request.jobs, !isSmall, signal).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  let verdictInputs = signal.aborted ? undefined : await verdictInputsOf(workspace);
  if (!verdictInputs) {
    const nothing = { functions: [], counts: countsOf([]), tests: [], hints: [], tried: 0 };
    const stuck = stuckTest(workspace);
    const notes = stuck === undefined ? [] : [`${stuck} has not ended, and may hang.`];
    return { depth, byGivenTests: false, ...nothing, notes, stopped: 'recording' };
  }
  // To verify a test is to ask what it catches.
  const elements = named.filter((element) => !holdsTests(element, verdictInputs!));
  asked.push(...named.flatMap((element) => (elements.includes(element) ? [] : element.id)));
  const given =
    asked.length > 0
      ? [...new Set(asked.flatMap((test) => testsNamed(workspace, verdictInputs!, test)))]
      : undefined;
  if (given) verdictInputs = narrowed(verdictInputs, given);

  const { subjects, problems } = await functionsToVerify(workspace, verdictInputs, {
    elements,
    base,
    shard: request.shard,
    depth,
  });
  const tasks = subjects.flatMap((subject) =>
    subject
      .mutants(depth)
      .filter((mutant) => subject.isTriable(mutant) && (request.force || isOpen(subject.resultOf(mutant))))
      .map((mutant): Task => [subject, mutant]),
  );
  const started = performance.now();
  const run = await runMutants(
    workspace,
    verdictInputs,
    { tasks, depth, jobs: request.jobs, isTimed: request.budgetSeconds !== undefined },
    { ...job, signal },
  );
  storeVerdicts(workspace, verdictInputs, subjects, depth);
  if (request.assertions !== false && !run.edited && !signal.aborted) {
    const areMany =
      subjects.length > 1 && subjects.flatMap((each) => each.mutants(depth)).length > ASSERTIONS.manyMutants;
    const spent = run.tried > 0 ? (performance.now() - started) / 1000 : 0;
    const seconds = areMany ? ASSERTIONS.share * spent : ASSERTIONS.seconds;
    await findAssertions(
      workspace,
      verdictInputs,
      { subjects, depth, jobs: request.jobs, seconds },
      { ...job, signal },
    );
  }

  const functions = subjects
    .map((subject) => assess(subject, depth))
    .filter(({ mutants }) => !given || mutants.length > 0);
  const weak = given ?? functions.flatMap(({ survivors }) => survivors.flatMap(({ tests }) => tests));
  return {
    depth,
    byGivenTests: given !== undefined,
    functions,
    counts: countsOf(functions.flatMap(({ mutants }) => mutants)),
    tests: withIdle(
      testReports(subjects, depth),
      given ? [...verdictInputs.usable.keys()].map((i) => verdictInputs.attribution.tests[i]!) : [],
    ),
    hints: hintsFor(verdictInputs, weak),
    tried: run.tried,
    stopped: run.edited ? 'edited' : run.tried < tasks.length ? 'budget' : undefined,
    notes: [
      ...outsideNote(workspace),
      ...unfencedNote(run.unfenced),
      ...(run.whyRepeated && run.tried < tasks.length
        ? [`Each mutant repeats the session's set-up, because ${run.whyRepeated}.`]
        : []),
      ...[...workspace.service(history).summary().broken.keys()].map(
        (path) => `${path} cannot be collected, so its tests had no say.`,
      ),
      ...problems,
      ...(run.edited ? [`${run.edited} changed meanwhile; verify again.`] : []),
      ...leftOut(verdictInputs, subjects, given, run.flaky),
      ...otherProgramsNote(verdictInputs, functions),
    ],
  };
}

const isOpen = (result: Result | undefined): boolean => !result || result.isTemporary === true;

function holdsTests({ kind, path }: SourceElement, { attribution }: VerdictInputs): boolean {
  return (
    kind !== 'folder' &&
    kind !== 'lines' &&
    attribution.isTestFile(path) &&
    attribution.tests.some((id) => id.startsWith(`${path}::`))
  );
}

function testsNamed(workspace: Workspace, { attribution }: VerdictInputs, test: string): readonly string[] {
  return resolveTestElement(test, attribution.tests, (path) => workspace.files.relative(path)).tests;
}

function narrowed(verdictInputs: VerdictInputs, given: readonly string[]): VerdictInputs {
  const wanted = new Set(given);
  const usable = new Map(
    [...verdictInputs.usable].filter(([index]) => wanted.has(verdictInputs.attribution.tests[index]!)),
  );
  if (usable.size === 0) {
    throw new WhoTestsError(
      'no-passing-test',
      `${given.length > 1 ? 'Each of these tests' : given[0]} fails, is skipped or is flaky, so it can show nothing about a mutant.`,
      'Make it pass first: get_failure or `whotests failure` says why it fails.',
    );
  }
  return { ...verdictInputs, usable, only: hashOf(given.toSorted().join('\n')).slice(0, 8) };
}

/** Adds the asked tests that reach no mutant at all. */
function withIdle(reports: TestReport[], asked: readonly string[]): TestReport[] {
  const idle = new Set(asked.map(withoutParameters));
  for (const { test } of reports) idle.delete(test);
  return [...reports, ...[...idle].map(emptyReport)];
}

function hintsFor({ attribution }: VerdictInputs, tests: readonly string[]): Hint[] {
  const wanted = new Set(tests.map(withoutParameters));
  const paths = new Set([...wanted].map((test) => splitTestId(test).path));
  return [...paths].flatMap((path) =>
    attribution.isTestFile(path) ? hintsIn(path, attribution.sources.read(path)?.text ?? '', wanted) : [],
  );
}

/** Names the tests that run this code and were not counted. */
function leftOut(
  verdictInputs: VerdictInputs,
  subjects: readonly FunctionToVerify[],
  given: readonly string[] | undefined,
  flaky: readonly string[],
): string[] {
  const { attribution, failing } = verdictInputs;
  const running =
    failing.size === 0 ? [] : subjects.flatMap(({ file, ranges }) => [...file.testsIn({ ranges })]);
  const ids = running.filter((index) => failing.has(index)).map((index) => attribution.tests[index]!);
  const [first, ...more] = new Set(
    [...flaky, ...ids.filter((id) => given?.includes(id) ?? true)].map(withoutParameters),
  );
  return first
    ? [`Not counted, as failing or flaky: ${first}${more.length > 0 ? ` and ${more.length} more` : ''}.`]
    : [];
}

/** A test that starts some other program may notice a mutant there, and is never run against it. */
function otherProgramsNote({ attribution, only }: VerdictInputs, functions: readonly Assessment[]): string[] {
  const { size } = attribution.recording.opaque;
  if (
    only ||
    size === 0 ||
    !functions.some(({ verdict }) => verdict === 'pseudo-tested' || verdict === 'untested')
  )
    return [];
  return [`What ${size === 1 ? '1 test runs' : `${size} tests run`} in other programs is not seen.`];
}
