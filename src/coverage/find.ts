import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode, WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { STORE_FOLDER } from '../store/store.ts';
import { readCoverageConfig, type CoverageConfig, type RunSettings } from './configuration/config.ts';
import { globSource } from './configuration/globs.ts';
import { folderOf, isFolder, nameOf, under, within } from '../paths.ts';
import { missingFile } from './problems.ts';
import { detectFormat, type DetectedFormat } from './detect-format.ts';

export interface CoverageFile {
  /** Relative to the workspace. */
  readonly path: string;
  readonly size: number;
  /** In milliseconds since the epoch. */
  readonly modified: number;
  /** The project folder that it was found for, when that is not the folder it is in. */
  readonly folder?: string;
}

const JSON_PLACES = ['coverage.json', '.coverage.json', 'coverage/coverage.json', 'reports/coverage.json'];
/** A report that was begun later than this after the database was written may be of another run. */
const SAME_RUN_MILLISECONDS = 15 * 60_000;
/** A low estimate of the speed at which `coverage json` writes. */
const BYTES_A_MILLISECOND = 4_000;

/**
 * The coverage files in the root and in `folders`, or else those that `explicit` names: files, folders, and
 * file names with wildcards. Of a database and a JSON report made from it, only the database is given.
 */
export function findCoverageFiles(
  root: string,
  folders: readonly string[],
  config: CoverageConfig,
  explicit?: readonly string[],
): CoverageFile[] {
  const found = explicit?.length
    ? explicit.flatMap((path) => named(root, path))
    : [...new Set(['', ...folders.map((folder) => (folder === '.' ? '' : folder))])].flatMap((folder) =>
        inFolder(root, folder, folder === config.folder ? config : configOf(root, folder)),
      );
  return [...new Map(found.map((file) => [file.path, file])).values()];
}

/** A broken configuration in one project of a monorepo must not hide the others' coverage. */
export function configOf(root: string, folder: string, settings?: RunSettings): CoverageConfig | undefined {
  try {
    return readCoverageConfig(root, folder, settings);
  } catch (error) {
    if (error instanceof WhoTestsError) return undefined;
    throw error;
  }
}

function named(root: string, given: string): CoverageFile[] {
  const path = within(root, given);
  if (path === undefined) {
    throw new WhoTestsError(
      'outside-workspace',
      `The coverage file ${given} is outside the workspace.`,
      'Copy it into the workspace, and name the copy.',
    );
  }
  let files: CoverageFile[];
  if (isFolder(join(root, path))) files = inFolder(root, path, undefined);
  else if (existsSync(join(root, path))) files = described(root, [path]);
  else {
    const pattern = new RegExp(`^${globSource(nameOf(path))}$`);
    files = described(
      root,
      siblings(root, path).filter((other) => pattern.test(other)),
    );
  }
  if (files.length === 0) throw missingFile(given);
  return files;
}

function inFolder(root: string, folder: string, config: CoverageConfig | undefined): CoverageFile[] {
  const detected = (file: CoverageFile): DetectedFormat | undefined => {
    try {
      return detectFormat(join(root, file.path));
    } catch (error) {
      // The file is gone or unreadable. The error is reported later, when it is read.
      if (systemCode(error)) return undefined;
      throw error;
    }
  };
  const databases = [...new Set([config?.dataFile ?? [], under(folder, '.coverage')].flat())].flatMap(
    (path) => {
      const parallel = siblings(root, path).filter((other) => other.startsWith(`${path}.`));
      return [
        ...described(root, [path]),
        ...described(root, parallel).filter((file) => detected(file)?.kind === 'database'),
      ];
    },
  );
  const places = [config?.jsonOutput ?? [], JSON_PLACES.map((place) => under(folder, place))].flat();
  const reports = described(root, [...new Set(places)]).filter(
    (report) =>
      !isOwnExport(root, detected(report)) &&
      !databases.some((database) => supersedes(database, report, detected)),
  );
  return [...databases, ...reports].map((file) =>
    folderOf(file.path) === folder ? file : { ...file, folder },
  );
}

/** Our own exports are skipped, because reading one back would treat old coverage as a new run. */
function isOwnExport(root: string, json: DetectedFormat | undefined): boolean {
  return (
    !!json?.head.includes(`"workspace":"${hashOf(root)}"`) && isFolder(join(root, STORE_FOLDER, 'exports'))
  );
}

/** Whether the report is of the database's run or an earlier one, and so has nothing to add. */
function supersedes(
  database: CoverageFile,
  report: CoverageFile,
  detected: (file: CoverageFile) => DetectedFormat | undefined,
): boolean {
  const [data, json] = [detected(database), detected(report)];
  if (data?.kind !== 'database' || !json || (json.contexts && !data.contexts)) return false;
  if (report.modified < database.modified || json.kind === 'empty') return true;
  const begun = report.modified - report.size / BYTES_A_MILLISECOND;
  return (
    begun - database.modified < SAME_RUN_MILLISECONDS &&
    json.version === data.version &&
    json.branches === data.branches
  );
}

function siblings(root: string, path: string): string[] {
  const folder = folderOf(path);
  if (!isFolder(join(root, folder))) return [];
  return readdirSync(join(root, folder))
    .sort()
    .map((name) => under(folder, name));
}

function described(root: string, paths: readonly string[]): CoverageFile[] {
  return paths.flatMap((path) => {
    const stats = existsSync(join(root, path)) && statSync(join(root, path), { throwIfNoEntry: false });
    if (!stats || !stats.isFile() || within(root, path) === undefined) return [];
    return { path, size: stats.size, modified: stats.mtimeMs };
  });
}
