import type { Attribution } from '../attribution/attribution.ts';
import { WHOLE_FILE, type FileAttribution } from '../attribution/file-attribution.ts';
import { displayPercent, percentOf, sumOf } from '../attribution/percentage.ts';
import { testOf } from '../attribution/recording.ts';
import { deepestUserFrame, secondsOf, statusOf, tally, type Run } from '../history/run.ts';
import type { TestRecord } from '../history/summary.ts';
import type { FunctionVerdict } from '../verify/verdict.ts';
import { MISSED, UNRECORDED } from './data.ts';
import type { ReportData, ReportFile, ReportFunction, ReportRun, ReportTest } from './data.ts';
import { TestSets } from './test-sets.ts';

const LONGEST_MESSAGE = 1200;

type Verdicts = ReadonlyMap<string, FunctionVerdict>;

export interface Findings {
  readonly project: string;
  readonly commit: string | undefined;
  readonly attribution: Attribution;
  /** The files that count towards the percentage, each with its stored verdicts. */
  readonly files: readonly (readonly [FileAttribution, Verdicts])[];
  readonly records: ReadonlyMap<string, TestRecord>;
  /** Newest first. */
  readonly runs: Iterable<Run>;
}

export function collect({ project, commit, attribution, files, records, runs }: Findings): ReportData {
  const { recording, provenance } = attribution;
  const ids = [...new Set([...attribution.tests, ...records.keys()])].sort();
  const indexes = new Map(ids.map((id, index) => [id, index]));
  const positions = attribution.tests.map((id) => indexes.get(id)!);
  const sets = new TestSets(positions, ids.length);
  const shown = files.filter(
    ([file]) => !attribution.isTestFile(file.source.path) && file.statements.length > 0,
  );

  const sizes = new Uint32Array(ids.length);
  for (const { lines, contexts } of shown.flatMap(([file]) => file.footprints)) {
    for (const context of contexts) sizes[positions[testOf(context)]!]! += lines.length;
  }
  const total = sumOf(files.map(([file]) => file.tally(WHOLE_FILE, recording.branches)));
  const edited = shown.filter(([file]) => file.edited.size > 0 || attribution.isUnverified(file)).length;
  const staleness = `${edited} of these files changed after the tests ran. Run them again for the full answer.`;
  return {
    project,
    commit,
    time: recording.time,
    percent: displayPercent(percentOf(total), provenance.precision),
    branches: recording.branches,
    perTest: attribution.tests.length > 0,
    warnings: [...provenance.warnings, ...(edited > 0 ? [staleness] : [])],
    files: shown.map(([file, verdicts]) => fileOf(attribution, file, verdicts, sets)),
    tests: ids.map((id, index) => testEntry(id, sizes[index]!, records.get(id))),
    sets: sets.sets,
    runs: Array.from(runs, runEntry).flat().reverse(),
  };
}

function fileOf(
  attribution: Attribution,
  file: FileAttribution,
  verdicts: Verdicts,
  sets: TestSets,
): ReportFile {
  const { branches } = attribution.recording;
  const counts = file.tally(WHOLE_FILE, branches);
  const [byLine, ran] = [sets.byLine(file.footprints), new Set(file.ran)];
  const lines = Array.from(file.statements);
  const isPartial = (line: number): boolean => {
    const branch = file.branches.byLine.get(line);
    return ran.has(line) && branch !== undefined && branch.taken.length < branch.exits.length;
  };
  return {
    path: file.source.path,
    text: file.source.text,
    covered: counts.covered + counts.coveredBranches,
    total: counts.statements + counts.branches,
    lines,
    marks: lines.map(
      (line) => byLine.get(line) ?? (ran.has(line) ? 0 : file.unrecorded.has(line) ? UNRECORDED : MISSED),
    ),
    partial: branches ? lines.filter(isPartial) : [],
    functions: functionsOf(attribution, file, verdicts, sets),
  };
}

function functionsOf(
  attribution: Attribution,
  file: FileAttribution,
  verdicts: Verdicts,
  sets: TestSets,
): ReportFunction[] {
  const functions: ReportFunction[] = [];
  for (const [name, region] of file.regions) {
    const body = region.ranges[0]!;
    const definition = file.source.structure.definitions.find(
      (each) => each.name === name && each.lastLine === body[1],
    )!;
    const { statements, covered } = file.tally(region, false);
    // With no statements, it is excluded from coverage or only declares a signature.
    if (definition.kind === 'class' || statements === 0) continue;
    const tests = file.testsIn(region);
    const reach = attribution.reach({ file, region }, tests.size);
    const edited = file.isEdited(name);
    const stored = verdicts.get(name);
    // A verdict that may no longer hold is told, and not painted.
    const fresh = stored?.stale ? undefined : stored;
    const survivors = fresh?.survivors.map(({ line, before, after, testCount, tests: [best] }) => ({
      line,
      before,
      after,
      testCount,
      best,
    }));
    const depth =
      fresh?.verdict === 'checked' && fresh.depth === 'quick'
        ? 'Verified at quick depth: only its whole body was replaced.'
        : undefined;
    functions.push({
      name,
      line: definition.line,
      lastLine: definition.lastLine,
      state: fresh?.verdict ?? (edited && reach === 'untested' ? 'unknown' : reach),
      statements,
      missed: statements - covered,
      tests: sets.of(tests),
      note: stored?.stale
        ? `It was ${stored.verdict} before the latest changes.`
        : edited
          ? 'Edited since the tests ran.'
          : (fresh?.reason ?? depth),
      survivors: survivors?.length ? survivors : undefined,
    });
  }
  return functions;
}

const milliseconds = (seconds: number): number => Math.round(seconds * 10_000) / 10;

/** Local variables and captured output stay out: a report is passed around, and they may hold secrets. */
function testEntry(id: string, size: number, record: TestRecord | undefined): ReportTest {
  if (!record) return { id, size };
  const { result, flaky, slowerThan } = record;
  const { failure } = result;
  const frame = failure && deepestUserFrame(failure);
  const place = frame ? `${frame.path}:${frame.line}: ${frame.source}\n` : '';
  return {
    id,
    size,
    outcome: result.outcome,
    milliseconds: milliseconds(secondsOf(result)),
    failure: failure && `${place}${failure.type}: ${failure.message}`.slice(0, LONGEST_MESSAGE),
    flaky: flaky && { passed: flaky.passed, failed: flaky.failed },
    usualMilliseconds: slowerThan && milliseconds(slowerThan),
  };
}

function runEntry(run: Run): ReportRun[] {
  if (run.snippet || run.results.length === 0) return [];
  const { passed, failed, error } = tally(run.results);
  const { time, seconds, whole, coverage } = run;
  return [
    {
      time,
      seconds,
      whole,
      status: statusOf(run),
      passed,
      failed: failed + error,
      percent: coverage?.percent,
    },
  ];
}
