import type { CoveringTest } from '../attribution/attribution.ts';
import { doubtsAbout, type Doubts } from '../attribution/doubts.ts';
import type { Reach } from '../attribution/file-attribution.ts';
import { runsOf, type LineRange } from '../attribution/lines.ts';
import { sumOf } from '../attribution/percentage.ts';
import type { SourceElement } from '../attribution/source-elements.ts';
import type { Job } from '../job.ts';
import { placesOf, resolveSource } from './elements.ts';
import type { Workspace } from './workspace.ts';

export interface Covering extends Doubts {
  readonly element: string;
  readonly kind: SourceElement['kind'];
  /** `unknown` where the recording cannot tell: the code was not measured, or has been rewritten since. */
  readonly verdict: Reach | 'unknown';
  readonly statements: number;
  readonly covered: number;
  /** The lines that nothing ran. Empty for a folder. */
  readonly missing: readonly LineRange[];
  /** The most specific first. */
  readonly tests: readonly CoveringTest[];
}

/** The tests that run a line, range, function, class, file or folder. */
export async function testsCovering(workspace: Workspace, input: string, job?: Job): Promise<Covering> {
  const element = await resolveSource(workspace, input);
  const attribution = await workspace.attribution(job);
  const places = placesOf(attribution, element);
  const subject = element.name?.split('::').at(-1) ?? '';
  const tests = attribution.testsIn(places, subject);
  const doubts = doubtsAbout(attribution, places);
  const { statements, covered } = sumOf(places.map(({ file, region }) => file.tally(region, false)));
  const reaches = new Set(places.map((place) => attribution.reach(place, tests.length)));
  const reach = (['executed', 'import-only'] as const).find((each) => reaches.has(each)) ?? 'untested';
  const cannotTell = reach === 'untested' && doubts.unrecorded.length + doubts.edited.length > 0;
  return {
    element: element.id,
    kind: element.kind,
    verdict: cannotTell ? 'unknown' : reach,
    statements,
    covered,
    missing:
      element.kind === 'folder'
        ? []
        : places.flatMap(({ file, region }) => runsOf(file.missingIn(region), file.statements)),
    tests,
    ...doubts,
  };
}
