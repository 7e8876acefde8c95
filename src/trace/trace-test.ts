import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import { resolveSource } from '../queries/elements.ts';
import { rootOf } from '../runner/roots.ts';
import { nodeIds } from '../runs/choose-tests.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { oneTestUnder, testsRunning } from './choose-tests.ts';
import { compare, type Comparison } from './compare/compare.ts';
import { focusOn } from './focus.ts';
import type { Focus } from './protocol.ts';
import { outcomeNotes } from './same-outcome.ts';
import type { Trace } from './trace.ts';
import { withTracer, type Tracer } from './tracer.ts';

export interface TraceRequest {
  readonly test?: string | undefined;
  readonly element?: string | undefined;
  readonly expression?: string | undefined;
  readonly compare?: boolean | undefined;
}

export interface Story {
  readonly kind: 'story';
  readonly trace: Trace;
  readonly notes: readonly string[];
}

export interface ValuesAt {
  readonly kind: 'values';
  readonly element: string;
  readonly focus: Focus;
  readonly expression: string | undefined;
  readonly traces: readonly Trace[];
  /** How many more tests run the element. */
  readonly others: number;
  readonly notes: readonly string[];
}

export type Traced = Story | ValuesAt | Comparison;

const MOST_TESTS = 3;

/** The story of a test, the values at an element, or what differs from when a test passed. */
export async function traceTest(workspace: Workspace, request: TraceRequest, job: Job = {}): Promise<Traced> {
  const [test, place, expression] = [request.test, request.element, request.expression].map(
    (text) => text?.trim() || undefined,
  );
  if (!place && expression)
    throw new WhoTestsError(
      'bad-arguments',
      'An expression needs an element.',
      'Name the line at which to evaluate it: `element`, or --at.',
    );
  if (!place && !test)
    throw new WhoTestsError(
      'bad-arguments',
      'There is nothing to trace.',
      'Name a test, or a line or function: `element`, or --at.',
    );
  if (request.compare && expression)
    throw new WhoTestsError(
      'bad-arguments',
      'An expression cannot be compared.',
      'Leave one of the two out.',
    );
  workspace.requireTrust();
  const element = place === undefined ? undefined : await resolveSource(workspace, place);
  const focus = element && focusOn(element, (await workspace.sources()).read(element.path));
  const candidates = test
    ? await nodeIds(workspace, [test], job)
    : await testsRunning(workspace, element!, job);
  const roots = await pytestRoots(workspace);
  const tests = candidates
    .filter((id) => rootOf(roots, id) === rootOf(roots, candidates[0]!))
    .slice(0, MOST_TESTS);

  return withTracer(workspace, tests, job, async (tracer: Tracer): Promise<Traced> => {
    const notes: string[] = [];
    if (test) {
      const { id, among } = await oneTestUnder(workspace, tracer, tests[0]!);
      if (among > 1) notes.push(`${tests[0]} names several tests: give a whole id for another.`);
      tests[0] = id;
    }
    if (request.compare) {
      const trace = await tracer.trace(tests[0]!);
      notes.push(...(await outcomeNotes(workspace, tracer, trace)), ...trace.notes);
      if (trace.status === 'passed' || trace.status === 'skipped')
        return {
          kind: 'story',
          trace,
          notes: ['It does not fail, so there is nothing to compare.', ...notes],
        };
      const comparison = await compare(workspace, tracer, trace, focus, job);
      return { ...comparison, notes: [...comparison.notes, ...notes] };
    }
    const traces: Trace[] = [];
    for (const id of tests) {
      job.onProgress?.({ message: `tracing ${id}`, done: traces.length, total: tests.length });
      const trace = await tracer.trace(id, { focus, expression });
      traces.push(trace);
      notes.push(...(await outcomeNotes(workspace, tracer, trace)), ...trace.notes);
    }
    const said = [...new Set(notes)];
    if (!element || !focus) return { kind: 'story', trace: traces[0]!, notes: said };
    const others = candidates.length - tests.length;
    return { kind: 'values', element: element.id, focus, expression, traces, others, notes: said };
  });
}
