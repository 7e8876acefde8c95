import { WhoTestsError } from '../errors.ts';

/** Makes a coverage file that says which test ran each line. Other cores cannot switch contexts. */
export const RECORD_COMMAND = 'COVERAGE_CORE=ctrace pytest --cov --cov-context=test';

const RECORD = `\`whotests run\`, or \`${RECORD_COMMAND}\``;

export const missingFile = (path: string): WhoTestsError =>
  new WhoTestsError(
    'coverage-missing',
    `There is no coverage file at ${path}.`,
    `Correct the path, or record the tests with ${RECORD}.`,
  );

export const emptyFile = (path: string, cause = 'is empty'): WhoTestsError =>
  new WhoTestsError('coverage-empty', `${path} ${cause}.`, `Record the tests again with ${RECORD}.`);

export const cutOffFile = (path: string, bytes: number): WhoTestsError =>
  new WhoTestsError(
    'coverage-cut-off',
    `${path} is cut off after ${bytes} bytes.`,
    `If it is still being written or copied, wait. Otherwise record the tests again with ${RECORD}.`,
  );

export const damagedFile = (path: string, cause: string): WhoTestsError =>
  new WhoTestsError(
    'coverage-damaged',
    `${path} is damaged: ${cause}.`,
    `Delete it, and record the tests again with ${RECORD}.`,
  );

export const foreignFile = (path: string, cause: string): WhoTestsError =>
  new WhoTestsError(
    'coverage-foreign',
    `${path} ${cause}.`,
    `WhoTests reads the .coverage and coverage.json of coverage.py 5 to 7. Record the tests with ${RECORD}.`,
  );

export const otherProject = (path: string, examples: string): WhoTestsError =>
  new WhoTestsError(
    'coverage-other-project',
    `${path} measures no file of this workspace, only ${examples}.`,
    `If it is this project's, map its folders under [paths] in coverage.py's configuration. Otherwise record the tests with ${RECORD}.`,
  );
