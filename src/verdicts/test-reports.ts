import { withoutParameters } from '../attribution/test-ids.ts';
import { getOrMake } from '../grouped.ts';
import type { Depth } from '../mutants/mutants.ts';
import type { FunctionToVerify } from './subject.ts';
import { isKill, type Kill } from './verdict.ts';

/** How many of the mutants on its lines one test function caught and missed. */
export interface TestReport extends Record<Kill, number> {
  readonly test: string;
  /** Mutants that it ran and passed. */
  missed: number;
  /** Mutants that it was not run against: another test caught them first, or they are undecided. */
  untried: number;
  /** The functions in which its assertions caught something. */
  readonly checks: string[];
}

/** It ran against every mutant that it reaches, and no assertion of its own failed. */
export const catchesNothing = ({ assertion, crash, timeout, missed, untried }: TestReport): boolean =>
  assertion === 0 && untried === 0 && crash + timeout + missed > 0;

export function emptyReport(test: string): TestReport {
  return { test, assertion: 0, crash: 0, timeout: 0, missed: 0, untried: 0, checks: [] };
}

export function testReports(subjects: readonly FunctionToVerify[], depth: Depth): TestReport[] {
  const reports = new Map<string, TestReport>();
  const families = new Map<readonly number[], Set<string>>();
  const reportOn = (test: string): TestReport => getOrMake(reports, test, () => emptyReport(test));
  for (const subject of subjects) {
    const id = `${subject.path}::${subject.name}`;
    const { tests } = subject.verdictInputs.attribution;
    for (const mutant of subject.mutants(depth)) {
      const result = subject.resultOf(mutant);
      if (result?.status === 'uncovered') continue;
      const { usable } = subject.coverageOf(mutant);
      const running = getOrMake(
        families,
        usable,
        () => new Set(usable.map((index) => withoutParameters(tests[index]!))),
      );
      const first =
        result?.killer && isKill(result.status) ? { [withoutParameters(result.killer)]: result.status } : {};
      const catches = result?.catches ?? first;
      const allRan = result?.status === 'survived' || (result?.catches && result.killer);
      for (const [test, how] of Object.entries(catches)) {
        const report = reportOn(test);
        report[how]++;
        if (how === 'assertion' && report.checks.at(-1) !== id) report.checks.push(id);
      }
      for (const test of running) if (!catches[test]) reportOn(test)[allRan ? 'missed' : 'untried']++;
    }
  }
  return [...reports.values()];
}
