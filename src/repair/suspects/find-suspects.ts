import { Attribution } from '../../attribution/attribution.ts';
import { EMPTY_RECORDING } from '../../attribution/recording.ts';
import { followLines } from '../../python/follow-lines.ts';
import type { Leads } from './leads.ts';
import { rankSuspects, type Suspect } from './rank-suspects.ts';
import { isCutShort, likelyLines } from './unrecorded.ts';
import type { TestResult } from '../../runner/types.ts';
import { committedTexts } from '../../workspace/recorded-source.ts';
import { latestResults } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** The workspace's attribution; an empty one when no test has been recorded, as when the first one hangs. */
export async function attributionSoFar(workspace: Workspace): Promise<Attribution> {
  if (await workspace.recording()) return workspace.attribution();
  return new Attribution(EMPTY_RECORDING, await workspace.sources());
}

/** The statements most likely to make these tests fail, from the last results and any `traced` leads. Nothing is run. */
export async function suspectsOf(
  workspace: Workspace,
  failing: readonly TestResult[],
  traced: ReadonlyMap<string, Leads> = new Map(),
): Promise<Suspect[]> {
  const [attribution, sources] = [await attributionSoFar(workspace), await workspace.sources()];
  const passed = (await latestResults(workspace)).filter(({ outcome }) => outcome === 'passed');
  const recorded = [...attribution.footprintsOf(failing.map(({ id }) => id)).keys()];
  const likely = failing.filter(isCutShort).flatMap((test) => [...likelyLines(sources, test).keys()]);
  const entered = [...new Set([...recorded.map(({ source }) => source), ...likely])];
  const committed = await committedTexts(
    workspace.root,
    Date.now(),
    entered.map(({ path }) => path),
  );
  const unedited = new Map(
    entered.flatMap((today) => {
      const before = sources.parse(today.path, committed.get(today.path) ?? today.text);
      if (before === today) return [];
      const moves = followLines(before, today);
      return [[today.path, new Set(before.structure.statements.map((line) => moves.map(line)))] as const];
    }),
  );
  return rankSuspects(attribution, {
    failing,
    passing: new Set(passed.map(({ id }) => id)),
    leads: failing.flatMap(({ id }) => traced.get(id) ?? []),
    isRecent: (path, line) => unedited.get(path)?.has(line) === false,
  });
}
