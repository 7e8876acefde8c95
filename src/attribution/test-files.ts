import type { SourceTree } from '../python/structure-types.ts';
import { hasRun, UNCOLLECTED, type Recording } from './recording.ts';
import { splitTestId, testFileMatcher } from './test-ids.ts';

const TEST_FOLDER = /(^|\/)tests?\/|(^|\/)conftest\.py$/;
const DEFINES_TESTS = /^[ \t]*(?:(?:async +)?def +test|class +Test)|TestCase\b/m;
const TEST_FUNCTION = /^[ \t]*(?:async +)?def +(test\w*)/gm;
const IMPORTS_PYTEST = /^(?:import|from) +pytest\b/m;

/** Gives a function that says whether a path is test code (tests and their helpers) rather than code under test. */
export function testFilesOf(recording: Recording, sources: SourceTree): (path: string) => boolean {
  return testFileMatcher(recording.files.keys(), recording.tests, misnamedSourceMatcher(recording, sources));
}

/**
 * Finds application modules that are only named like tests, such as `app/ab_test.py` or `app/test_utils.py`:
 * they ran, they are in no folder of tests, and pytest took no test from them.
 */
function misnamedSourceMatcher(recording: Recording, sources: SourceTree): (path: string) => boolean {
  let testFunctions: Set<string> | undefined;
  const isTestFunction = (name: string): boolean =>
    (testFunctions ??= new Set(recording.tests.map((id) => splitTestId(id).name.split('::').at(-1)!))).has(
      name,
    );

  return (path) => {
    const file = recording.files.get(path);
    if (!file || recording.tests.length === 0 || TEST_FOLDER.test(path) || !hasRun(file)) return false;
    const text = sources.read(path)?.text;
    if (text === undefined || recording.outdated.get(path) === UNCOLLECTED) return false;
    if (IMPORTS_PYTEST.test(text)) return false;
    if (!DEFINES_TESTS.test(text)) return true;
    // Its tests may have been left out of the run, or be inherited by classes in other files.
    return (
      recording.complete &&
      file.footprints.length > 0 &&
      ![...text.matchAll(TEST_FUNCTION)].some(([, name]) => isTestFunction(name!))
    );
  };
}
