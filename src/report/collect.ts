import type { Attribution } from '../attribution/attribution.ts';
import { WHOLE_FILE, type FileAttribution, type Reach } from '../attribution/file-attribution.ts';
import { within } from '../attribution/lines.ts';
import { displayPercent, percentOf, sumOf } from '../attribution/percentage.ts';
import { testOf, UNCOLLECTED } from '../attribution/recording.ts';
import { deepestUserFrame, secondsOf, statusOf, tally, type Run } from '../history/run.ts';
import type { Summary, TestRecord } from '../history/summary.ts';
import { firstFew } from '../printable.ts';
import type { FunctionVerdict } from '../verdicts/verdict.ts';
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
  readonly summary: Summary;
  /** Newest first. */
  readonly runs: Iterable<Run>;
}

export function collect({ project, commit, attribution, files, summary, runs: past }: Findings): ReportData {
  const { recording, provenance } = attribution;
  const records = summary.tests;
  const ids = [...new Set([...attribution.tests, ...records.keys()])].sort();
  const indexes = new Map(ids.map((id, index) => [id, index]));
  const positions = attribution.tests.map((id) => indexes.get(id)!);
  const sets = new TestSets(positions, ids.length);
  const shown = files.filter(
    ([file]) => !attribution.isTestFile(file.source.path) && file.statements.length > 0,
  );

  const templates = attribution
    .templatePaths()
    .flatMap((path) => (!attribution.isTestFile(path) && attribution.file(path)) || [])
    .filter((file) => file.statements.length > 0);

  const sizes = new Uint32Array(ids.length);
  for (const { lines, contexts } of shown.flatMap(([file]) => file.footprints)) {
    for (const context of contexts) sizes[positions[testOf(context)]!]! += lines.length;
  }
  const total = sumOf(files.map(([file]) => file.tally(WHOLE_FILE, recording.branches)));
  const runs = [...past].filter((run) => !run.snippet);
  return {
    project,
    commit,
    time: recording.time,
    percent: displayPercent(percentOf(total), provenance.precision),
    countsTests: files.some(
      ([file]) => attribution.isTestFile(file.source.path) && file.statements.length > 0,
    ),
    branches: recording.branches,
    perTest: attribution.tests.length > 0,
    warnings: warningsAbout(attribution, summary, runs[0]),
    files: shown.map(([file, verdicts]) => fileOf(attribution, file, verdicts, sets)),
    templates: templates.map((file) => fileOf(attribution, file, new Map(), sets)),
    tests: ids.map((id, index) => testEntry(id, sizes[index]!, records.get(id))),
    sets: sets.sets,
    runs: runs.flatMap(runEntry).reverse(),
  };
}

/** Warnings for anything that makes the figures incomplete or out of date. */
function warningsAbout(attribution: Attribution, { broken }: Summary, last: Run | undefined): string[] {
  const changed = [...attribution.paths(), ...attribution.templatePaths()].filter((path) => {
    const file = attribution.file(path);
    return file && (file.edited.size > 0 || attribution.isUnverified(file));
  });
  const reasons = [...attribution.recording.outdated.values()];
  const outdated = reasons.filter((reason) => reason !== UNCOLLECTED).length;
  // The attribution's own warnings already name the files that could not be collected.
  const isAlreadyWarned = outdated < reasons.length;
  const problem = last?.problems.find(({ warning }) => !warning);
  return [
    broken.size > 0 &&
      !isAlreadyWarned &&
      `pytest could not collect ${firstFew([...broken.keys()], 1)}, so tests are missing here.`,
    last &&
      statusOf(last) === 'incomplete' &&
      broken.size === 0 &&
      `The last run did not complete. ${problem?.cause ?? ''}`.trim(),
    changed.length > 0 &&
      `${firstFew(changed, 1)} changed after the tests ran. Run them again for the full answer.`,
    outdated > 0 && `Tests that have not run since an edit that can affect them: ${outdated}.`,
    ...attribution.provenance.warnings,
  ].filter((warning) => typeof warning === 'string');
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
    spans: file.source.structure.spans,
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
  const unclaimed = new Set(Array.from(file.statements));
  const ran = new Set(file.ran);
  const functions: ReportFunction[] = [];
  // Inner functions first, so that each statement goes to the nearest one around it.
  for (const { kind, name, line, lastLine } of file.source.structure.definitions.toReversed()) {
    const region = file.regions.get(name)!;
    // Overloads and a property's accessors are one function, shown at the first that has a body.
    if (kind === 'class' || region.ranges[0]![1] !== lastLine) continue;
    const own = within(file.statements, region.ranges).filter((each) => unclaimed.delete(each));
    // With no statements, it is excluded from coverage or only declares a signature.
    if (own.length === 0) continue;
    const tests = file.testsIn(region);
    functions.push({
      name,
      line,
      lastLine,
      statements: own.length,
      missed: own.filter((each) => !ran.has(each)).length,
      tests: sets.of(tests),
      ...stateOf(attribution.reach({ file, region }, tests.size), file.isEdited(name), verdicts.get(name)),
    });
  }
  return functions.reverse();
}

/** A function's state in the report. A stale verdict is mentioned in the note, and does not set the colour. */
function stateOf(
  reach: Reach,
  edited: boolean,
  stored: FunctionVerdict | undefined,
): Pick<ReportFunction, 'state' | 'quick' | 'note' | 'survivors'> {
  const state = edited && reach === 'untested' ? 'unknown' : reach;
  if (stored?.stale) return { state, note: `It was ${stored.verdict} before the latest changes.` };
  if (!stored) return { state, note: edited ? 'Edited since the tests ran.' : undefined };
  const { verdict, depth, reason, counts } = stored;
  const survivors = stored.survivors.map(({ line, before, after, testCount, tests: [best] }) => ({
    line,
    before,
    after,
    testCount,
    best,
  }));
  const noticed = counts.assertion + counts.timeout;
  const tried =
    depth &&
    `Tests noticed ${noticed} of ${noticed + counts.survived + counts.blocked} changes at ${depth} depth, ${counts.assertion} by an assertion.`;
  return {
    state: verdict,
    quick: depth === 'quick' || undefined,
    note: [tried, reason].filter(Boolean).join(' ') || undefined,
    survivors: survivors.length > 0 ? survivors : undefined,
  };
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
    reason: result.reason,
    milliseconds: milliseconds(secondsOf(result)),
    failure: failure && `${place}${failure.type}: ${failure.message}`.slice(0, LONGEST_MESSAGE),
    flaky: flaky && { passed: flaky.passed, failed: flaky.failed },
    usualMilliseconds: slowerThan && milliseconds(slowerThan),
  };
}

function runEntry(run: Run): ReportRun[] {
  if (run.results.length === 0) return [];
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
