import { randomUUID } from 'node:crypto';
import { explain } from '../../errors.ts';
import type { RunProblem } from '../../history/run.ts';
import { coverageOf } from '../../queries/coverage.ts';
import { environmentFingerprint } from '../../runner/environment.ts';
import { findInterpreter } from '../../runner/interpreter.ts';
import { pytestRoots } from '../../runs/pytest-roots.ts';
import type { LatestResult } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { problemOf } from '../advice.ts';
import { type Listed, standingTests } from './standing-tests.ts';
import { attributionIfAny, type Basis, basisOf } from './summary.ts';

export interface Summary {
  readonly coverage?: { readonly percent: string; readonly tests: number; readonly basis: Basis };
  /** Warnings about the coverage data, as sentences. */
  readonly notes: readonly string[];
  /** Why the coverage data cannot be read. */
  readonly problem?: RunProblem;
}

/** A project as the engine knows it. The long lists come as changes since the answer that the caller names. */
export interface Facts {
  readonly answer: string;
  readonly summary: Summary;
  readonly hasVerdicts: boolean;
  /** Absent when it is unchanged. */
  readonly listed?: Listed;
  /** `whole`: the caller must forget the results that it has. */
  readonly results: {
    readonly whole: boolean;
    readonly changed: readonly LatestResult[];
    readonly removed: readonly string[];
  };
}

interface Sent {
  readonly answer: string;
  readonly listing: string;
  /** The run that each test's result came from. */
  readonly runs: ReadonlyMap<string, string>;
}

const lastAnswer = (): { sent?: Sent } => ({});

export async function facts(workspace: Workspace, { since }: { readonly since?: string }): Promise<Facts> {
  const summary = await summaryOf(workspace).catch((error) => ({ notes: [], problem: problemOf(error) }));
  const standing = workspace.service(standingTests);
  const [listed, results] = await Promise.all([standing.listed(), standing.results()]);
  const last = workspace.service(lastAnswer);
  const before = last.sent?.answer === since ? last.sent : undefined;
  const runs = new Map(results.map(({ id, run }) => [id, run]));
  last.sent = { answer: randomUUID(), listing: listed.revision, runs };
  return {
    answer: last.sent.answer,
    summary,
    hasVerdicts: workspace.store.list('verdicts').length > 0,
    listed: listed.revision === before?.listing ? undefined : listed,
    results: {
      whole: !before,
      changed: results.filter(({ id, run }) => before?.runs.get(id) !== run),
      removed: [...(before?.runs.keys() ?? [])].filter((id) => !runs.has(id)),
    },
  };
}

async function summaryOf(workspace: Workspace): Promise<Summary> {
  const attribution = await attributionIfAny(workspace);
  if (!attribution) return { notes: [] };
  const { display, testsRecorded, warnings } = await coverageOf(workspace);
  const unrecorded =
    'The coverage file has lines, but tests were not recorded. Run all tests to record them.';
  return {
    coverage: { percent: display, tests: attribution.tests.length, basis: basisOf(attribution) },
    notes: testsRecorded ? warnings : [unrecorded, ...warnings],
  };
}

/** Changes when another interpreter would be used, or a package is installed or removed. */
export async function environmentStamp(workspace: Workspace): Promise<string> {
  workspace.requireTrust();
  const settings = await workspace.settings();
  const stamps = (await pytestRoots(workspace)).map((root) =>
    findInterpreter(root, settings, workspace.root).then(
      (interpreter) => [interpreter.command, environmentFingerprint(interpreter)],
      (error) => explain(error).message,
    ),
  );
  return JSON.stringify(await Promise.all(stamps));
}
