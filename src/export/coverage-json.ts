import type { FileAttribution } from '../attribution/file-attribution.ts';
import { displayPercent, percentOf, type Tally } from '../attribution/percentage.ts';
import { roleOf, testOf } from '../attribution/recording.ts';
import { hashOf } from '../hash.ts';
import type { Covered, CoveredFile } from './covered.ts';
import { MARK } from './mark.ts';

/**
 * What `coverage json --show-contexts` writes, in format 2. Format 3 adds only `functions` and `classes`, which can
 * make a file gigabytes long.
 */
export function* coverageJson(covered: Covered, root: string): Generator<string> {
  const { attribution, files, total, branches } = covered;
  const meta = {
    format: 2,
    generator: MARK,
    // So that this workspace does not take its own export for a new run.
    workspace: hashOf(root),
    timestamp: new Date(attribution.recording.time).toISOString(),
    branch_coverage: branches,
    show_contexts: true,
  };
  yield `{"meta": ${JSON.stringify(meta)}, "files": {`;
  for (const [index, one] of files.entries()) {
    const fields = {
      executed_lines: one.lines.filter(({ ran }) => ran).map(({ line }) => line),
      summary: summaryOf(one.tally, [one], covered),
      missing_lines: one.lines.filter(({ ran }) => !ran).map(({ line }) => line),
      excluded_lines: one.file.source.structure.excluded,
      ...(branches && { executed_branches: arcsOf(one, true), missing_branches: arcsOf(one, false) }),
    };
    yield `${index ? ',' : ''}\n${JSON.stringify(one.path)}: ${JSON.stringify(fields).slice(0, -1)},"contexts":{`;
    yield* contextsOf(one.file, attribution.tests);
    yield '}}';
  }
  yield `\n}, "totals": ${JSON.stringify(summaryOf(total, files, covered))}}\n`;
}

const arcsOf = ({ lines }: CoveredFile, wanted: boolean): number[][] =>
  lines.flatMap(({ line, exits }) =>
    exits.filter(({ taken }) => taken === wanted).map(({ to }) => [line, to]),
  );

function summaryOf(tally: Tally, files: readonly CoveredFile[], { attribution, branches }: Covered): object {
  const percent = percentOf(tally);
  const partial = files.flatMap(({ lines }) =>
    lines.flatMap(({ ran, exits }) => exits.filter(({ taken }) => ran && !taken)),
  );
  return {
    covered_lines: tally.covered,
    num_statements: tally.statements,
    percent_covered: percent,
    percent_covered_display: displayPercent(percent, attribution.provenance.precision),
    missing_lines: tally.statements - tally.covered,
    excluded_lines: files.reduce((sum, { file }) => sum + file.source.structure.excluded.length, 0),
    ...(branches && {
      num_branches: tally.branches,
      num_partial_branches: partial.length,
      covered_branches: tally.coveredBranches,
      missing_branches: tally.branches - tally.coveredBranches,
    }),
  };
}

/** A line at a time, as one file's contexts may be more than a string can hold. */
function* contextsOf(file: FileAttribution, tests: readonly string[]): Generator<string> {
  const byLine = new Map([...file.ran].map((line): [number, Uint32Array[]] => [line, []]));
  for (const { lines, contexts } of file.footprints)
    for (const line of lines) byLine.get(line)!.push(contexts);
  const outside = new Set(file.outside.lines);
  // pytest-cov has no word for the work of a shared fixture.
  const spell = (context: number): string =>
    `${tests[testOf(context)]}|${roleOf(context).replace('indirect', 'setup')}`;
  let separator = '';
  for (const [line, groups] of byLine) {
    const names = new Set(outside.has(line) || groups.length === 0 ? [''] : []);
    for (const contexts of groups) for (const context of contexts) names.add(spell(context));
    yield `${separator}"${line}":${JSON.stringify([...names].sort())}`;
    separator = ',';
  }
}
