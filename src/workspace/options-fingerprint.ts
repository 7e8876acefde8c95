import { posix } from 'node:path';
import { isUnder } from '../attribution/test-ids.ts';
import { shellWords } from '../coverage/configuration/pytest-cov.ts';
import { hashOf } from '../hash.ts';
import { projectVariable } from '../runner/child-environment.ts';
import type { ProjectFiles } from './project-files.ts';

// A value of `Recording.environments` ends with a hash of what every run is told beyond the project's own
// configuration, if that can change which tests run, or how. An editor and a terminal that differ in nothing else
// must share a recording.

const SUFFIX = / options:\S+$/;
const ONLY_REPORTS =
  /^(-[vq]+|-r\w+|--(verbose|quiet|no-header|no-cov|cov)|--(color|tb|durations|junit-?xml|cov[\w-]*)=.*)$/;
const USUAL_TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests)\.py$/;

export const withoutOptions = (fingerprint: string): string => fingerprint.replace(SUFFIX, '');

/** The fingerprint of a pytest root, with today's options in place of any that it had. */
export function withOptions(
  files: ProjectFiles,
  pytestArgs: readonly string[],
  [root, fingerprint]: readonly [root: string, fingerprint: string],
): string {
  const holdsAllTests = (word: string): boolean => {
    const folder = posix.join(root, word, '/');
    if (word.startsWith('-') || !files.stats(folder)?.isDirectory()) return false;
    return files
      .pythonFiles()
      .every((path) => !USUAL_TEST_FILE.test(path) || !isUnder(path, `${root}/`) || isUnder(path, folder));
  };
  const options = [
    ...shellWords(projectVariable('PYTEST_ADDOPTS') ?? ''),
    ...pytestArgs,
    projectVariable('PYTEST_PLUGINS') ?? '',
  ].filter((word) => word && !ONLY_REPORTS.test(word) && !holdsAllTests(word));
  return withoutOptions(fingerprint) + (options.length > 0 ? ` options:${hashOf(options.join('\0'))}` : '');
}
