import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { askGit } from '../git/read.ts';

import type { Job } from '../job.ts';
import { collect, type Findings } from './collect.ts';
import { htmlOf, isReport } from './html.ts';
import { history } from '../workspace/results.ts';
import { verdictsOf } from '../verdicts/stored-verdicts.ts';
import type { Workspace } from '../workspace/workspace.ts';

const DEFAULT_NAME = 'report.html';

export interface ReportRequest {
  /** The project's name; by default its folder's. */
  readonly title?: string;
}

export interface ReportSummary {
  readonly percent: string;
  readonly files: number;
  readonly tests: number;
  readonly warnings: readonly string[];
}

/** One HTML page of all that is known. It runs no test. */
export async function renderReport(
  workspace: Workspace,
  { title = basename(workspace.root) }: ReportRequest = {},
  job: Job = {},
): Promise<ReportSummary & { html: string }> {
  const [attribution, commit] = await Promise.all([
    workspace.attribution(job),
    // The commit is a label, and a machine without git can do without it.
    askGit(workspace.root, ['rev-parse', '--verify', '--quiet', 'HEAD']).catch(() => undefined),
  ]);
  const paths = attribution.paths().filter((path) => attribution.counts(path));
  const files: Findings['files'][number][] = [];
  for (const [done, path] of paths.entries()) {
    job.signal?.throwIfAborted();
    job.onProgress?.({ message: 'Making the report', done, total: paths.length });
    const file = attribution.file(path);
    if (file) files.push([file, await verdictsOf(workspace, path)]);
  }
  const past = workspace.service(history);

  const data = collect({
    project: title,
    commit,
    attribution,
    files,
    summary: past.summary(),
    runs: past.runs(),
  });
  return {
    html: htmlOf(data),
    percent: data.percent,
    files: data.files.length,
    tests: data.tests.length,
    warnings: data.warnings,
  };
}

/** Writes the page to `path`, or into the store. It replaces an earlier report, and no other file. */
export async function writeReport(
  workspace: Workspace,
  { path, title }: ReportRequest & { readonly path?: string },
  job: Job = {},
): Promise<ReportSummary & { path: string; bytes: number }> {
  const target = path === undefined ? workspace.store.path(DEFAULT_NAME) : freePath(workspace.root, path);
  const { html, ...summary } = await renderReport(workspace, { title }, job);
  if (path === undefined) workspace.store.write(DEFAULT_NAME, html);
  else {
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, html);
  }
  return { ...summary, path: target, bytes: Buffer.byteLength(html) };
}

function freePath(root: string, given: string): string {
  const path = resolve(root, given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats ? stats.isDirectory() : /[/\\]$/.test(given)) return freePath(root, resolve(path, DEFAULT_NAME));
  if (!stats || stats.size === 0 || isReport(readFileSync(path, 'latin1'))) return path;
  throw new WhoTestsError(
    'file-exists',
    `${given} exists, and is not a WhoTests report.`,
    'Choose another path, or delete that file.',
  );
}
