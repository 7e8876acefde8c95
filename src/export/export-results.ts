import { resolve } from 'node:path';
import type { CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { checkTarget, writeAtomically } from './write.ts';
import { isFolder, under, within } from '../paths.ts';
import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import { STORE_FOLDER } from '../store/store.ts';
import { FORMAT_NAMES, FORMATS, type Format } from './formats.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface ExportRequest {
  readonly format: string;
  /** A file or a folder, relative to the workspace. */
  readonly path?: string;
  /** Replace a file that is not an earlier export. */
  readonly force?: boolean;
  /** Let `path` lead out of the workspace. For a path that the user chose, never one from an agent. */
  readonly anywhere?: boolean;
}

export interface Exported {
  readonly format: string;
  /** Relative to the workspace; absolute when it is outside. */
  readonly path: string;
  readonly bytes: number;
  readonly holds: Readonly<Record<string, number>>;
  readonly doubts?: CoverageCaveats;
  readonly notes: readonly string[];
}

/** Writes the latest results or the coverage in another tool's format. */
export async function exportResults(
  workspace: Workspace,
  request: ExportRequest,
  job: Job = {},
): Promise<Exported> {
  const format = request.format.toLowerCase().replace(/[._]/, '-') as Format;
  if (!FORMAT_NAMES.includes(format)) {
    throw new WhoTestsError(
      'bad-format',
      `"${request.format}" is not a format.`,
      `Choose from: ${FORMAT_NAMES.join(', ')}.`,
    );
  }
  const path = targetOf(workspace, request, FORMATS[format]);
  const absolute = resolve(workspace.root, path);
  checkTarget(absolute, path, request.force ?? false);
  const { CONTENTS } = await import('./contents.ts');
  const { pieces, holds, caveats, notes = [] } = await CONTENTS[format](workspace, job);
  // Also tells the search for coverage files that this workspace has made exports.
  workspace.store.writeCache('exports/.gitignore', '*\n');
  const bytes = await writeAtomically(absolute, pieces, job.signal);
  return { format, path, bytes, holds, doubts: caveats, notes };
}

function targetOf({ root, files }: Workspace, { path, anywhere }: ExportRequest, file: string): string {
  if (!path) return files.relative(`${STORE_FOLDER}/exports/${file}`);
  const outside = anywhere && within(root, path) === undefined;
  const place = outside ? resolve(root, path).replaceAll('\\', '/') : files.relative(path);
  return /[\\/]$/.test(path) || isFolder(resolve(root, place)) ? under(place, file) : place;
}
