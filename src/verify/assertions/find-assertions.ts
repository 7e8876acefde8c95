import { setMaxListeners } from 'node:events';
import { getOrMake, grouped } from '../../grouped.ts';
import type { Job } from '../../job.ts';
import type { Depth, Mutant } from '../../mutants/mutants.ts';
import { rootOf } from '../../runner/roots.ts';
import { pytestRoots } from '../../runs/pytest-roots.ts';
import { lanesOf, leaseWorker, workerForTests, type Lease } from '../../runs/worker-leases.ts';
import { assess, isSought } from '../../verdicts/assess.ts';
import type { FunctionToVerify, VerdictInputs } from '../../verdicts/subject.ts';
import type { Result } from '../../verdicts/verdict-store.ts';
import type { WhyNoAssertion } from '../../verdicts/verdict.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { holdsIn, type Candidate } from './candidates.ts';
import { AssertionSearch } from './search.ts';

/** Two items of a set come out in the same order in all of them and the first once in sixteen times. */
const OTHER_INTERPRETERS = 4;

interface Task {
  readonly subject: FunctionToVerify;
  readonly mutant: Mutant;
  readonly result: Result;
  readonly root: string;
}

interface Plan {
  readonly subjects: readonly FunctionToVerify[];
  readonly depth: Depth;
  readonly jobs: number | undefined;
  /** No search is started after this long. */
  readonly seconds: number;
}

/** Stores with each survivor the assertion that catches it, or why there is none. Ends quietly when the signal aborts. */
export async function findAssertions(
  workspace: Workspace,
  inputs: VerdictInputs,
  { subjects, depth, jobs, seconds }: Plan,
  { signal, onProgress }: Job & { signal: AbortSignal },
): Promise<void> {
  const deadline = performance.now() + 1000 * seconds;
  const roots = await pytestRoots(workspace);
  const rootFor = (test: string): string => (roots.length > 1 && rootOf(roots, test)) || roots[0]!;
  const waiting = tasksOf(subjects, depth, rootFor);
  const total = waiting.length;
  const leases: Lease[] = [];
  const searches = new Map<string, Promise<AssertionSearch>>();
  const searchIn = (root: string): Promise<AssertionSearch> =>
    getOrMake(searches, root, async () => {
      const lease = await leaseWorker(workspace, root, jobs);
      leases.push(lease);
      return new AssertionSearch(lease.worker, inputs, (test) => rootFor(test) === root, signal);
    });
  const doubtful: (Task & { readonly candidate: Candidate })[] = [];
  const work = async (): Promise<void> => {
    for (let task; performance.now() < deadline && (task = waiting.shift());) {
      onProgress?.({
        message: `an assertion for ${task.subject.name}`,
        done: total - waiting.length - 1,
        total,
      });
      const found = await (await searchIn(task.root)).find(task.subject, task.mutant, task.result.tests!);
      if (typeof found !== 'string' && found.mayVary) doubtful.push({ ...task, candidate: found });
      else store(workspace, inputs, task, found);
    }
  };

  setMaxListeners(0, signal);
  try {
    await Promise.all(Array.from({ length: await lanesOf(workspace, jobs) }, work));
    for (const [root, own] of grouped(doubtful, (task) => [task.root])) {
      const tests = [...new Set(own.flatMap(({ candidate }) => candidate.tests))];
      const lease = await workerForTests(workspace, root, tests, { spawns: true, lanes: jobs });
      leases.push(lease);
      const search = await searchIn(root);
      const runs = await Promise.all(
        Array.from({ length: OTHER_INTERPRETERS }, () => search.observe(tests, undefined, lease.worker)),
      );
      for (const task of own) {
        const { edit } = task.candidate;
        const holds = runs.every((run) => run.some((each) => each.path === edit.path && holdsIn(each, edit)));
        store(workspace, inputs, task, holds ? task.candidate : 'unstable');
      }
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    waiting.length = 0;
    for (const lease of leases) lease.release();
    if (inputs.verdictStore.flush())
      workspace.emit({ kind: 'verdicts', paths: [...new Set(subjects.map(({ path }) => path))] });
  }
}

/** Each function's first survivor, and then each one's second. Where the whole body can go, only that is shown. */
function tasksOf(
  subjects: readonly FunctionToVerify[],
  depth: Depth,
  rootFor: (test: string) => string,
): Task[] {
  return subjects
    .flatMap((subject) => {
      const { survivors, verdict } = assess(subject, depth);
      return survivors.slice(0, verdict === 'pseudo-tested' ? 1 : undefined).flatMap((survivor, place) => {
        const mutant = subject.mutants(depth).find(({ id }) => id === survivor.id)!;
        const [test] = survivor.tests;
        return test && !isSought(survivor)
          ? { subject, mutant, result: subject.resultOf(mutant)!, root: rootFor(test), place }
          : [];
      });
    })
    .sort((a, b) => a.place - b.place);
}

function store(
  { files }: Workspace,
  { verdictStore, attribution }: VerdictInputs,
  { subject, result }: Task,
  found: Candidate | WhyNoAssertion,
): void {
  const paths = [subject.path, ...(typeof found === 'string' ? [] : [found.edit.path])];
  const hashes = paths.map((path) => attribution.sources.read(path)?.hash);
  // After an edit, the search may have mixed old and new code.
  if (paths.some((path, at) => files.hash(path) !== hashes[at])) return;
  const assertion =
    typeof found === 'string' ? found : { ...found.edit, test: found.tests[0]!, hash: hashes[1]! };
  verdictStore.add({ ...result, time: Date.now(), assertion });
}
