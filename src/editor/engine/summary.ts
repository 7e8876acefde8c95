import type { Attribution } from '../../attribution/attribution.ts';
import { byTestFunction, splitTestId } from '../../attribution/test-ids.ts';
import { explain } from '../../errors.ts';
import { counted } from '../../grouped.ts';
import { STORE_FOLDER } from '../../store/store.ts';
import { coverageOf, type Gap } from '../../queries/coverage.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { failingTests } from './standing-tests.ts';

/** What is known: the `whole` suite's lines by test, those of `part` of it, or `lines` without their tests. */
export type Basis = 'whole' | 'part' | 'lines';

export function basisOf({ tests, recording, provenance }: Attribution): Basis {
  if (tests.length === 0) return 'lines';
  return recording.complete || provenance.origins.some((origin) => origin !== STORE_FOLDER)
    ? 'whole'
    : 'part';
}

export async function attributionIfAny(workspace: Workspace): Promise<Attribution | undefined> {
  try {
    return await workspace.attribution();
  } catch (error) {
    if (explain(error).code === 'no-coverage') return undefined;
    throw error;
  }
}

export interface Overview {
  readonly basis: Basis;
  readonly files: readonly { readonly path: string; readonly percent: string }[];
  readonly testFiles: readonly { readonly path: string; readonly tests: number }[];
  readonly untested: readonly Gap[];
}

export async function overview(workspace: Workspace): Promise<Overview> {
  const attribution = await workspace.attribution();
  const { files, gaps, edited } = await coverageOf(workspace);
  const isSubject = ({ path }: { path: string }): boolean => !attribution.isTestFile(path);
  const testFiles = counted(attribution.tests.map((id) => splitTestId(id).path));
  const rewritten = new Set(edited);
  return {
    basis: basisOf(attribution),
    files: files
      .filter((file) => isSubject(file) && file.statements > 0)
      .map(({ path, display }) => ({ path, percent: display })),
    testFiles: [...testFiles].sort().map(([path, tests]) => ({ path, tests })),
    untested: gaps.filter((gap) => gap.untested && isSubject(gap) && !rewritten.has(gap.id)),
  };
}

/** The test functions of a file, inherited ones and doctests too, each with its number of cases. */
export async function testsInFile(
  workspace: Workspace,
  { path }: { readonly path: string },
): Promise<{ id: string; cases: number; failing: boolean }[]> {
  const [{ tests }, failing] = [await workspace.attribution(), await failingTests(workspace)];
  const own = tests.filter((id) => id.startsWith(`${path}::`)).map((id) => ({ id }));
  return [...byTestFunction(own)].map(([id, cases]) => ({
    id,
    cases: cases.length,
    failing: cases.some((each) => failing.has(each.id)),
  }));
}
