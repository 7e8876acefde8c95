import { productVersion } from '../assets.ts';
import { WhoTestsError } from '../errors.ts';
import { grouped } from '../grouped.ts';
import type { Assessment } from './assess.ts';
import { assessmentsOf } from './stored-verdicts.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { MutantReport, Status, Survivor } from './verdict.ts';

const STATUSES: Record<Status, string> = {
  assertion: 'Killed',
  // Stryker leaves these out of its score, as we do.
  crash: 'RuntimeError',
  timeout: 'Timeout',
  survived: 'Survived',
  blocked: 'Survived',
  uncovered: 'NoCoverage',
  unverified: 'Ignored',
  pending: 'Pending',
};

/**
 * Stryker's report (schema version 2), as JSON: of the given functions, or of all that have been verified.
 * It runs nothing.
 */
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
  const files = [...grouped(assessments, ({ path }) => [path])].map(([path, own]) => {
    const mutants = own.flatMap(({ name, mutants }) =>
      mutants.map((mutant) => ({ id: `${path}::${name}#${mutant.id}`, ...described(mutant) })),
    );
    return [path, { language: 'python', source: workspace.files.text(path)?.text ?? '', mutants }] as const;
  });
  const tests = assessments
    .flatMap(({ mutants }) => mutants)
    .flatMap((mutant) => [mutant.killer ?? [], (mutant as Partial<Survivor>).tests ?? []].flat());
  const testFiles = [...grouped(new Set(tests), (id) => id.split('::', 1))].map(
    ([path, ids]) =>
      [path, { tests: ids.map((id) => ({ id, name: id.slice(path.length + 2) || id })) }] as const,
  );
  return JSON.stringify({
    schemaVersion: '2',
    thresholds: { high: 80, low: 60 },
    framework: { name: 'WhoTests', version: productVersion() },
    files: Object.fromEntries(files),
    testFiles: Object.fromEntries(testFiles),
  });
}

function described(mutant: MutantReport & Partial<Survivor>): object {
  const { status, reason, killer } = mutant;
  return {
    mutatorName: mutant.operator,
    replacement: mutant.replacement,
    location: {
      start: { line: mutant.line, column: mutant.column + 1 },
      end: { line: mutant.endLine, column: mutant.endColumn + 1 },
    },
    status: STATUSES[status],
    statusReason: ['assertion', 'crash', 'blocked'].includes(status) ? `${status}: ${reason}` : reason,
    killedBy: killer && [killer],
    coveredBy: mutant.tests,
    testsCompleted: mutant.testCount,
  };
}
