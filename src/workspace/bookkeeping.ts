import { setImmediate as turn } from 'node:timers/promises';
import { WHOLE_FILE } from '../attribution/file-attribution.ts';
import { displayPercent, percentOf, sumOf } from '../attribution/percentage.ts';
import { explain } from '../errors.ts';
import type { Conditions, Run, RunCoverage, RunProblem } from '../history/run.ts';
import { collections } from './collections.ts';
import type { Joined, Order } from './pytest-roots.ts';
import { codeHash, history } from './results.ts';
import type { Snapshot } from './snapshot.ts';
import type { Workspace } from './workspace.ts';

/** All that a run leaves behind: its recording, its results and its listing. Most is prepared while pytest runs. */
export class Bookkeeping {
  #snapshot: Snapshot | undefined;
  #code = '';
  #prepared: Promise<void> = Promise.resolve();
  #stopped = false;
  readonly #problems: RunProblem[] = [];

  constructor(
    private readonly workspace: Workspace,
    private readonly roots: readonly string[],
    private readonly order: Order,
    private readonly wantsCoverage: boolean,
  ) {}

  /** To be called as pytest starts. */
  open(): void {
    try {
      this.#snapshot = this.workspace.snapshot();
      this.#code = codeHash(this.workspace, this.roots, this.#snapshot.hashes);
    } catch (error) {
      this.#warn(error);
    }
    // Whatever fails here fails again where its result is needed, and is reported there.
    this.#prepared = this.#prepare().catch(() => {});
  }

  stop(): void {
    this.#stopped = true;
  }

  /** Stores the run. A store that cannot be written costs a warning, never the results. */
  async close(outcome: Joined, start: Run): Promise<Run> {
    const { workspace, order } = this;
    const { collected, results, fixtures, ending } = outcome;
    this.stop();
    await this.#prepared;
    const steady = this.#code === codeHash(workspace, this.roots);
    const coverage = await this.#record(outcome).catch((error: unknown) => this.#warn(error));
    const collectedIds = new Set(collected.map(({ id }) => id));
    const run: Run = {
      ...start,
      ending,
      // A module that is skipped whole has a result, and no tests.
      selected: collected.length + results.filter(({ id }) => !collectedIds.has(id)).length,
      whole: outcome.recording.complete && !order.args?.length,
      results,
      fixtures,
      problems: [...outcome.problems, ...this.#problems],
      notes: [
        ...start.notes,
        ...(steady || !this.#snapshot ? [] : ['Files changed during the run: run the affected tests again.']),
      ],
      coverage: coverage ?? undefined,
      conditions: steady ? this.#conditions(outcome) : undefined,
    };
    if (run.selected === 0 && ending === 'finished' && run.problems.length === 0) {
      const problem = { code: 'no-tests', cause: 'The chosen tests no longer exist.', fix: 'Run all tests.' };
      Object.assign(run, { problems: [problem] });
    }
    try {
      const past = workspace.service(history);
      const { tests, broken } = past.summary();
      const ran = new Set(results.map(({ id }) => id));
      const exists = (id: string) => ran.has(id) || (!run.whole && outcome.existing(id));
      past.append(
        run,
        [...tests.keys(), ...broken.keys()].filter((id) => !exists(id)),
      );
      workspace.emit({ kind: 'results' });
      if (run.whole && steady) await this.#keepListing(outcome);
    } catch (error) {
      this.#warn(error);
    }
    return { ...run, problems: [...new Set([...run.problems, ...this.#problems])] };
  }

  async #prepare(): Promise<void> {
    const { workspace } = this;
    await turn();
    workspace.service(history).compact();
    if (!this.wantsCoverage) return;
    const sources = await workspace.sources();
    for (const path of this.#snapshot?.hashes.keys() ?? []) {
      await turn();
      if (this.#stopped) return;
      void sources.read(path)?.structure;
    }
  }

  async #record(outcome: Joined): Promise<RunCoverage | undefined> {
    const { workspace, order } = this;
    const { recording, existing } = outcome;
    if (!this.#snapshot || recording.tests.length === 0) return undefined;
    // The user's own arguments may leave tests out.
    const complete = recording.complete && !order.args?.length;
    await workspace.record({ ...recording, complete }, this.#snapshot, { existing });
    if (!this.wantsCoverage || order.shard) return undefined;
    return coverageFigure(workspace);
  }

  #conditions({ recording }: Joined): Conditions {
    const inputs = [...recording.inputs.keys()].map(
      (path) => [path, this.workspace.files.hash(path)] as const,
    );
    const packages = [...recording.environments].map(([root, hash]) => [`packages:${root}`, hash] as const);
    const options = ['options:', JSON.stringify(this.order.args ?? [])] as const;
    return {
      code: this.#code,
      inputs: Object.fromEntries([...inputs, ...packages, options]),
      recorded: this.order.record ?? false,
    };
  }

  /** A listing that is still true is worth more than this one, which has no markers. */
  async #keepListing(outcome: Joined): Promise<void> {
    const kept = this.workspace.service(collections);
    const earlier = kept.read('suite');
    if (this.order.shuffleSeed !== undefined || (earlier && (await kept.isCurrent(earlier)))) return;
    kept.write('suite', await kept.describe(outcome, this.#snapshot!, this.roots));
  }

  #warn(error: unknown): void {
    const { code, message, fix } = explain(error);
    if (this.#problems.some((problem) => problem.code === code)) return;
    this.#problems.push({ code, cause: `The run was not fully recorded: ${message}`, fix, warning: true });
  }
}

/** The workspace's coverage, once the whole suite has run: before that, a figure would mislead. */
export async function coverageFigure(workspace: Workspace): Promise<RunCoverage | undefined> {
  const attribution = await workspace.attribution();
  if (!attribution.recording.complete) return undefined;
  const files = attribution
    .paths()
    .flatMap((path) => (attribution.counts(path) && attribution.file(path)) || []);
  const percent = percentOf(
    sumOf(files.map((file) => file.tally(WHOLE_FILE, attribution.recording.branches))),
  );
  return { percent, display: displayPercent(percent, attribution.provenance.precision) };
}
