import type { CoverageCaveats } from '../attribution/coverage-caveats.ts';
import type { Job } from '../job.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A file's text, in pieces, and what it holds. */
export interface ExportContent {
  readonly pieces: Iterable<string>;
  /** Counts by singular noun: `{file: 12}`. */
  readonly holds: Readonly<Record<string, number>>;
  readonly caveats?: CoverageCaveats;
  readonly notes?: readonly string[];
}

interface Format {
  /** Its name in `.whotests/exports/`. */
  readonly file: string;
  readonly content: (workspace: Workspace, job: Job) => Promise<ExportContent>;
}

// Loaded on use: every command reads this list.
const contents = () => import('./contents.ts');

export const FORMATS: Readonly<Record<string, Format>> = {
  json: { file: 'results.json', content: async (...args) => (await contents()).jsonContent(...args) },
  junit: { file: 'junit.xml', content: async (...args) => (await contents()).junitContent(...args) },
  lcov: { file: 'lcov.info', content: async (...args) => (await contents()).lcovContent(...args) },
  cobertura: {
    file: 'cobertura.xml',
    content: async (...args) => (await contents()).coberturaContent(...args),
  },
  'coverage-json': {
    file: 'coverage.json',
    content: async (...args) => (await contents()).coverageJsonContent(...args),
  },
  stryker: { file: 'mutation.json', content: async (...args) => (await contents()).strykerContent(...args) },
};

export const FORMAT_NAMES = Object.keys(FORMATS);
