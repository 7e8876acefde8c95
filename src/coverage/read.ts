import { join, sep } from 'node:path';
import {
  EMPTY_RECORDING,
  type Footprint,
  type RecordedFile,
  type Recording,
  type ReportedAnalysis,
  type Trace,
} from '../attribution/recording.ts';
import { systemCode } from '../errors.ts';
import { grouped } from '../grouped.ts';
import type { Job } from '../job.ts';
import type { SourceFile, SourceTree } from '../python/structure-types.ts';
import type { CoverageConfig } from './configuration/config.ts';
import { FileIndex } from './file-index.ts';
import { configOf, type CoverageFile } from './find.ts';
import { creditsFirstTestOnly } from './contexts/first-test-only.ts';
import { mapPaths, type ProjectView } from './map-paths.ts';
import { ascending, type Measured, type MeasuredFile } from './measured.ts';
import {
  countedWithPragmaOnly,
  countsOtherBranches,
  excludesPragmaOnly,
  withoutSurplus,
} from './older-releases.ts';
import { TimeSlicer } from '../time-slicer.ts';
import { folderOf } from '../paths.ts';
import { firstFew } from '../printable.ts';
import { cutOffFile, emptyFile, foreignFile, missingFile, otherProject, RECORD_COMMAND } from './problems.ts';
import { readJson } from './read-json.ts';
import { resolveContexts } from './contexts/resolve-contexts.ts';
import { detectFormat } from './detect-format.ts';

export interface ReadOptions {
  readonly root: string;
  readonly config: CoverageConfig;
  readonly sources: SourceTree;
}

export interface Reading {
  readonly recording: Recording;
  readonly warnings: string[];
  /** A file's counts as the coverage.py that measured it would give them. It needs the text that was measured. */
  readonly reportedFor: (file: RecordedFile, source: SourceFile) => ReportedAnalysis | undefined;
}

/** A `.coverage` or `coverage.json` in the workspace's terms, and what the user should know about it. */
export async function readCoverageFile(
  file: CoverageFile,
  { root, config, sources }: ReadOptions,
  job?: Job,
): Promise<Reading> {
  const slicer = new TimeSlicer(`Reading ${file.path}`, job);
  await slicer.pause(0, file.size);
  const measured = await measure(root, file, slicer);
  if (measured.files.length === 0) throw emptyFile(file.path, 'holds no data: no file was measured');

  const home = file.folder ?? folderOf(file.path);
  const configs = [home === config.folder ? [] : (configOf(root, home) ?? []), config].flat();
  const around: ProjectView = { root, home, configs, sources, index: new FileIndex(root, sources.list()) };
  const paths = mapPaths(measured.files, around);
  const unmapped = measured.files
    .filter((one) => !paths.has(one))
    .map(({ path }) => (path.startsWith(root + sep) ? path.slice(root.length + 1) : path));
  if (paths.size === 0) throw otherProject(file.path, firstFew(unmapped, 2));

  const ran = new Set([...paths].flatMap(([one, path]) => (one.footprints.length > 0 ? path : [])));
  const { tests, contexts, warnings } = await resolveContexts(measured.contexts, around, ran, slicer);
  const copies = grouped(paths.keys(), (one) => [paths.get(one)!]);
  const files = new Map<string, RecordedFile>();
  for (const [path, same] of copies) {
    files.set(path, recordedFile(same, contexts, measured.branches));
    if (slicer.due) await slicer.pause();
  }
  const { branches } = measured;
  const recording = { ...EMPTY_RECORDING, time: file.modified, tests, files, branches };

  if (creditsFirstTestOnly(recording, sources)) {
    warnings.unshift(
      `seems to credit each line only to the first test that ran it, as coverage.py's sys.monitoring core does. Record with \`${RECORD_COMMAND}\`.`,
    );
  }
  if (branches && countsOtherBranches(measured.release)) {
    warnings.push(`is from coverage.py ${measured.release}, whose own report counts a few more branches.`);
  }
  // Templates and the like are measured through plugins, and are nothing that we would show.
  const lost = unmapped.filter((path) => /\.py[wx]?$|(^|[\\/])[^.]+$/.test(path));
  if (lost.length > 0) {
    warnings.push(`also measures ${firstFew(lost, 1)}, not among the workspace's Python files: left out.`);
  }
  const reportedFor: Reading['reportedFor'] = (recorded, source) => {
    if (excludesPragmaOnly(measured.release))
      return countedWithPragmaOnly(recorded, source, configs[0]!.exclusions);
    const { reported } = recorded;
    const surplus = copies.get(source.path)?.[0]?.surplus;
    return reported && surplus ? withoutSurplus(reported, surplus, source) : reported;
  };
  return {
    recording,
    warnings: [...warnings.map((text) => `${file.path} ${text}`), ...measured.warnings],
    reportedFor,
  };
}

const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^!coverage\.py:/, 'is a data file of coverage.py 4'],
  [/^\W*<(!doctype )?html/i, 'is an HTML page'],
  [/^\W*<[?!\w]/, 'is XML, which does not say which test ran a line'],
  [/^\W*(TN|SF):/, 'is an lcov report'],
  [/^version https:\/\/git-lfs/, 'is a Git LFS pointer: `git lfs pull` fetches the file'],
  [/^(PK|.\x8b)/s, 'is an archive: unpack it first'],
];

async function measure(root: string, file: CoverageFile, slicer: TimeSlicer): Promise<Measured> {
  const absolute = join(root, file.path);
  try {
    const detected = detectFormat(absolute);
    if (detected.kind === 'json') return await readJson(absolute, file, detected, slicer);
    if (detected.kind === 'database') {
      return await (await import('./read-database.ts')).readDatabase(absolute, file, detected, slicer);
    }
    if (detected.kind === 'empty') throw emptyFile(file.path);
    const start = detected.head.toString('latin1', 0, 100);
    if ('SQLite format 3'.startsWith(start)) throw cutOffFile(file.path, start.length);
    const cause = OTHER_FORMATS.find(([pattern]) => pattern.test(start))?.[1];
    throw foreignFile(file.path, cause ?? "is neither coverage.py's database nor its JSON report");
  } catch (error) {
    throw systemCode(error) === 'ENOENT' && (error as NodeJS.ErrnoException).path === absolute
      ? missingFile(file.path)
      : error;
  }
}

/** Merges the copies of one file: a combined coverage file may hold it once for each machine. */
function recordedFile(
  copies: readonly MeasuredFile[],
  resolved: readonly (readonly number[])[],
  branches: boolean,
): RecordedFile {
  const outside: Trace[] = copies.flatMap((copy) => copy.outside ?? []);
  const footprints: Footprint[] = [];
  for (const footprint of copies.flatMap((copy) => copy.footprints)) {
    const contexts: number[] = [];
    let anonymous = footprint.contexts.length === 0;
    for (const spelled of footprint.contexts) {
      anonymous ||= resolved[spelled]!.length === 0;
      for (const context of resolved[spelled]!) contexts.push(context);
    }
    if (anonymous) outside.push(footprint);
    const { lines, arcs } = footprint;
    if (contexts.length > 0 && lines.length > 0)
      footprints.push({ lines, arcs, contexts: ascending(contexts) });
  }
  const reported = copies.length === 1 ? copies[0]!.reported : undefined;
  return {
    outside: {
      lines: ascending(outside.flatMap(({ lines }) => [...lines])),
      ...(branches && { arcs: Int32Array.from(outside.flatMap(({ arcs }) => [...(arcs ?? [])])) }),
    },
    footprints,
    ...(reported && { reported }),
  };
}
