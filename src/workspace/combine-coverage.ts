import { Attribution } from '../attribution/attribution.ts';
import { combine, type Follow } from '../attribution/combine.ts';
import { hasRun, UNCOLLECTED, type Recording } from '../attribution/recording.ts';
import { testFilesOf } from '../attribution/test-files.ts';
import { findBypassedSource, isToolScript } from '../attribution/bypassed-source.ts';
import { findsUnimported, measures, reports, type CoverageConfig } from '../coverage/configuration/config.ts';
import { RECORD_COMMAND } from '../coverage/problems.ts';
import { WhoTestsError } from '../errors.ts';
import { firstFew } from '../printable.ts';
import { STORE_FOLDER } from '../store/store.ts';
import type { CoverageConfigs } from './coverage-configs.ts';
import type { ImportedFiles } from './imported-coverage.ts';
import type { Sources } from './sources.ts';

export const RECORD_FIX = `Record with run_tests, \`whotests run\`, or \`${RECORD_COMMAND}\`.`;

/**
 * Coverage files and our own runs as one attribution. Coverage files add up. Between them and our runs, the newer
 * data for a test replaces the older, and a full run of ours replaces every coverage file before it.
 */
export function combineCoverage(
  imported: ImportedFiles,
  own: Recording | undefined,
  { sources, configs, follow }: { sources: Sources; configs: CoverageConfigs; follow: Follow },
): Attribution {
  // Once some data names its tests, leave out coverage files that do not, since their lines belong to no test.
  const hasTests = own !== undefined || imported.files.some(({ recording }) => recording.tests.length > 0);
  const used = imported.files.filter(
    ({ recording }) =>
      (recording.tests.length > 0 || !hasTests) && !(own?.complete && recording.time <= own.time),
  );
  const theirs =
    used.length > 0
      ? combine(
          used.map(({ recording }) => recording),
          { follow },
        )
      : undefined;
  const parts = [theirs, own].flatMap((part) => part ?? []).sort((a, b) => a.time - b.time);
  if (parts.length === 0) throw imported.problems[0] ?? noCoverage();

  const warnings = used.flatMap(({ extra }) => extra.warnings);
  if (used.length > 0 && imported.gone)
    warnings.push('The coverage file is gone; this is its last good data.');
  for (const { message } of own?.complete && !theirs ? [] : imported.problems) {
    warnings.push(`${message} Using the last good data.`);
  }
  if (!theirs && !own?.complete)
    warnings.push('Only part of the suite has been run; run all tests for the full answer.');

  const uncollected = [...(own?.outdated ?? [])].flatMap(([id, reason]) =>
    reason === UNCOLLECTED ? id : [],
  );
  if (!theirs && uncollected.length > 0) {
    warnings.push(`pytest could not collect ${firstFew(uncollected, 1)}, so tests are missing here.`);
  }

  const paths = theirs ? [] : [...own!.files.keys()];
  // If the configuration selects no file at all, the percentage would be a false 100%.
  const isMisdirected = paths.length > 0 && !paths.some((path) => isCounted(configs.of(path), path, true));
  if (isMisdirected) {
    warnings.push(
      "--cov or coverage.py's configuration chooses no file here, so all code under test counts.",
    );
  }

  const recording = combine(parts, { follow, replace: true });
  const isTestFile = lazily(() => testFilesOf(recording, sources));
  const unentered = theirs ? undefined : findBypassedSource(recording, sources, isTestFile);
  if (unentered) warnings.unshift(unentered.message);
  const isNearTestedCode = lazily(() => nearTestedCode(own!));
  const isChosen = (path: string): boolean => {
    const config = configs.of(path);
    if (theirs) return reports(config, path) && theirs.files.has(path);
    const byDefault = !isTestFile(path) && (isNearTestedCode(path) || !!unentered?.includes(path));
    return isMisdirected ? byDefault : isCounted(config, path, byDefault);
  };
  const isReported = (path: string): boolean => {
    if (theirs || isMisdirected || unentered?.includes(path)) return true;
    const config = configs.of(path);
    const file = recording.files.get(path);
    return !choosesFiles(config) || (!!file && hasRun(file)) || findsUnimported(config, path);
  };
  return new Attribution(recording, sources, {
    origins: [...used.map(({ extra }) => extra.path), ...(own ? [STORE_FOLDER] : [])],
    warnings: [...new Set(warnings)],
    unverified: new Set(used.flatMap(({ extra }) => extra.unverified)),
    isChosen,
    isReported,
    unentered: unentered?.message,
    precision: configs.in('').precision,
  });
}

/** Whether a file counts in our own runs: `byDefault` unless coverage.py's configuration says which do. */
export function isCounted(config: CoverageConfig, path: string, byDefault: boolean): boolean {
  return (choosesFiles(config) || byDefault) && reports(config, path) && measures(config, path);
}

function choosesFiles({ source, sourcePackages, include }: CoverageConfig): boolean {
  return source.length + sourcePackages.length + include.length > 0;
}

/**
 * Where nothing says which files to measure: those that ran, and those beside or below a folder in which
 * one did. That takes in a package's unimported modules, and leaves out docs/ and setup.py unless they ran.
 */
function nearTestedCode({ files }: Recording): (path: string) => boolean {
  const ran = new Set([...files].flatMap(([path, file]) => (hasRun(file) ? path : [])));
  const isConftest = (path: string) => /(^|\/)conftest\.py$/.test(path);
  const folders = new Set(
    [...ran].filter((path) => !isConftest(path)).map((path) => path.slice(0, path.lastIndexOf('/') + 1)),
  );
  return (path) =>
    ran.has(path) ||
    (path.includes('/')
      ? [...path.matchAll(/\//g)].some(({ index }) => folders.has(path.slice(0, index + 1)))
      : folders.has('') && !isToolScript(path));
}

function lazily(make: () => (path: string) => boolean): (path: string) => boolean {
  let test: ((path: string) => boolean) | undefined;
  return (path) => (test ??= make())(path);
}

function noCoverage(): WhoTestsError {
  return new WhoTestsError(
    'no-coverage',
    'Nothing has been recorded: there is no run of ours, and no .coverage or coverage.json.',
    RECORD_FIX,
  );
}
