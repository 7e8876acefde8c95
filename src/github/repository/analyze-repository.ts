import { WhoTestsError } from '../../errors.ts';
import { isUnder } from '../../paths.ts';
import { labelOf } from '../address.ts';
import { unpack } from '../contents.ts';
import { Layout } from '../../python/modules/layout.ts';
import { rankByNeed, type FileNeed } from './rank-by-need.ts';
import type { Job } from '../../job.ts';

import { coverageOf } from '../../queries/coverage.ts';
import { addressOf, openRepository } from '../access.ts';
import { PYTEST_FILES } from '../../python/pytest-files.ts';
import { Workspace } from '../../workspace/workspace.ts';

export { getRepoFile } from './get-repo-file.ts';

/** Larger Python files are data, not something to write tests for. */
const LARGEST_MODULE = 5 * 2 ** 20;

export interface RepositoryAnalysis {
  /** `owner/name`, or a folder. */
  readonly repository: string;
  /** Absent for a folder's files as they are now. */
  readonly revision?: { readonly ref: string; readonly commit: string };
  readonly percent: number;
  /** The files that `percent` was read from. With none, it is a static estimate. */
  readonly coverageFrom: readonly string[];
  readonly testFiles: number;
  /** Python files that are not ranked: documentation, tooling, generated and vendored code. */
  readonly ancillaryFiles: number;
  readonly files: readonly FileNeed[];
  readonly warnings: readonly string[];
}

type Findings = Omit<RepositoryAnalysis, 'repository' | 'revision'>;

/** A commit's findings never change, so the next page of them is not worked out again. */
const lastFindings = (): { key?: string; findings?: Findings } => ({});

/** Python files by how much they need tests. Nothing of the repository is run, and nothing is written into it. */
export async function analyzeRepository(
  workspace: Workspace,
  request: { readonly repoUrl: string; readonly ref?: string },
  job: Job = {},
): Promise<RepositoryAnalysis> {
  const address = addressOf(workspace, request.repoUrl);
  const repository = labelOf(address);
  const opened = await openRepository(workspace, address, request.ref, job);
  if (typeof opened === 'string') return { repository, ...(await examine(opened, '', repository, job)) };

  const last = workspace.service(lastFindings);
  const key = `${opened.tree} ${opened.within}`;
  const findings =
    (last.key === key && last.findings) ||
    (await examine(await unpack(opened), opened.within, repository, job));
  Object.assign(last, { key, findings });
  return { repository, revision: { ref: opened.ref, commit: opened.commit }, ...findings };
}

async function examine(folder: string, within: string, label: string, job: Job): Promise<Findings> {
  const stranger = Workspace.open(folder, { trusted: false, readOnly: true });
  try {
    const { files } = stranger;
    const { pythonFiles } = files.layout();
    const paths = pythonFiles.filter((path) => (files.stats(path)?.size ?? 0) <= LARGEST_MODULE);
    if (!paths.some((path) => isUnder(within, path))) {
      const cause = `${label} has no Python files${within && ` in ${within}`}.`;
      throw new WhoTestsError('no-python-files', cause, 'Check the address and the ref.');
    }
    const warnings =
      paths.length < pythonFiles.length ? [`Left out: ${pythonFiles.length - paths.length} over 5 MB.`] : [];
    const attribution = await stranger.attribution(job).catch((error: unknown) => {
      if (!(error instanceof WhoTestsError)) throw error;
      if (error.code !== 'no-coverage') warnings.push(`Its coverage data was not used: ${error.message}`);
      return undefined;
    });

    const layout = new Layout(paths);
    const doctests = PYTEST_FILES.some((name) => files.text(name)?.text.includes('--doctest-modules'));
    const read = (path: string): string => files.text(path)?.text ?? '';
    const needs = await rankByNeed(layout, { read, doctests, within }, attribution, job);
    const used = needs.files.some((file) => file.measured) ? attribution : undefined;
    if (attribution && !used) warnings.push('Its coverage data is about none of these files.');
    return {
      percent: used ? (await coverageOf(stranger, within, job)).percent : needs.estimatedPercent,
      coverageFrom: used?.provenance.origins ?? [],
      testFiles: layout.tests.length,
      ancillaryFiles: needs.ancillary,
      files: needs.files,
      warnings: [...warnings, ...(used?.provenance.warnings ?? [])],
    };
  } finally {
    await stranger.close();
  }
}
