import { complexityOf, type Complexity } from '../../analyze/complexity.ts';
import type { Attribution } from '../../attribution/attribution.ts';
import { WHOLE_FILE, type FileAttribution } from '../../attribution/file-attribution.ts';
import { percentOf } from '../../attribution/percentage.ts';
import { splitTestId } from '../../attribution/test-ids.ts';
import { counted } from '../../grouped.ts';
import type { Job } from '../../job.ts';
import { isUnder } from '../../paths.ts';
import type { Layout } from '../../python/modules/layout.ts';
import { TimeSlicer } from '../../time-slicer.ts';
import { estimateReach, type Module, type Reach } from './estimate-reach.ts';

export interface FileNeed {
  readonly path: string;
  /** The complexity that no test runs: each function's, times the share of it that is not covered. */
  readonly need: number;
  /** The sum of its functions' cyclomatic complexity. */
  readonly complexity: number;
  readonly percent: number;
  /** False where `percent` is a static estimate: the share of the complexity that tests reach by name. */
  readonly measured: boolean;
  /** Its test files, the closest first. */
  readonly tests: readonly string[];
  /** Functions that no test runs, the most complex first. */
  readonly untested: readonly string[];
}

export interface Needs {
  /** Source files that have functions, the highest `need` first. */
  readonly files: readonly FileNeed[];
  /** The estimate over all of them. */
  readonly estimatedPercent: number;
  /** Python files that were not ranked, as they are documentation, tooling, or generated or vendored. */
  readonly ancillary: number;
}

/** Ranks a project's files, without running any. */
export async function rankByNeed(
  layout: Layout,
  project: { read(path: string): string; readonly doctests: boolean; readonly within: string },
  attribution: Attribution | undefined,
  job: Job,
): Promise<Needs> {
  const paths = [...layout.paths];
  const inScope = paths.filter((path) => path.endsWith('.py') && isUnder(project.within, path));
  const withRole = (role: string): string[] => inScope.filter((path) => layout.roleOf(path) === role);
  const [sources, ancillary] = [withRole('source'), withRole('ancillary')];
  const ranked = new Set(sources.length > 0 ? sources : ancillary);

  const modules: Module[] = [];
  const slicer = new TimeSlicer('Reading Python files', job);
  for (const [done, path] of paths.entries()) {
    const role = path.endsWith('.py') ? layout.roleOf(path) : undefined;
    if (role === 'test') modules.push({ path, text: project.read(path) });
    else if (role === 'source' || ranked.has(path)) {
      const text = project.read(path);
      modules.push({ path, text, definitions: complexityOf(text) });
    }
    if (slicer.due) await slicer.pause(done, paths.length);
  }

  const reach = estimateReach(modules, layout, project.doctests);
  const files: FileNeed[] = [];
  const all = { complexity: 0, reached: 0 };
  for (const { path, definitions } of modules) {
    const functions = definitions?.filter(({ kind }) => kind !== 'class') ?? [];
    if (!ranked.has(path) || functions.length === 0) continue;
    const estimate = estimated(path, functions, reach, layout);
    const recorded = attribution?.file(path);
    files.push(attribution && recorded ? measured(estimate, functions, recorded, attribution) : estimate);
    all.complexity += estimate.complexity;
    all.reached += estimate.complexity - estimate.need;
  }
  files.sort((a, b) => b.need - a.need || b.complexity - a.complexity || (a.path < b.path ? -1 : 1));
  const estimatedPercent = (100 * all.reached) / (all.complexity || 1);
  return { files, estimatedPercent, ancillary: sources.length > 0 ? ancillary.length : 0 };
}

const total = (functions: readonly Complexity[]): number =>
  functions.reduce((sum, one) => sum + one.complexity, 0);

function namesOf(functions: readonly Complexity[]): string[] {
  const callable = functions.filter(({ local }) => !local).sort((a, b) => b.complexity - a.complexity);
  return [...new Set(callable.map(({ name }) => name))];
}

function estimated(path: string, functions: readonly Complexity[], reach: Reach, layout: Layout): FileNeed {
  // An inner function counts as reached if the enclosing one is, which comes earlier in the list.
  let isReached = false;
  const missed = functions.filter((one) => !(isReached = one.local ? isReached : reach.reached.has(one)));
  const [complexity, need] = [total(functions), total(missed)];
  const importers = reach.importers.get(path) ?? [];
  const namesakes = reach.loaded.has(path) ? layout.namesakes(path) : [];
  const named = namesakes.filter((test, i) => i === 0 || importers.includes(test));
  const tests = [...new Set([...named, ...importers])];
  const percent = (100 * (complexity - need)) / complexity;
  return { path, need, complexity, percent, measured: false, tests, untested: namesOf(missed) };
}

function measured(
  estimate: FileNeed,
  functions: readonly Complexity[],
  file: FileAttribution,
  { recording, tests: ids }: Attribution,
): FileNeed {
  const percentIn = (region = WHOLE_FILE): number => percentOf(file.tally(region, recording.branches));
  const shares = new Map(functions.map((one) => [one, percentIn(file.regions.get(one.name)) / 100]));
  const need = functions.reduce((sum, one) => sum + one.complexity * (1 - shares.get(one)!), 0);

  const counts = counted(Array.from(file.testsIn(WHOLE_FILE), (test) => splitTestId(ids[test]!).path));
  const running = [...counts.keys()].sort((a, b) => counts.get(b)! - counts.get(a)!);
  return {
    ...estimate,
    need: Math.round(need * 10) / 10,
    percent: percentIn(),
    measured: true,
    tests:
      ids.length === 0
        ? estimate.tests
        : [...new Set([...estimate.tests.filter((test) => counts.has(test)), ...running])],
    untested: namesOf(functions.filter((one) => shares.get(one) === 0)),
  };
}
