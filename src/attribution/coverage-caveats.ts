import type { Attribution, Place } from './attribution.ts';
import type { FileAttribution } from './file-attribution.ts';
import { within } from './lines.ts';
import { testOf } from './recording.ts';

/** The ways in which the coverage behind an answer is stale, partial or missing. */
export interface CoverageCaveats {
  /** False when the coverage has lines but no tests. An empty list of tests then says nothing. */
  readonly testsRecorded: boolean;
  /** Elements in the answer whose code has been edited since the recording. */
  readonly edited: readonly string[];
  /** Files that changed since the recording in a way that could not be followed. */
  readonly unverified: readonly string[];
  /** Files that the recording did not measure. */
  readonly unrecorded: readonly string[];
  /** How many tests that enter these files have not run since an edit that can affect them. */
  readonly outdatedTests: number;
  readonly warnings: readonly string[];
}

export function caveatsAbout(attribution: Attribution, places: readonly Place[]): CoverageCaveats {
  const files = [...new Set(places.map(({ file }) => file))];
  const pathsOf = (chosen: (file: FileAttribution) => boolean) =>
    files.filter(chosen).map((file) => file.source.path);
  const { outdated } = attribution.recording;
  const entering = files.flatMap((file) => (outdated.size > 0 ? file.recorded.footprints : []));
  const tests = new Set(entering.flatMap(({ contexts }) => [...contexts].map(testOf)));
  return {
    testsRecorded: attribution.tests.length > 0,
    edited: [...new Set(places.flatMap(editedIn))],
    unverified: pathsOf((file) => attribution.isUnverified(file)),
    unrecorded: pathsOf((file) => !attribution.isRecorded(file.source.path)),
    outdatedTests: [...tests].filter((test) => outdated.has(attribution.tests[test]!)).length,
    warnings: [...attribution.provenance.warnings, ...templateWarnings(attribution, files)],
  };
}

/** For answers about templates or routes. */
export function applicationWarnings({ recording }: Attribution): string[] {
  return recording.application?.isPartial === false
    ? []
    : ['Some tests were recorded without templates and routes; run all tests for the full answer.'];
}

function templateWarnings(attribution: Attribution, files: readonly FileAttribution[]): string[] {
  const paths = files.flatMap(({ source }) => (source.isTemplate ? source.path : []));
  const isReadOtherwise = (path: string): boolean =>
    attribution.isRecorded(path) && Boolean(attribution.recording.inputs.get(path)?.tests.length);
  const read = paths.length === 1 ? paths.filter(isReadOtherwise) : [];
  return [
    ...(paths.length > 0 ? applicationWarnings(attribution) : []),
    ...read.map(
      (path) => `Some tests also read ${path} in a way that shows no lines, such as in a subprocess.`,
    ),
  ];
}

export function isStale({ edited, unverified, outdatedTests }: CoverageCaveats): boolean {
  return edited.length + unverified.length + outdatedTests > 0;
}

function editedIn({ file, region }: Place): string[] {
  if (file.edited.size === 0) return [];
  const { path, structure } = file.source;
  const overlaps = (first: number, last: number) =>
    region.ranges.some(([from, to]) => from <= last && first <= to);
  const edited = structure.definitions.filter(
    (each) => file.edited.has(each.name) && each.kind !== 'class' && overlaps(each.firstLine, each.lastLine),
  );
  if (edited.length > 0) return edited.map(({ name }) => `${path}::${name}`);
  const isWhole = region.ranges[0]?.[1] === Infinity;
  return isWhole || within(structure.statements, region.ranges).some((line) => file.unrecorded.has(line))
    ? [path]
    : [];
}
