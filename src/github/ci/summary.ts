import type { Attribution } from '../../attribution/attribution.ts';
import { caveatsAbout, isStale } from '../../attribution/coverage-caveats.ts';
import { WHOLE_FILE, type FileAttribution } from '../../attribution/file-attribution.ts';
import { WhoTestsError } from '../../errors.ts';
import type { Annotation } from './workflow-commands.ts';
import { reviewAnnotations, reviewMarkdown, type Review } from './summary-text.ts';
import { askGit } from '../../git/read.ts';
import type { Run } from '../../history/run.ts';
import { baseOf, linesChangedSince, type ChangedFile } from '../../git/changes-since-commit.ts';
import type { Job } from '../../job.ts';
import type { FunctionVerdict } from '../../verdicts/verdict.ts';
import { changeCoverage } from '../../queries/change-coverage.ts';
import { pytestRoots } from '../../runs/pytest-roots.ts';
import { codeHash, history } from '../../workspace/results.ts';
import type { Sources } from '../../workspace/sources.ts';
import { verdictsOf } from '../../verdicts/stored-verdicts.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface CiSummary {
  readonly markdown: string;
  /** With paths from the root of the git repository. */
  readonly annotations: readonly Annotation[];
}

/** The last run, the changed lines that no test runs, and the stored verdicts. It runs nothing. */
export async function ciSummary(
  workspace: Workspace,
  { since }: { readonly since?: string },
  job: Job = {},
): Promise<CiSummary> {
  const run = await runOfThisCode(workspace);
  // A run that broke before recording has no coverage, and must still get a summary.
  const attribution = await workspace.attribution(job).catch((error: unknown) => {
    if (run && error instanceof WhoTestsError && error.code === 'no-coverage') return undefined;
    throw error;
  });
  const review: Review = attribution
    ? {
        run,
        change: since === undefined ? undefined : await changeCoverage(workspace, { since }, job),
        ...(await judge(workspace, attribution, since)),
      }
    : { run, verdicts: [], unverified: 0, warnings: ['No coverage was recorded.'] };
  const prefix = (await askGit(workspace.root, ['rev-parse', '--show-prefix']).catch(() => undefined)) ?? '';
  const annotations = reviewAnnotations(review).map((one) => ({ ...one, path: prefix + one.path }));
  return { markdown: reviewMarkdown(review), annotations };
}

/** The last run, if it was of this code. A CI cache may restore runs of other commits. */
async function runOfThisCode(workspace: Workspace): Promise<Run | undefined> {
  for (const run of workspace.service(history).runs()) {
    if (run.snippet) continue;
    const code = run.conditions?.code;
    return code === undefined || code === codeHash(workspace, await pytestRoots(workspace)) ? run : undefined;
  }
  return undefined;
}

async function judge(
  workspace: Workspace,
  attribution: Attribution,
  since: string | undefined,
): Promise<Omit<Review, 'run'>> {
  const { root } = workspace;
  const changed = since === undefined ? undefined : await linesChangedSince(root, await baseOf(root, since));
  const files = attribution
    .paths()
    .filter(
      (path) => (changed?.has(path) ?? true) && attribution.isChosen(path) && !attribution.isTestFile(path),
    )
    .flatMap((path) => attribution.file(path) ?? []);
  const sources = await workspace.sources();
  const verdicts: FunctionVerdict[] = [];
  let unverified = 0;
  for (const file of files) {
    const { path } = file.source;
    const stored = await verdictsOf(workspace, path);
    for (const name of changedFunctions(sources, file, changed?.get(path) ?? WHOLE_FILE)) {
      const verdict = stored.get(name);
      if (verdict && !verdict.stale && verdict.verdict !== 'executed') verdicts.push(verdict);
      else if (attribution.reach({ file, region: file.regions.get(name)! }) === 'executed') unverified++;
    }
  }
  const caveats = caveatsAbout(
    attribution,
    files.map((file) => ({ file, region: WHOLE_FILE })),
  );
  const stale = isStale(caveats) ? ['Some of this code has changed since its tests last ran.'] : [];
  return { verdicts, unverified, warnings: [...caveats.warnings, ...stale] };
}

/** The functions with a changed line, and those that only lost a statement or a decorator. */
function changedFunctions(
  sources: Sources,
  { source }: FileAttribution,
  { ranges, before }: ChangedFile,
): Set<string> {
  const earlier = before === undefined ? [] : sources.parse(source.path, before).structure.definitions;
  const kept = new Set(earlier.map(({ name, fingerprint }) => name + fingerprint));
  const touched = source.structure.definitions.filter(
    ({ kind, name, fingerprint, firstLine, lastLine }) =>
      kind !== 'class' &&
      (!kept.has(name + fingerprint) || ranges.some(([from, to]) => from <= lastLine && firstLine <= to)),
  );
  return new Set(touched.map(({ name }) => name));
}
