import { setImmediate as turn } from 'node:timers/promises';
import type { Recording } from '../attribution/recording.ts';
import { explain } from '../errors.ts';
import type { Conditions, Run, RunCoverage, RunProblem } from '../history/run.ts';
import type { Affected } from '../queries/affected.ts';
import { keepPassingVersion } from './keep-passing-version.ts';
import { collections } from './stored-collections.ts';
import type { CombinedRun, PytestRequest } from './pytest-roots.ts';
import { codeHash, history } from '../workspace/results.ts';
import type { Snapshot } from '../workspace/snapshot.ts';
import { stillFailing } from './still-failing.ts';
import { deletions, isFiltered, onlyUncollected, testsNotRun, type NotRun } from './tests-not-run.ts';
import type { Job } from '../job.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface Wanted {
  readonly coverage: boolean;
  /** What new and edited tests add; and with `since`, the lines changed since then that no test runs. */
  readonly remarks: boolean;
  readonly since?: string | undefined;
}

/** Stores a run's recording, results and test list. Most of the work is prepared while pytest runs. */
export class RunSaver {
  #snapshot: Snapshot | undefined;
  #code: string | undefined;
  #due: Promise<Affected> | undefined;
  #prepared: Promise<void> = Promise.resolve();
  #stopped = false;
  /** True if the stored test list is current. Keep it: a run's list lacks pytest markers. */
  #isListed = false;
  readonly #warnings: RunProblem[] = [];

  constructor(
    private readonly workspace: Workspace,
    private readonly roots: readonly string[],
    private readonly wanted: Wanted,
    private readonly job: Job,
  ) {}

