import { Attribution } from '../attribution/attribution.ts';
import { withoutParameters } from '../attribution/test-ids.ts';
import { isFailure, secondsOf } from '../history/run.ts';
import { storedVerdict, type Assessment } from './assess.ts';
import { DependencyHashes } from './basis.ts';
import { VerdictStore } from './verdict-store.ts';
import { FunctionToVerify, type VerdictInputs } from './subject.ts';
import { coversElement, type FunctionVerdict } from './verdict.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';

interface State {
  readonly verdictStore: VerdictStore;
  attribution?: Attribution;
  hashes?: { readonly stamp: string; readonly value: DependencyHashes };
}

const makeState = (workspace: Workspace): State => ({ verdictStore: new VerdictStore(workspace.store) });

/** The verdicts of a file's functions that have been verified, by name. It runs nothing. */
export async function verdictsOf(workspace: Workspace, path: string): Promise<Map<string, FunctionVerdict>> {
  const assessments = await assessmentsOf(workspace, [path]);
  return new Map(
    assessments.filter(coversElement).map((assessment) => [assessment.name, withoutMutants(assessment)]),
  );
}

/** The same with every mutant, for some files or for all. */
export async function assessmentsOf(workspace: Workspace, paths?: readonly string[]): Promise<Assessment[]> {
  const verdictStore = workspace.service(makeState).verdictStore.refresh();
  const verified = (paths ?? workspace.files.pythonFiles()).filter((path) => verdictStore.has(path));
  const verdictInputs = verified.length > 0 ? await verdictInputsOf(workspace) : undefined;
  if (!verdictInputs) return [];
  return verified
    .flatMap((path) => verdictInputs.attribution.file(path) ?? [])
    .flatMap((file) => FunctionToVerify.allIn(verdictInputs, file))
    .flatMap((subject) => storedVerdict(subject) ?? []);
}

export function withoutMutants(assessment: Assessment): FunctionVerdict {
  const verdict: FunctionVerdict & { mutants?: unknown } = { ...assessment };
  delete verdict.mutants;
  return verdict;
}

/**
 * Undefined until tests have been recorded. Other tools' coverage files are left out: they know neither
 * outcomes nor what a shared fixture did for a test.
 */
export async function verdictInputsOf(workspace: Workspace): Promise<VerdictInputs | undefined> {
  const [recording, sources] = await Promise.all([workspace.recording(), workspace.sources()]);
  if (!recording) return undefined;
  const state = workspace.service(makeState);
  if (state.attribution?.recording !== recording || state.attribution.sources !== sources) {
    state.attribution = new Attribution(recording, sources);
    state.hashes = undefined;
  }
  const { attribution } = state;
  const hash = (path: string): string => workspace.files.hash(path);
  const stamp = [...recording.files.keys(), ...recording.inputs.keys()].map(hash).join();
  if (state.hashes?.stamp !== stamp) state.hashes = { stamp, value: new DependencyHashes(attribution, hash) };

  const records = workspace.service(history).summary().tests;
  const usable = new Map<number, { seconds: number }>();
  const failing = new Set<number>();
  const known = new Map<string, boolean>();
  recording.tests.forEach((id, index) => {
    const { result, flaky } = records.get(id) ?? {};
    const passes = result?.outcome === 'passed' && !flaky;
    if (passes) usable.set(index, { seconds: secondsOf(result) });
    else if (flaky || (result && isFailure(result))) failing.add(index);
    if (passes) known.set(withoutParameters(id), true);
    known.set(id, passes);
  });
  const isUsable = (test: string): boolean => known.get(test) ?? known.get(withoutParameters(test)) ?? false;
  return {
    attribution,
    hashes: state.hashes.value,
    verdictStore: state.verdictStore.refresh(),
    usable,
    failing,
    isUsable,
  };
}
