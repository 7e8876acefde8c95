import { isFailure, type RunProblem } from '../../history/run.ts';
import type { Location, TestResult } from '../../runner/types.ts';
import { isLoadError, placeNow, type ProjectState } from './project-state.ts';
import type { Look } from './shown-results.ts';

/** A row below a file that pytest cannot import. No test's name has a space. */
export const LOAD_ERROR = '::Could not be loaded';

export interface ExplorerContents {
  /** Every test and load error, by id, at its line in the editor. */
  readonly places: ReadonlyMap<string, Location>;
  readonly classes: ReadonlyMap<string, number>;
  readonly loadErrors: ReadonlyMap<string, RunProblem>;
  readonly looks: ReadonlyMap<string, Look>;
}

export const lookOf = (result: TestResult, run: string): Look => ({ key: run, failing: isFailure(result) });

/** What the Test Explorer shows. */
export function explorerContents(state: ProjectState): ExplorerContents {
  const { listed, results } = state;
  const unloaded = listed.problems.filter(isLoadError);
  const loadErrors = new Map(unloaded.map((problem) => [problem.test + LOAD_ERROR, problem]));
  const placed = [
    ...results.values(),
    ...listed.tests,
    ...[...loadErrors].map(([id, { test: path, failure }]) => {
      const line = failure?.frames.find((frame) => frame.path === path)?.line ?? 1;
      return { id, location: { path, line } };
    }),
  ];
  const classes = [...listed.classes].map(
    ([id, line]) => [id, placeNow(state, { path: id.split('::', 1)[0]!, line }).line] as const,
  );
  return {
    places: new Map(placed.map(({ id, location }) => [id, placeNow(state, location)])),
    classes: new Map(classes),
    loadErrors,
    looks: new Map([
      ...[...results].map(([id, result]) => [id, lookOf(result, result.run)] as const),
      ...[...loadErrors].map(
        ([id, { cause, failure }]) =>
          [id, { key: JSON.stringify([cause, failure?.frames]), failing: true }] as const,
      ),
    ]),
  };
}