  /** The tests that the edits so far affect. The files are noted first, so that a later edit counts as one. */
  due(): Promise<Affected> {
    this.noteFiles();
    return (this.#due ??= import('../queries/affected.ts').then(({ findAffected }) =>
      findAffected(this.workspace, {}, this.job),
    ));
  }

  /** To be called as pytest starts. */
  open(order: PytestRequest): void {
    this.noteFiles();
    // Whatever fails here fails again where its result is needed, and is reported there.
    this.#prepared = this.#prepare(order).catch(() => {});
  }

  stop(): void {
    this.#stopped = true;
  }

  /** Stores the run. If the store cannot be written, the results are still returned, with a warning. */
  async close(order: PytestRequest, outcome: CombinedRun, start: Run): Promise<Run> {
    const { workspace } = this;
    const { collected, results, fixtures } = outcome;
    const warn = (error: unknown): undefined => this.warn(error);
    this.stop();
    await this.#prepared;
    const steady = this.#code === codeHash(workspace, this.roots);
    // The user's own arguments may leave tests out.
    const whole = outcome.recording.complete && !order.args?.length;
    const before = await workspace.recording().catch(warn);
    const written =
      before &&
      this.wanted.remarks &&
      (await (await remarks()).writtenIn(workspace, before, outcome.recording.tests).catch(warn));
    const { existing } = (await this.#record(order, outcome, whole, before).catch(warn)) ?? outcome;
    const ids = new Set(collected.map(({ id }) => id));
    // A module that is skipped whole has a result, and no tests.
    const selected = collected.length + results.filter(({ id }) => !ids.has(id)).length;
    const isEmpty = selected === 0 && outcome.ending === 'finished' && outcome.problems.length === 0;
    // When few tests are affected, a shard may get none. That is no error.
    const isEmptyShard =
      order.shard &&
      selected === 0 &&
      outcome.ending === 'finished' &&
      outcome.problems.every(({ warning }) => warning);
    const isNeedless = Boolean(isEmpty || isEmptyShard) && this.wanted.since !== undefined;
    const ending = isNeedless ? 'needless' : outcome.ending;
    const isKnown = ending === 'finished' || isNeedless;

    const ran = new Set(results.map(({ id }) => id));
    const { tests, broken } = workspace.service(history).summary();
    const exists = (id: string): boolean => ran.has(id) || (!whole && existing(id));
    const removed = [...tests.keys(), ...broken.keys()].filter((id) => !exists(id));
    const { coverage, remarks: wantsRemarks, since } = this.wanted;
    const known = since === undefined ? undefined : stillFailing(workspace, order, outcome, exists);
    const isMeasured = coverage && !order.shard && ran.size > 0;
    const unentered = isMeasured ? await unenteredNotes(workspace).catch(warn) : undefined;
    const run: Run = {
      ...start,
      ...{ ending, selected, whole, results, fixtures },
      earlierFailures: known?.failures,
      problems: [...(isNeedless ? [] : isEmpty ? [GONE] : outcome.problems), ...(known?.problems ?? [])],
      notes: [...(unentered ?? []), ...start.notes, ...(steady || !this.#snapshot ? [] : [UNSTEADY])],
      coverage: isMeasured ? await coverageFigure(workspace).catch(warn) : undefined,
      conditions: steady ? this.#conditions(order, outcome) : undefined,
      remarks: {
        stillFailing: known?.failures.length,
        scope:
          written && isKnown
            ? await (await remarks()).scopeRemark(workspace, written).catch(warn)
            : undefined,
        change:
          wantsRemarks && since && isKnown
            ? await (await remarks()).changeRemark(workspace, since)
            : undefined,
      },
    };
    try {
      // Runs without results are not stored, since the history keeps a limited number of runs.
      const hasNothingToStore =
        !order.shard &&
        ran.size + removed.length === 0 &&
        (isNeedless || (ending === 'cancelled' && !coverage));
      if (!hasNothingToStore) {
        workspace.service(history).append(run, removed);
        if (this.#snapshot) keepPassingVersion(workspace, run, this.#snapshot);
        workspace.emit({ kind: 'results' });
      }
      if (whole && steady && order.shuffleSeed === undefined && !order.tests && !this.#isListed) {
        const kept = workspace.service(collections);
        kept.write('suite', await kept.describe(outcome, this.#snapshot!, this.roots));
      }
    } catch (error) {
      warn(error);
    }
    return { ...run, problems: [...run.problems, ...this.#warnings] };
  }

  /** Takes the snapshot, unless it has been taken. */
  noteFiles(): void {
    if (this.#code !== undefined) return;
    this.#code = '';
    try {
      this.#snapshot = this.workspace.snapshot();
      this.#code = codeHash(this.workspace, this.roots, this.#snapshot.hashes);
    } catch (error) {
      this.warn(error);
    }
  }

  async #prepare(order: PytestRequest): Promise<void> {
    const { workspace, wanted } = this;
    await turn();
    workspace.service(history).compact();
    const before = await workspace.recording();
    if (order.tests || isFiltered(order)) {
      if (before?.complete) await this.due();
    } else {
      const listing = workspace.service(collections).read('suite');
      this.#isListed = listing !== undefined && (await workspace.service(collections).isCurrent(listing));
    }
    if (wanted.remarks && before) await remarks();
    if (!wanted.coverage) return;
    await counting();
    for (const file of await workspace.likelyToCount(this.#snapshot?.hashes.keys() ?? [])) {
      await turn();
      if (this.#stopped) return;
      void file.countable;
    }
  }

  async #record(
    order: PytestRequest,
    outcome: CombinedRun,
    whole: boolean,
    before: Recording | undefined,
  ): Promise<Pick<NotRun, 'existing'>> {
    const { workspace } = this;
    const { recording } = outcome;
    const isSound = outcome.ending === 'finished' && outcome.problems.every(({ warning }) => warning);
    if (recording.tests.length === 0 && !isSound) return outcome;
    const isDeleted = before && !whole ? deletions(before, await workspace.sources()) : () => false;
    const uncollected = before?.complete ? new Map<string, string>() : onlyUncollected(order, outcome);
    // Until the whole suite has run, every test counts as affected anyway.
    const { outdated, existing } =
      before?.complete && !whole
        ? testsNotRun(await this.due(), order, outcome, isDeleted)
        : {
            outdated: uncollected,
            existing: (id: string) => outcome.existing(id) && !isDeleted(id),
          };
    const hasLost = () =>
      [...(before?.tests ?? []), ...(before?.outdated.keys() ?? [])].some((id) => !existing(id));
    if (this.#snapshot && (recording.tests.length > 0 || hasLost())) {
      const complete = whole || uncollected.size > 0;
      await workspace.record({ ...recording, complete, outdated }, this.#snapshot, { existing });
    }
    return { existing };
  }

  #conditions(order: PytestRequest, { recording }: CombinedRun): Conditions {
    const inputs = [...recording.inputs.keys()].map(
      (path) => [path, this.workspace.files.hash(path)] as const,
    );
    const packages = [...recording.environments].map(([root, hash]) => [`packages:${root}`, hash] as const);
    const options = ['options:', JSON.stringify(order.args ?? [])] as const;
    return {
      code: this.#code!,
      inputs: Object.fromEntries([...inputs, ...packages, options]),
      recorded: order.record ?? false,
    };
  }

  /** Adds a warning to the run, for a failure to store or to audit it. */
  warn(error: unknown): undefined {
    const { code, message, fix } = explain(error);
    if (this.#warnings.some((problem) => problem.code === code)) return;
    this.#warnings.push({ code, cause: `The run was not fully recorded: ${message}`, fix, warning: true });
  }
}

const GONE: RunProblem = {
  code: 'no-tests',
  cause: 'The chosen tests no longer exist.',
  fix: 'Run all tests.',
};
const UNSTEADY = 'Files changed during the run: run the affected tests again.';

/** Loaded late, so that pytest starts sooner. */
const remarks = () => import('./run-notes.ts');
const counting = () => import('../queries/coverage.ts');

/** The workspace's coverage, once the whole suite has run: before that, a figure would mislead. */
export async function coverageFigure(workspace: Workspace): Promise<RunCoverage | undefined> {
  if (!(await workspace.recording())?.complete) return undefined;
  const { totalCoverage } = await counting();
  const { percent, display, statements } = totalCoverage(await workspace.attributionToCount());
  return statements > 0 ? { percent, display } : undefined;
}

/** Says so when the recorded tests never entered the workspace's code. */
export async function unenteredNotes(workspace: Workspace): Promise<string[]> {
  if (!(await workspace.recording())) return [];
  const { unentered } = (await workspace.attributionToCount()).provenance;
  return unentered === undefined ? [] : [unentered];
}
