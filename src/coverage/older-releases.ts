import { sortedSet } from '../attribution/lines.ts';
import type { RecordedFile, ReportedAnalysis } from '../attribution/recording.ts';
import { branchCoverage, statementStarts } from '../python/statements/branches.ts';
import { readCountable } from '../python/statements/countable.ts';
import { NO_COVER } from '../python/statements/exclusions.ts';
import type { Exclusions, SourceFile } from '../python/structure-types.ts';

/** What today's defaults exclude besides the pragma. */
const NEWLY_EXCLUDED = /TYPE_CHECKING|\.\.\./;

/** Before 7.10, coverage.py counted `if TYPE_CHECKING:` blocks and bodies of `...` like any other code. */
export const excludesPragmaOnly = (release: string | undefined): boolean => isBefore(release, '7.10');

/** Before 7.6.2 it counted more branches, such as those of lambdas and comprehensions. */
export const countsOtherBranches = (release: string | undefined): boolean => isBefore(release, '7.6.2');

function isBefore(release: string | undefined, other: string): boolean {
  const [own, limit] = [release ?? '', other].map((text) => text.split('.').map((part) => parseInt(part)));
  const at = limit!.findIndex((part, i) => part !== (own![i] ?? 0));
  return at >= 0 && (own![at] ?? 0) < limit![at]!;
}

/** Counts statements as coverage.py before 7.10 did, since a database holds no counts. Undefined if today's rules agree. */
export function countedWithPragmaOnly(
  { outside, footprints }: RecordedFile,
  { text }: SourceFile,
  exclusions: Exclusions,
): ReportedAnalysis | undefined {
  if (exclusions.lines || !NEWLY_EXCLUDED.test(text)) return undefined;
  const countable = readCountable(text, { ...exclusions, lines: [NO_COVER] });
  const startOf = statementStarts(countable);
  const traces = [outside, ...footprints];
  const ran = new Set<number>();
  for (const { lines } of traces) for (const line of lines) ran.add(startOf(line));
  const { total, covered } = branchCoverage(
    countable,
    traces.flatMap(({ arcs }) => (arcs ? [arcs] : [])),
  );
  return {
    executed: sortedSet(countable.statements.filter((line) => ran.has(line))),
    missing: sortedSet(countable.statements.filter((line) => !ran.has(line))),
    branches: total,
    coveredBranches: covered,
  };
}

/** Removes the `surplus` lines that old reports list as executed without counting: docstrings, line 1 of an empty file. */
export function withoutSurplus(
  reported: ReportedAnalysis,
  surplus: number,
  { countable }: SourceFile,
): ReportedAnalysis | undefined {
  const code = new Set([...countable.statements, ...countable.excluded]);
  const dropped = new Set(reported.executed.filter((line) => !code.has(line)).slice(0, surplus));
  const executed = reported.executed.filter((line) => !dropped.has(line));
  return dropped.size === surplus ? { ...reported, executed } : undefined;
}
