import { followLines } from '../python/follow.ts';
import { rankSuspects, type Suspect } from '../repair/suspects.ts';
import type { TestResult } from '../runner/types.ts';
import { committedTexts } from './recorded-source.ts';
import { latestResults } from './results.ts';
import type { Workspace } from './workspace.ts';

/** The statements most likely to make these tests fail, from the last results. Nothing is run. */
export async function suspectsOf(workspace: Workspace, failing: readonly TestResult[]): Promise<Suspect[]> {
  if (!(await workspace.recording())) return [];
  const [attribution, sources] = [await workspace.attribution(), await workspace.sources()];
  const passed = (await latestResults(workspace)).filter(({ outcome }) => outcome === 'passed');
  const entered = [...attribution.footprintsOf(failing.map(({ id }) => id)).keys()].map(
    ({ source }) => source,
  );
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
    isRecent: (path, line) => unedited.get(path)?.has(line) === false,
  });
}
