import type { Attribution } from '../../attribution/attribution.ts';
import { type FileAttribution, WHOLE_FILE } from '../../attribution/file-attribution.ts';
import { testOf } from '../../attribution/recording.ts';
import { branchCoverage } from '../../python/statements/branches.ts';
import type { Workspace } from '../../workspace/workspace.ts';

interface Count {
  readonly covered: number;
  readonly total: number;
}

export interface Statement {
  readonly line: number;
  /** The number of tests that run the line; for a line that ran outside tests, whether it ran. */
  readonly executed: number | boolean;
  readonly branches: readonly { readonly label: string; readonly taken: boolean }[];
}

interface FileCounts {
  readonly path: string;
  readonly statements: Count;
  readonly branches?: Count;
  /** The tests that enter it. */
  readonly testIndexes: Uint32Array;
}

/** Absent `tests` means all. */
interface Limit {
  readonly tests?: readonly string[];
}

/**
 * The figures of VS Code's Test Coverage view. What ran at import counts, as it does in coverage.py.
 * Functions are left out: VS Code would add them into its percentage, which would then differ from ours.
 */
export async function coverageByFile(
  workspace: Workspace,
  { tests }: Limit,
): Promise<{ tests: readonly string[]; files: FileCounts[] }> {
  const attribution = await workspace.attribution();
  const wanted = testFilter(attribution, tests);
  const count = <T>(items: readonly T[], isCovered: (item: T) => unknown): Count => ({
    covered: items.filter(isCovered).length,
    total: items.length,
  });
  const files = attribution
    .paths()
    .flatMap((path) => (attribution.counts(path) && attribution.file(path)) || [])
    .filter((file) => file.statements.length > 0)
    .map((file): FileCounts => {
      const statements = statementsOf(attribution, file, wanted);
      const ways = statements.flatMap(({ branches }) => branches);
      const entering = [...file.testsIn(WHOLE_FILE)].filter((test) => !wanted || wanted(test));
      return {
        path: file.source.path,
        statements: count(statements, ({ executed }) => executed),
        branches: ways.length > 0 ? count(ways, ({ taken }) => taken) : undefined,
        testIndexes: Uint32Array.from(entering),
      };
    });
  return { tests: attribution.tests, files };
}

/** `alone` leaves out the lines that ran only at import, since these tests neither ran nor missed them. */
export async function coverageDetails(
  workspace: Workspace,
  { path, tests, alone }: Limit & { readonly path: string; readonly alone?: boolean },
): Promise<Statement[]> {
  const attribution = await workspace.attribution();
  const file = attribution.file(path);
  if (!file) return [];
  const statements = statementsOf(attribution, file, testFilter(attribution, tests));
  return statements.filter(({ executed }) => !alone || executed !== true);
}

type TestFilter = ((test: number) => boolean) | undefined;

function testFilter(attribution: Attribution, tests: Limit['tests']): TestFilter {
  const chosen = new Set(tests);
  return tests && ((test) => chosen.has(attribution.tests[test]!));
}

function statementsOf(attribution: Attribution, file: FileAttribution, wanted: TestFilter): Statement[] {
  const isWanted = (context: number): boolean => !wanted || wanted(testOf(context));
  const footprints = file.footprints.filter(({ contexts }) => contexts.some(isWanted));
  const counts = file.testCounts(isWanted);
  const outside = new Set(wanted ? file.outside.lines : file.ran);
  const arcs = [file.outside, ...footprints].flatMap((trace) => (trace.arcs ? [trace.arcs] : []));
  const ways = attribution.recording.branches
    ? branchCoverage(file.source.structure, arcs).byLine
    : undefined;
  return Array.from(file.statements, (line) => {
    const { exits = [], taken = [] } = ways?.get(line) ?? {};
    return {
      line,
      executed: counts.get(line) ?? outside.has(line),
      branches: exits.map((to) => ({
        label: to < 0 ? 'to the exit' : `to line ${to}`,
        taken: taken.includes(to),
      })),
    };
  });
}
