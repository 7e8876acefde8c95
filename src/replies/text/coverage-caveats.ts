import type { CoverageCaveats } from '../../attribution/coverage-caveats.ts';
import { RECORD_FIX } from '../../workspace/combine-coverage.ts';
import { clip, count, lines } from './reply.ts';

/** Says what an answer rests on, where that is stale, partial or missing. Empty when all is well. */
export function doubtsText(doubts: CoverageCaveats): string {
  const { testsRecorded, edited, unverified, unrecorded, outdatedTests, warnings } = doubts;
  return lines(
    !testsRecorded && `Tests were not recorded, only lines. ${RECORD_FIX}`,
    edited.length > 0 && `Stale: ${some(edited)} edited since the recording; run the tests again.`,
    unverified.length > 0 &&
      `Stale: ${some(unverified)} may differ from what was recorded, so lines may be off.`,
    unrecorded.length > 0 && `Not measured by the recording: ${some(unrecorded)}.`,
    outdatedTests > 0 &&
      `Stale: ${count(outdatedTests, 'test')} here not run since an edit; run the affected tests.`,
    warnings[0] && clip(warnings[0], 320),
    warnings.length > 1 && `(${count(warnings.length - 1, 'more warning')} in \`whotests coverage --json\`)`,
  );
}

export function some(names: readonly string[]): string {
  return clip(names[0]!, 100) + (names.length > 1 ? ` and ${names.length - 1} more` : '');
}
