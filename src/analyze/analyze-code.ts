import { analyzeSource, type Analysis, type AnalyzedDefinition } from './analyze.ts';
import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import type { SourceFile, SyntaxProblem } from '../python/structure-types.ts';
import type { Verdict } from '../verdicts/verdict.ts';
import { givenSource, type SourceRequest } from '../queries/given-source.ts';
import { verdictsOf } from '../verdicts/stored-verdicts.ts';
import type { Workspace } from '../workspace/workspace.ts';

interface TestStatus {
  readonly verdict: Verdict;
  /** The code or its tests changed after the verdict was reached. */
  readonly stale: boolean;
  readonly statements: number;
  readonly missed: number;
}

export interface CodeAnalysis extends Omit<Analysis, 'definitions'> {
  /** Absent for code that was passed as text. */
  readonly path?: string;
  readonly syntaxErrors: readonly SyntaxProblem[];
  readonly classes: readonly AnalyzedDefinition[];
  /** With methods. Where there are verdicts, what most needs a test comes first; else in source order. */
  readonly functions: readonly (AnalyzedDefinition & Partial<TestStatus>)[];
  /** Why a file's functions have no verdicts. */
  readonly noVerdicts?: string;
}

/** The higher a verdict's weight, the more its function needs a test. */
const UNCHECKED_WEIGHT: Record<Verdict, number> = {
  untested: 4,
  'import-only': 4,
  'pseudo-tested': 3.5,
  'partly-checked': 1.5,
  executed: 1,
  checked: 0,
};

/** What a file or some code holds. None of it is executed. */
export async function analyzeCode(
  workspace: Workspace,
  request: SourceRequest,
  job: Job = {},
): Promise<CodeAnalysis> {
  const { source, element, focus } = await givenSource(workspace, request);
  const inFocus = (first: number, last: number): boolean => !focus || (first <= focus[1] && focus[0] <= last);
  const { definitions, annotations, warnings } = analyzeSource(source.text, inFocus);
  const statuses = element && (await testStatusesIn(workspace, source, job));
  const known = statuses instanceof Map ? statuses : undefined;
  const need = ({ name, complexity }: AnalyzedDefinition): number => {
    const status = known?.get(name);
    if (!status) return 0;
    return complexity * (UNCHECKED_WEIGHT[status.verdict] + (2 * status.missed) / (status.statements || 1));
  };
  return {
    ...(element && { path: source.path }),
    syntaxErrors: source.structure.syntaxErrors,
    classes: definitions.filter(({ kind }) => kind === 'class'),
    functions: definitions
      .filter(({ kind }) => kind !== 'class')
      .map((each) => ({ ...each, ...known?.get(each.name) }))
      .sort((a, b) => need(b) - need(a)),
    annotations,
    warnings,
    ...(typeof statuses === 'string' && { noVerdicts: statuses }),
  };
}

/** Each function's verdict and coverage by name, or a sentence that says why there are none. */
async function testStatusesIn(
  workspace: Workspace,
  source: SourceFile,
  job: Job,
): Promise<Map<string, TestStatus> | string> {
  const attribution = await workspace.attribution(job).catch((error: unknown) => {
    if (!(error instanceof WhoTestsError)) throw error;
    return error.code === 'no-coverage' ? 'no tests are recorded yet; run them first' : error.message;
  });
  if (typeof attribution === 'string') return attribution;
  const file = attribution.file(source.path);
  if (!file) return 'the file is not in the recording; run the tests';
  const verdicts = await verdictsOf(workspace, source.path);
  return new Map(
    [...file.regions].map(([name, region]) => {
      const { statements, covered } = file.tally(region, false);
      const verified = verdicts.get(name);
      const verdict = verified?.verdict ?? attribution.reach({ file, region });
      const stale = verified?.stale ?? (file.edited.has(name) || attribution.isUnverified(file));
      return [name, { verdict, stale, statements, missed: statements - covered }];
    }),
  );
}
