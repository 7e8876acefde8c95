import { productVersion } from '../assets.ts';
import { WhoTestsError } from '../errors.ts';
import type { Assessment } from './assess.ts';
import { strykerReport } from './stryker.ts';
import { assessmentsOf } from './stored-verdicts.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Stryker's report, as JSON: of the given functions, or of all that have been verified. It runs nothing. */
export async function mutationReport(
  workspace: Workspace,
  functions?: readonly Assessment[],
): Promise<string> {
  const assessments = functions ?? (await assessmentsOf(workspace));
  if (!functions && assessments.length === 0) {
    throw new WhoTestsError(
      'not-verified',
      'Nothing has been verified.',
      'Run verify_tests or `whotests verify` first.',
    );
  }
  const textOf = (path: string): string => workspace.files.text(path)?.text ?? '';
  return JSON.stringify(strykerReport(assessments, textOf, productVersion()));
}
