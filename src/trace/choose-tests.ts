import type { SourceElement } from '../attribution/source-elements.ts';
import { isUnder, splitTestId, withoutParameters } from '../attribution/test-ids.ts';
import { WhoTestsError } from '../errors.ts';
import { isFailure } from '../history/run.ts';
import type { Job } from '../job.ts';
import { definitionsAround } from '../python/definitions.ts';
import { placesOf } from '../queries/elements.ts';
import { runTests } from '../runs/run-tests.ts';
import { history } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Tracer } from './tracer.ts';

/** The tests that run an element: those that fail first, then the most specific, and other cases of a test last. */
export async function testsRunning(
  workspace: Workspace,
  element: SourceElement,
  job: Job,
): Promise<string[]> {
  const covering = async (): Promise<string[]> => {
    const attribution = await workspace.attribution(job);
    const subject = element.name?.split('::').at(-1) ?? '';
    return attribution.testsIn(placesOf(attribution, element), subject).map(({ id }) => id);
  };
  let tests = (await workspace.recording()) ? await covering() : [];
  if (tests.length === 0) {
    // The element, or the test that runs it, may be newer than the recording.
    await runTests(workspace, { affected: true, coverage: false }, job);
    tests = (await workspace.recording()) ? await covering() : [];
  }
  const records = workspace.service(history).summary().tests;
  // A test that hangs leaves no recording, only its stack.
  const { structure } = (await workspace.sources()).read(element.path)!;
  const around = definitionsAround(structure, element.ranges[0]?.[0] ?? 0).at(-1);
  const isOnStack = ({ path, line }: { path: string; line: number }) =>
    path === element.path && around !== undefined && around.firstLine <= line && line <= around.lastLine;
  for (const [id, { result }] of records)
    if (result.failure?.type === 'Timeout' && result.failure.frames.some(isOnStack)) tests.push(id);
  if (tests.length === 0)
    throw new WhoTestsError(
      'no-tests',
      `No test runs ${element.id}.`,
      'Write a test for it, or name one to trace.',
    );
  const seen = new Set<string>();
  const ranks = new Map<string, number>();
  for (const id of new Set(tests)) {
    const result = records.get(id)?.result;
    const passes = !result || !isFailure(result);
    const kind = `${passes} ${withoutParameters(id)}`;
    ranks.set(id, 2 * Number(passes) + Number(seen.has(kind)));
    seen.add(kind);
  }
  return [...ranks.keys()].sort((a, b) => ranks.get(a)! - ranks.get(b)!);
}

/** The test that an id or a prefix stands for: of several, the first that fails. `among` counts them, if known. */
export async function oneTestUnder(
  workspace: Workspace,
  tracer: Tracer,
  prefix: string,
): Promise<{ id: string; among: number }> {
  const records = workspace.service(history).summary().tests;
  if (records.has(prefix) && splitTestId(prefix).name) return { id: prefix, among: 1 };
  const known = [...records.values()]
    .map(({ result }) => result)
    .filter(({ id }) => id.includes('::') && isUnder(id, prefix));
  const failing = known.find(isFailure);
  if (failing) return { id: failing.id, among: known.length };
  const { structure } = (await workspace.sources()).read(splitTestId(prefix).path) ?? {};
  const written = structure?.definitions.find(({ name }) => name === splitTestId(prefix).name);
  const isSingle = known.length === 0 && written?.kind === 'function' && written.decorators.length === 0;
  if (isSingle || splitTestId(prefix).parameters) return { id: prefix, among: 1 };
  const outcomes = await tracer.outcomes(prefix);
  const chosen =
    outcomes.find(({ status }) => status === 'failed') ??
    outcomes.find(({ status }) => status === 'passed') ??
    outcomes[0];
  return { id: chosen?.id ?? prefix, among: Math.max(known.length, outcomes.length) };
}
