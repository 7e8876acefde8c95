import type { Assessment } from './assess.ts';
import type { MutantReport, Status, Survivor } from './verdict.ts';

const STATUSES: Record<Status, string> = {
  assertion: 'Killed',
  crash: 'Killed',
  timeout: 'Timeout',
  survived: 'Survived',
  blocked: 'Survived',
  uncovered: 'NoCoverage',
  unverified: 'Ignored',
  pending: 'Pending',
};

/** The mutation testing report of Stryker's schema, version 2, which its viewer and dashboard read. */
export function strykerReport(
  assessments: readonly Assessment[],
  textOf: (path: string) => string,
  version: string,
): object {
  const files = new Map<string, { language: string; source: string; mutants: object[] }>();
  const tests = new Set<string>();
  for (const { path, name, mutants } of assessments) {
    if (!files.has(path)) files.set(path, { language: 'python', source: textOf(path), mutants: [] });
    for (const mutant of mutants) {
      files.get(path)!.mutants.push({ id: `${path}::${name}#${mutant.id}`, ...described(mutant) });
      for (const test of [mutant.killer ?? [], (mutant as Partial<Survivor>).tests ?? []].flat())
        tests.add(test);
    }
  }
  const testFiles = new Map<string, { tests: object[] }>();
  for (const id of tests) {
    const [path = ''] = id.split('::', 1);
    if (!testFiles.has(path)) testFiles.set(path, { tests: [] });
    testFiles.get(path)!.tests.push({ id, name: id.slice(path.length + 2) || id });
  }
  return {
    schemaVersion: '2',
    thresholds: { high: 80, low: 60 },
    framework: { name: 'WhoTests', version },
    files: Object.fromEntries(files),
    testFiles: Object.fromEntries(testFiles),
  };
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
