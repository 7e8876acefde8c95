import { withoutParameters } from '../../attribution/test-ids.ts';
import { WhoTestsError } from '../../errors.ts';
import type { TestResult } from '../../runner/types.ts';
import { Executions } from '../../trace/executions.ts';
import { originOf } from '../../trace/origin.ts';
import type { Trace } from '../../trace/trace.ts';
import type { Tracer } from '../../trace/tracer.ts';

/** How directly each statement led to one test's failure, from 0 to 1, by `path:line`. */
export type Leads = ReadonlyMap<string, number>;

const MOST_TESTS = 3;
/** A statement that only hands the wrong value on is less suspect than the one that made it. */
const PASSING_ON = 0.5;

/** Traces a few failing tests, each for `seconds` at most, and follows their wrong values back. By test. */
export async function traceLeads(
  tracer: Tracer,
  failing: readonly TestResult[],
  seconds: number,
): Promise<Map<string, Leads>> {
  const byFunction = new Map(failing.toReversed().map(({ id }) => [withoutParameters(id), id]));
  const chosen = failing.map(({ id }) => id).filter((id) => byFunction.get(withoutParameters(id)) === id);
  const found = new Map<string, Leads>();
  const deadline = performance.now() + 1000 * seconds;
  for (const id of chosen.slice(0, MOST_TESTS)) {
    if (performance.now() > deadline) break;
    const trace = await tracer.trace(id, { seconds }).catch((error: unknown) => {
      // A test that ends its process leaves no trace, and is ranked by its stack.
      if (!(error instanceof WhoTestsError)) throw error;
    });
    const hangs = failing.some((each) => each.id === id && each.failure?.type === 'Timeout');
    const leads = trace && (trace.status === 'failed' || hangs) ? leadsOf(trace) : undefined;
    if (leads) found.set(id, leads);
  }
  return found;
}

function leadsOf(trace: Trace): Leads | undefined {
  const origin = originOf(new Executions(trace));
  if (!origin) return undefined;
  const leads = new Map([...origin.constants].map(([place, { weight }]) => [place, weight]));
  const passesOn = new Set(origin.carriers.slice(0, -1));
  for (const [execution, weight] of origin.weights) {
    const { path, line } = execution.frame;
    const lead = weight * (passesOn.has(execution) ? PASSING_ON : 1);
    // A `def` stands for its default values.
    for (const [place, share] of [
      [`${path}:${execution.statement.first}`, lead],
      [`${path}:${line}`, lead * PASSING_ON],
    ] as const)
      leads.set(place, Math.max(share, leads.get(place) ?? 0));
  }
  return leads;
}
