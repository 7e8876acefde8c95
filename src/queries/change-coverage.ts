import type { Attribution, Place } from '../attribution/attribution.ts';
import { caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { merged, runsOf, within, type LineRange } from '../attribution/lines.ts';
import { displayPercent } from '../attribution/percentage.ts';
import { elementId } from '../attribution/source-elements.ts';
import { functionAt, nearestTest, type NearestTest } from '../impact/hints/nearest-test.ts';
import { baseOf, linesChangedSince } from '../git/changes-since-commit.ts';
import type { Job } from '../job.ts';
import type { Definition } from '../python/structure-types.ts';
import { resolveSource } from './elements.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A function, or the rest of a module, with changed statements that nothing ran. */
export interface ChangeGap {
  readonly id: string;
  readonly path: string;
  readonly missed: number;
  readonly missing: readonly LineRange[];
  /** None of the function's body ran. */
  readonly untested: boolean;
  /** The existing test to extend. */
  readonly nearest?: NearestTest | undefined;
}

export interface ChangeCoverage extends CoverageCaveats {
  readonly since: string;
  /** Statements of which a line was added, rewritten or removed, and how many of those ran. */
  readonly statements: number;
  readonly covered: number;
  readonly percent: number;
  readonly display: string;
  readonly files: readonly { path: string; statements: number; missing: readonly number[] }[];
  /** Code under test first, and then the most missed statements first. */
  readonly gaps: readonly ChangeGap[];
  /** Files with changed statements that are neither tests nor among the files to measure. */
  readonly unmeasured: readonly string[];
  /** The tests never entered the workspace's code. The first warning says more. */
  readonly unentered: boolean;
}

/** Finding the nearest test may read every file, so it is done for the gaps that matter most. */
const MOST_ADVISED = 200;

/** How much of what changed since a git ref is run by tests. */
export async function changeCoverage(
  workspace: Workspace,
  { since, path }: { readonly since: string; readonly path?: string | undefined },
  job?: Job,
): Promise<ChangeCoverage> {
  const element = path ? await resolveSource(workspace, path) : undefined;
  const changed = await linesChangedSince(workspace.root, await baseOf(workspace.root, since));
  const attribution = await workspace.attribution(job);
  const own = new Set(workspace.files.pythonFiles());
  const places: Place[] = [];
  const unmeasured: string[] = [];
  for (const [name, { ranges }] of changed) {
    const isAsked =
      !element || (element.kind === 'folder' ? name.startsWith(element.path) : name === element.path);
    const isKnown = own.has(name) || attribution.recording.files.has(name);
    const source = isAsked && isKnown ? attribution.sources.read(name) : undefined;
    const counts = element?.path === name || attribution.isChosen(name);
    if (!source || (!counts && attribution.isTestFile(name))) continue;
    const file = attribution.file(name) ?? attribution.on(source);
    const limits =
      element && element.kind !== 'folder' && element.kind !== 'file' ? element.ranges : undefined;
    const asked = limits ? overlap(ranges, limits) : ranges;
    const region = { ranges: merged(asked.flatMap((range) => file.regionOfLines(...range).ranges)) };
    if (counts) places.push({ file, region });
    else if (within(file.statements, region.ranges).length > 0) unmeasured.push(name);
  }
  const files = places
    .map(({ file, region }) => ({
      path: file.source.path,
      statements: within(file.statements, region.ranges).length,
      missing: file.missingIn(region),
    }))
    .filter(({ statements }) => statements > 0);
  const statements = files.reduce((sum, file) => sum + file.statements, 0);
  const covered = statements - files.reduce((sum, file) => sum + file.missing.length, 0);
  const percent = statements === 0 ? 100 : (100 * covered) / statements;
  const display = displayPercent(percent, attribution.provenance.precision);
  const gaps = gapsIn(attribution, places);
  const unentered = attribution.provenance.unentered !== undefined;
  return {
    since,
    statements,
    covered,
    percent,
    display,
    files,
    gaps,
    unmeasured,
    unentered,
    ...caveatsAbout(attribution, places),
  };
}

function overlap(ranges: readonly LineRange[], limits: readonly LineRange[]): LineRange[] {
  return ranges
    .flatMap(([first, last]) =>
      limits.map(([from, to]): LineRange => [Math.max(first, from), Math.min(last, to)]),
    )
    .filter(([first, last]) => first <= last);
}

function gapsIn(attribution: Attribution, places: readonly Place[]): ChangeGap[] {
  const found = places.flatMap(({ file, region }) => {
    const byOwner = new Map<Definition | undefined, number[]>();
    for (const line of file.missingIn(region)) {
      const owner = functionAt(file, line);
      if (!byOwner.get(owner)?.push(line)) byOwner.set(owner, [line]);
    }
    return [...byOwner].map(([owner, lines]) => ({ file, owner, lines }));
  });
  const isTest = ({ file }: (typeof found)[number]): number =>
    Number(attribution.isTestFile(file.source.path));
  found.sort((a, b) => isTest(a) - isTest(b) || b.lines.length - a.lines.length);
  return found.map(({ file, owner, lines }, rank) => ({
    id: owner ? elementId(file.source.path, owner.name) : file.source.path,
    path: file.source.path,
    missed: lines.length,
    missing: runsOf(lines, file.statements),
    untested: owner !== undefined && file.tally(file.regions.get(owner.name)!, false).covered === 0,
    nearest: rank < MOST_ADVISED ? nearestTest(attribution, file, lines[0]!, owner) : undefined,
  }));
}
