import { randomUUID } from 'node:crypto';
import { relative, resolve } from 'node:path';
import type { SourceElement } from '../attribution/source-elements.ts';
import { byTestFunction } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { NO_TESTS, type Baseline } from './open-work.ts';
import type { SeenCall } from './protocol.ts';
import type { Job } from '../job.ts';
import { placesOf } from '../queries/elements.ts';
import { runInRoots } from '../runs/pytest-roots.ts';
import { verifyTests } from '../verify/verify-tests.ts';
import type { Workspace } from '../workspace/workspace.ts';

const WATCHED_TESTS = 40;
/** The share of the time for recording the tests and trying mutants. The rest is for observing their calls. */
const VERIFY_SHARE = 0.75;

interface Question {
  readonly element: SourceElement;
  readonly module: string;
  /** The pytest root. */
  readonly directory: string;
  readonly seconds: number;
  /** The arguments that tests pass are of no use for a view. */
  readonly observesCalls: boolean;
}

/** Finds what the project's own tests do for an element, by running them. Notes say what could not be found. */
export async function existingTests(
  workspace: Workspace,
  question: Question,
  job: Job,
): Promise<{ baseline: Baseline; notes: string[] }> {
  const { element, seconds } = question;
  const request = { element: element.id, depth: 'full', budgetSeconds: seconds * VERIFY_SHARE } as const;
  const notes: string[] = [];
  const verification = await verifyTests(workspace, { ...request, assertions: false }, job).catch(
    (error: unknown) => {
      if (!(error instanceof WhoTestsError)) throw error;
      if (error.code !== 'no-tests') notes.push(`The existing tests could not be run: ${error.message}`);
    },
  );
  job.signal?.throwIfAborted();
  if (verification?.stopped === 'recording') {
    notes.push(
      'The existing tests took too long to record, so some new ones may repeat them: run them first.',
      ...verification.notes,
    );
  }
  const attribution = await workspace.attribution(job).catch(() => undefined);
  const file = attribution?.file(element.path);
  if (!attribution || !file) return { baseline: NO_TESTS, notes };

  const mutants =
    verification?.functions.flatMap(({ name, mutants }) => mutants.map((each) => ({ name, ...each }))) ?? [];
  const open = mutants.filter(({ status }) => status === 'survived' || status === 'uncovered');
  const survivors = new Set(open.map(({ name, id }) => `${name} ${id}`));
  const untried = mutants.filter(({ status }) => status === 'pending').length;
  if (untried > 0) {
    notes.push(
      `${untried} mutants were not tried against the existing tests in the time, and were not aimed at. Asking again carries on.`,
    );
  }
  // One test of each function first, so that a short run sees varied calls.
  const places = placesOf(attribution, element);
  const perFunction = [...file.regions.values()].flatMap((region) =>
    attribution.testsIn([{ file, region }]).slice(0, 1),
  );
  const covering = attribution.testsIn(places);
  const ids = new Set(covering.map(({ id }) => id));
  const functions = byTestFunction([...perFunction.filter(({ id }) => ids.has(id)), ...covering]);
  const tests = [...functions.keys()].slice(0, WATCHED_TESTS);
  const calls =
    question.observesCalls && tests.length > 0 ? await callsMadeBy(workspace, tests, question, job) : [];
  const survives = (name: string, id: string): boolean => survivors.has(`${name} ${id}`);
  return { baseline: { lines: new Set(file.ran), survives, calls }, notes };
}

async function callsMadeBy(
  workspace: Workspace,
  tests: readonly string[],
  { module, directory, seconds }: Question,
  job: Job,
): Promise<SeenCall[]> {
  const { store } = workspace;
  const name = `calls-${randomUUID()}.json`;
  const limit = Math.max(1, seconds * (1 - VERIFY_SHARE));
  const timeout = AbortSignal.timeout(Math.ceil(limit * 1000) + 1000);
  const path = relative(resolve(workspace.root, directory), store.path(name));
  const args = [
    '-p',
    'whotests_generate.observed_arguments',
    `--whotests-observe-calls=${module},${limit / 2},${path}`,
  ];
  const order = { tests, args, record: false, lenient: true, workers: 0, warm: false } as const;
  try {
    await runInRoots(workspace, [directory], order, {
      signal: job.signal ? AbortSignal.any([job.signal, timeout]) : timeout,
    });
    return JSON.parse(store.read(name)?.toString() ?? '[]') as SeenCall[];
  } catch {
    // The search has other sources of inputs, so it can go on without these.
    return [];
  } finally {
    store.remove(name);
  }
}
