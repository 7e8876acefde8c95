import { caveatsAbout, type CoverageCaveats } from '../attribution/coverage-caveats.ts';
import { WHOLE_FILE } from '../attribution/file-attribution.ts';
import { cobertura } from './cobertura.ts';
import { coverageJson } from './coverage-json.ts';
import { coveredIn, type Covered } from './covered.ts';
import { json } from './json.ts';
import { junit, type Outcomes } from './junit.ts';
import { lcov } from './lcov.ts';
import { TimeSlicer } from '../time-slicer.ts';
import { WhoTestsError } from '../errors.ts';
import type { Job } from '../job.ts';
import type { Format } from './formats.ts';
import { getRun, latestResults } from '../workspace/results.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A file's text, in pieces, and what it holds. */
interface ExportContent {
  readonly pieces: Iterable<string>;
  /** Counts by singular noun: `{file: 12}`. */
  readonly holds: Readonly<Record<string, number>>;
  readonly caveats?: CoverageCaveats;
  readonly notes?: readonly string[];
}

type Content = (workspace: Workspace, job: Job) => Promise<ExportContent>;

const ofCoverage =
  (write: (covered: Covered, root: string) => Iterable<string>): Content =>
  async (workspace, job) => {
    const { covered, caveats } = await coverageIn(workspace, job);
    return { pieces: write(covered, workspace.root), holds: { file: covered.files.length }, caveats };
  };

const junitContent: Content = async (workspace) => {
  const outcomes = await outcomesIn(workspace);
  if (!outcomes) {
    throw new WhoTestsError(
      'no-results',
      'No tests have been run here, and a coverage file holds no outcomes.',
      'Run them with run_tests or `whotests run`.',
    );
  }
  return { pieces: junit(outcomes), holds: { result: outcomes.results.length }, notes: outcomes.notes };
};

const jsonContent: Content = async (workspace, job) => {
  const outcomes = await outcomesIn(workspace);
  const { covered, caveats } =
    (await coverageIn(workspace, job).catch((error: unknown) => {
      if (outcomes && error instanceof WhoTestsError && error.code === 'no-coverage') return undefined;
      throw error;
    })) ?? {};
  return {
    pieces: json(outcomes, covered, caveats),
    holds: {
      ...(outcomes && { result: outcomes.results.length }),
      ...(covered && { file: covered.files.length }),
    },
    caveats,
    notes: outcomes?.notes,
  };
};

const strykerContent: Content = async (workspace) => {
  const { mutationReport } = await import('../verdicts/mutation-report.ts');
  return { pieces: [await mutationReport(workspace)], holds: {} };
};

export const CONTENTS: Record<Format, Content> = {
  json: jsonContent,
  junit: junitContent,
  lcov: ofCoverage(lcov),
  cobertura: ofCoverage(cobertura),
  'coverage-json': ofCoverage(coverageJson),
  stryker: strykerContent,
};

async function coverageIn(workspace: Workspace, job: Job) {
  const covered = await coveredIn(
    await workspace.attribution(job),
    new TimeSlicer('Exporting coverage', job),
  );
  const places = covered.files.map(({ file }) => ({ file, region: WHOLE_FILE }));
  return { covered, caveats: caveatsAbout(covered.attribution, places) };
}

async function outcomesIn(workspace: Workspace): Promise<(Outcomes & { notes: string[] }) | undefined> {
  const results = await latestResults(workspace);
  const last = await getRun(workspace).catch((error: unknown) => {
    if (error instanceof WhoTestsError) return undefined;
    throw error;
  });
  if (!last) return undefined;
  const problems = last.problems.filter(({ warning }) => !warning);
  const unfinished = last.selected - last.results.length;
  if (unfinished > 0 && problems.length === 0 && last.ending !== 'stopped') {
    const cause = `The last run left ${unfinished} of its ${last.selected} tests unfinished.`;
    problems.push({ code: 'incomplete', cause, fix: 'Run the tests again.' });
  }
  const earlier = results.filter(({ run }) => run !== last.id).length;
  const notes = [
    ...(earlier > 0 ? [`From runs before the last: ${earlier} of the results.`] : []),
    ...problems.slice(0, 1).map(({ code }) => `The last run was not complete (${code}); the file says so.`),
  ];
  return { results, problems, time: last.time, notes };
}
