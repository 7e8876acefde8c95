import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import { isFailure, secondsOf } from '../../history/run.ts';
import { editsBetween } from '../../impact/syntax/edits.ts';
import { Traces } from '../../impact/recorded/traces.ts';
import { outlineOf } from '../../python/outline-cache.ts';
import { history } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';

const MOST_FUNCTIONS = 5;
/** In seconds. Running some tests first sets shared fixtures up twice, so it is skipped if they take longer. */
const MOST_FIXTURE_SECONDS = 0.1;

/**
 * A few tests of one file that run the lines which a save changed: earlier failures, or else the quickest. They
 * are affected for certain, and can give a verdict before the whole selection is worked out and collected.
 */
export async function testsToRunFirst(workspace: Workspace, saved: readonly string[]): Promise<string[]> {
  const [recording, sources] = [await workspace.recording(), await workspace.sources()];
  const { tests: known, fixtures } = workspace.service(history).summary();
  const shared = [...fixtures.values()].filter(({ scope, setups }) => scope !== 'function' && setups > 0);
  const repeated = shared.reduce((sum, { seconds, setups }) => sum + seconds / setups, 0);
  if (!recording?.complete || repeated > MOST_FIXTURE_SECONDS) return [];
  const traces = new Traces(recording, sources);
  const runners = saved.flatMap((path) => {
    const [old, now] = [traces.source(path), sources.read(path)];
    const edits = old && now ? editsBetween(outlineOf(old).body, outlineOf(now).body) : [];
    return edits.flatMap((edit) => (edit.kind === 'body' ? [...traces.testsRunning(path, edit.lines)] : []));
  });
  const ranked = [...new Set(runners)]
    .flatMap((test) => known.get(recording.tests[test]!)?.result ?? [])
    .filter(({ outcome }) => outcome !== 'skipped')
    .sort((a, b) => secondsOf(a) - secondsOf(b));
  const ids = (ranked.some(isFailure) ? ranked.filter(isFailure) : ranked).map(({ id }) => id);
  const inFile = ids.filter((id) => splitTestId(id).path === splitTestId(ids[0]!).path);
  const functions = new Set([...new Set(inFile.map(withoutParameters))].slice(0, MOST_FUNCTIONS));
  return inFile.filter((id) => functions.has(withoutParameters(id)));
}
