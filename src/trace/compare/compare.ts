import { testFileMatcher } from '../../attribution/test-ids.ts';
import type { Job } from '../../job.ts';
import { history } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { divergences, withoutNoise, type Divergence } from '../align.ts';
import { Executions } from '../executions.ts';
import type { Focus } from '../protocol.ts';
import type { Frame, Trace } from '../trace.ts';
import type { Tracer } from '../tracer.ts';
import { breakingEdits, type Breaking } from './breaking-edits.ts';
import { earlierVersions } from './earlier-versions.ts';
import type { Hunk } from './edits.ts';
import { nearestCase } from './nearest-case.ts';

export interface Comparison {
  readonly kind: 'comparison';
  readonly failing: Executions;
  /** The same test with the breaking edits undone, or else the nearest case. Absent when nothing passes. */
  readonly passing?: Executions;
  readonly breaking?: Breaking & { readonly since: string };
  /** In order, with the passing run on the left. */
  readonly divergences: readonly Divergence[];
  readonly notes: readonly string[];
}

/** After this long, the search for the breaking edit answers with what it has. */
const SEARCH_SECONDS = 35;
const MOST_DIVERGENCES = 200;

/** Why a test fails that once passed, or whose like passes. With a `focus`, only what differs there. */
export async function compare(
  workspace: Workspace,
  tracer: Tracer,
  trace: Trace,
  focus: Focus | undefined,
  job: Job,
): Promise<Comparison> {
  let failing = new Executions(trace);
  const breaking = await findBreaking(workspace, tracer, failing, job);
  const notes: string[] = [];
  if (!breaking && workspace.service(history).summary().tests.get(trace.test)?.passedIn)
    notes.push(
      'It once passed, but fails with that Python code too: look at data, settings, packages, deleted files or other tests.',
    );
  const other = breaking
    ? await tracer.trace(trace.test, breaking.undone)
    : await nearestCase(workspace, tracer, trace, job);
  if (!other) return { kind: 'comparison', failing, divergences: [], notes };
  if (other.status !== 'passed')
    notes.push('With the edit undone it passed once, and then did not: it is flaky.');

  // Both runs must start from the same process, or sets would be in different orders.
  if (breaking?.undone.fresh) failing = new Executions(await tracer.trace(trace.test, { fresh: true }));
  const passing = new Executions(other);
  const again = breaking ? await tracer.trace(trace.test, breaking.undone) : await tracer.trace(trace.test);
  // A second run shows what varies by itself, such as times and ids.
  const noise = divergences(breaking ? passing : failing, new Executions(again));
  // Unless the edit acts at import, nothing before its function's first call can differ because of it.
  const edited =
    breaking && !breaking.undone.fresh
      ? failing.trace.frames.find((frame) => breaking.hunks.some((hunk) => isIn(hunk, frame)))
      : undefined;
  const start = edited?.steps[0]?.index ?? 0;
  const found: Divergence[] = [];
  for (const each of withoutNoise(divergences(passing, failing), noise)) {
    const { frame, statement } = each.right;
    const isWanted =
      !focus ||
      (frame.path === focus.path && focus.firstLine <= statement.first && statement.first <= focus.lastLine);
    if (isWanted && each.right.steps.at(-1)!.index >= start && found.push(each) >= MOST_DIVERGENCES) break;
  }
  return { kind: 'comparison', failing, passing, ...(breaking && { breaking }), divergences: found, notes };
}

const isIn = ({ path, name }: Hunk, frame: Frame): boolean =>
  frame.path === path && `::${name}`.endsWith(`::${frame.name}`);

async function findBreaking(
  workspace: Workspace,
  tracer: Tracer,
  failing: Executions,
  job: Job,
): Promise<Comparison['breaking']> {
  const { test, frames } = failing.trace;
  const sources = await workspace.sources();
  const ran = (hunk: Hunk) => frames.some((frame) => isIn(hunk, frame));
  const deadline = performance.now() + 1000 * SEARCH_SECONDS;
  const search = { tracer, test, sources, ran, isLate: () => performance.now() > deadline };
  const isTestFile = testFileMatcher(sources.list(), [test]);
  let done = 0;
  for await (const { label, texts } of earlierVersions(workspace, test)) {
    job.onProgress?.({ message: `undoing the edits since ${label}`, done: done++ });
    // If today's test passes with the old code, the code is what broke it, whatever happened to the test.
    const code = new Map([...texts].filter(([path]) => !isTestFile(path)));
    for (const old of code.size < texts.size ? [code, texts] : [code]) {
      const breaking = await breakingEdits(search, old);
      if (breaking) return { ...breaking, since: label };
    }
    if (search.isLate()) break;
  }
  return undefined;
}
