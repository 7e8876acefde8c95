import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import { counted } from '../../grouped.ts';
import type { Job } from '../../job.ts';
import { rootOf } from '../../runner/roots.ts';
import { pytestRoots } from '../../runs/pytest-roots.ts';
import { history } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Trace } from '../trace.ts';
import { withTracer, type Tracer } from '../tracer.ts';

const MOST_TRACED = 4;
const MOST_LINES = 500;

/** The passing test whose run is most like a failing one's: another of its cases, if any passes. */
export async function nearestCase(
  workspace: Workspace,
  tracer: Tracer,
  failing: Trace,
  job: Job,
): Promise<Trace | undefined> {
  const own = linesOf(failing);
  const shared = await sharedLines(workspace, failing);
  const records = workspace.service(history).summary().tests;
  const roots = await pytestRoots(workspace);
  const [stem, { path }] = [withoutParameters(failing.test), splitTestId(failing.test)];
  let passing = [...records.keys()].filter(
    (id) => records.get(id)!.result.outcome === 'passed' && rootOf(roots, id) === rootOf(roots, path),
  );
  if (passing.length === 0)
    passing = (await tracer.outcomes(path, {}, true)).flatMap(({ id, status }) =>
      status === 'passed' ? id : [],
    );
  const others = passing.filter((id) => id !== failing.test);
  const siblings = others.filter((id) => withoutParameters(id) === stem);
  const isBeside = (id: string) => splitTestId(id).path === path;
  const score = (id: string) => (shared.get(id) ?? 0) * (isBeside(id) ? 1.2 : 1);
  const candidates = (siblings.length > 0 ? siblings : others.filter((id) => shared.has(id) || isBeside(id)))
    .sort((a, b) => score(b) - score(a))
    .slice(0, MOST_TRACED);

  const nearest = async (using: Tracer): Promise<Trace | undefined> => {
    let [best, most] = [undefined as Trace | undefined, siblings.length > 0 ? -1 : 0];
    for (const id of candidates) {
      const trace = await using.trace(id);
      const lines = linesOf(trace);
      const common = [...lines].filter((line) => own.has(line)).length;
      const likeness = common / Math.max(1, lines.size + own.size - common);
      if (trace.status === 'passed' && likeness > most) [best, most] = [trace, likeness];
    }
    return best;
  };
  return candidates.every(isBeside) ? nearest(tracer) : withTracer(workspace, candidates, job, nearest);
}

/** The lines that ran beneath the test function, as `path:line`. */
function linesOf({ steps }: Trace): Set<string> {
  const beneath = steps.filter(
    ({ kind, frame }) => kind === 'line' && !frame.isTest && frame.phase === 'call',
  );
  return new Set(beneath.map(({ frame, line }) => `${frame.path}:${line}`));
}

/** How many of those lines each recorded test runs. */
async function sharedLines(workspace: Workspace, trace: Trace): Promise<Map<string, number>> {
  if (!(await workspace.recording())) return new Map();
  const attribution = await workspace.attribution();
  const covering = [...linesOf(trace)].slice(-MOST_LINES).flatMap((place) => {
    const [path, line] = [
      place.slice(0, place.lastIndexOf(':')),
      Number(place.slice(place.lastIndexOf(':') + 1)),
    ];
    return attribution.testsCovering(path, line, line).map(({ id }) => id);
  });
  return counted(covering);
}
