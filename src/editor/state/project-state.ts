import type { RunProblem } from '../../history/run.ts';
import type { Progress } from '../../job.ts';
import type { Location } from '../../runner/types.ts';
import type { LatestResult } from '../../workspace/results.ts';
import type { Facts, Summary } from '../engine/project-facts.ts';
import type { Listed } from '../engine/standing-tests.ts';

/**
 * All that the editor shows about a project. The status bar, the Test Explorer and the walkthrough are functions
 * of it, and keep nothing of their own. A field that did not change keeps its identity.
 */
export interface ProjectState {
  /** Absent until the engine has answered. */
  readonly summary?: Summary;
  readonly hasVerdicts: boolean;
  readonly listed: Listed;
  /** By test id. */
  readonly results: ReadonlyMap<string, LatestResult>;
  /** Why the engine does not answer. */
  readonly fault?: RunProblem;
  /** Work that nobody asked for, such as reading a large coverage file. */
  readonly progress?: Progress;
  /** The numbers of the runs whose results are not all in `results` yet. */
  readonly runs: ReadonlySet<number>;
  readonly wasCancelled: boolean;
  readonly watching: boolean;
  /** Why a continuous run is waiting, such as a syntax error. */
  readonly blocked?: RunProblem;
  /** For each file with unsaved edits, where the lines of its saved text are now. */
  readonly unsaved: ReadonlyMap<string, readonly number[]>;
}

export const FIRST_STATE: ProjectState = {
  hasVerdicts: false,
  listed: { revision: '', tests: [], classes: new Map(), problems: [] },
  results: new Map(),
  runs: new Set(),
  wasCancelled: false,
  watching: false,
  unsaved: new Map(),
};

export function withFacts(state: ProjectState, facts: Facts): ProjectState {
  const { summary, hasVerdicts, listed = state.listed } = facts;
  const { whole, changed, removed } = facts.results;
  let { results } = state;
  if (whole || changed.length + removed.length > 0) {
    const next = new Map(whole ? [] : results);
    for (const id of removed) next.delete(id);
    for (const result of changed) next.set(result.id, result);
    results = next;
  }
  return { ...state, summary, hasVerdicts, listed, results, fault: undefined, progress: undefined };
}

/** A file that pytest cannot import. */
export function isLoadError(problem: RunProblem): problem is RunProblem & { test: string } {
  return /^(collection-error|broken-conftest)$/.test(problem.code) && problem.test !== undefined;
}

/** What keeps pytest from starting at all. */
export function setUpProblem({ fault, listed }: ProjectState): RunProblem | undefined {
  return fault ?? listed.problems.find((problem) => !isLoadError(problem));
}

/** Where a line of a saved file is in the editor. */
export function placeNow({ unsaved }: ProjectState, { path, line }: Location): Location {
  return { path, line: unsaved.get(path)?.[line] ?? line };
}
