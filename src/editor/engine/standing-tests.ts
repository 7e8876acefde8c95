import { posix } from 'node:path';
import { isUnder, splitTestId } from '../../attribution/test-ids.ts';
import { explain } from '../../errors.ts';
import { hashOf } from '../../hash.ts';
import { isFailure, type Run, type RunProblem } from '../../history/run.ts';
import type { Job } from '../../job.ts';
import type { CollectedTest } from '../../runner/types.ts';
import { listTests } from '../../runs/list-tests.ts';
import { codeHash, history, type LatestResult, latestResults } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { problemOf } from '../advice.ts';

/** What pytest last collected. */
export interface Listed {
  /** Differs whenever the rest does. */
  readonly revision: string;
  readonly tests: readonly CollectedTest[];
  /** The line of each test class, by id. */
  readonly classes: ReadonlyMap<string, number>;
  /** What keeps some or all of the tests from running. */
  readonly problems: readonly RunProblem[];
}

export const standingTests = (workspace: Workspace): StandingTests => new StandingTests(workspace);

/** The tests that exist now, and their results. Everything that the editor shows about either comes from here. */
class StandingTests {
  #listed?: Promise<Listed>;
  #unstored?: Run;
  #settled?: string;

  constructor(private readonly workspace: Workspace) {}

  /** It runs nothing: until `list` is called, this is what an earlier process found. */
  listed(): Promise<Listed> {
    return (this.#listed ??= this.#describe(true, {}));
  }

  /** Asks pytest, if anything that collection depends on has changed. */
  async list(job: Job): Promise<void> {
    const [before, now] = [await this.listed(), await this.#describe(false, job)];
    job.signal?.throwIfAborted();
    this.#listed = Promise.resolve(now);
    if (now.revision !== before.revision) this.workspace.emit({ kind: 'results' });
  }

  /** Remembers a run that could not be stored, as on a full disk, so that older results do not replace its own. */
  noteRun(run: Run): void {
    const mayBeLost = run.problems.some(({ warning }) => warning);
    if (mayBeLost && !this.workspace.service(history).runs(run.id).next().value) this.#unstored = run;
  }

  /** To be called when the edits so far were found to affect no test, after which nothing is recorded. */
  noteUnaffected(): void {
    this.#settled = codeHash(this.workspace, []);
    this.workspace.emit({ kind: 'results' });
  }

  /** Whether that still holds. A function that no test ran before its edit is then still run by none. */
  isSettled(): boolean {
    return this.#settled !== undefined && this.#settled === codeHash(this.workspace, []);
  }

  /** Each test's last result, without those of tests that have gone or whose file no longer loads. */
  async results(): Promise<LatestResult[]> {
    const { tests, problems } = await this.listed();
    const latest = new Map((await latestResults(this.workspace)).map((result) => [result.id, result]));
    const { id: run = '', time = 0, results = [] } = this.#unstored ?? {};
    for (const result of results) {
      if ((latest.get(result.id)?.time ?? 0) < time) latest.set(result.id, { ...result, run, time });
    }
    const listed = new Set(tests.map(({ id }) => id));
    const isUnloaded = unloadedBy(problems);
    const savedAt = (path: string): number => this.workspace.files.stats(path)?.mtimeMs ?? Infinity;
    // A test can have run and not be listed: its id is made from the clock, or a terminal ran it with other options.
    const isUntouched = ({ id, location, time }: LatestResult): boolean =>
      Math.max(savedAt(splitTestId(id).path), savedAt(location.path)) <= time + 1;
    return [...latest.values()].filter(
      (result) => listed.has(result.id) || (!isUnloaded(result.id) && isUntouched(result)),
    );
  }

  async #describe(cached: boolean, job: Job): Promise<Listed> {
    const listing = await listTests(this.workspace, { cached }, job).catch((error: unknown) => {
      if (explain(error).code === 'cancelled') throw error;
      return { tests: [], problems: [problemOf(error)] as RunProblem[] };
    });
    const tests = listing.tests.map(({ id, location }) => ({ id, location }));
    const problems = listing.problems.filter(({ code, warning }) => !warning && code !== 'no-tests');
    const sources = await this.workspace.sources();
    const classes = new Map<string, number>();
    const holders = tests.map(({ id }) => splitTestId(id)).filter(({ name }) => name.includes('::'));
    for (const path of new Set(holders.map((id) => id.path))) {
      for (const { kind, name, line } of sources.read(path)?.structure.definitions ?? []) {
        if (kind === 'class') classes.set(`${path}::${name}`, line);
      }
    }
    return { revision: hashOf(JSON.stringify([tests, problems, [...classes]])), tests, classes, problems };
  }
}

/** Tells the tests in files that pytest cannot import, or below such a conftest.py. */
export function unloadedBy(problems: readonly RunProblem[]): (id: string) => boolean {
  const places = problems.flatMap(({ code, test }) => {
    if (code === 'broken-conftest' && test) return `${posix.dirname(test)}/`;
    return (code === 'collection-error' && test) || [];
  });
  return (id) => places.some((place) => isUnder(id, place));
}

export async function failingTests(workspace: Workspace): Promise<Set<string>> {
  const results = await workspace.service(standingTests).results();
  return new Set(results.filter(isFailure).map(({ id }) => id));
}
