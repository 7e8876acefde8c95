import { join } from 'node:path';
import { displayPercent } from '../../../src/attribution/percentage.ts';
import { splitTestId } from '../../../src/attribution/test-ids.ts';
import { coverageOf } from '../../../src/queries/coverage.ts';
import { codeCoveredBy } from '../../../src/queries/covered-by.ts';
import { testsCovering } from '../../../src/queries/covering.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { python } from '../loading/recorded.ts';

/**
 * Our answers from each kind of file against coverage.py's own: every percentage, and every function under
 * `folder` with its tests. A difference fails the benchmark, but for the percentages of a file in `approximate`.
 */
export async function compareFiles(project, { folder = '', approximate = [] } = {}) {
  const expected = JSON.parse(python(project, [join(import.meta.dirname, 'expected.py')]));
  const rows = [];
  for (const file of ['.coverage', 'coverage.json']) {
    const workspace = Workspace.open(project.root, { settings: { coverageFiles: [file] } });
    workspace.store.remove('cache');
    rows.push({ File: file, ...(await compare(workspace, expected, folder, approximate.includes(file))) });
    await workspace.close();
  }
  return rows;
}

async function compare(workspace, { functions, percentages }, folder, isApproximate) {
  const attribution = await workspace.attribution();
  const byTest = new Map(attribution.tests.map((test) => [test, []]));
  const covering = [];
  for (const [element, tests] of Object.entries(functions)) {
    if (!element.startsWith(folder)) continue;
    covering.push([element, tests, (await testsCovering(workspace, element)).tests.map(({ id }) => id)]);
    // What a test covers is the code under test, not other tests.
    if (attribution.isTestFile(splitTestId(element).path)) continue;
    for (const test of tests) if (!byTest.get(test)?.push(element)) byTest.set(test, [element]);
  }
  const coveredBy = [];
  for (const [test, elements] of byTest) {
    coveredBy.push([test, elements, (await codeCoveredBy(workspace, test)).functions.map(({ id }) => id)]);
  }
  const coverage = await coverageOf(workspace);
  const ours = new Map([
    ['TOTAL', coverage.percent],
    ...coverage.files.map(({ path, percent }) => [path, percent]),
  ]);
  const reported = [...new Set([...Object.keys(percentages), ...ours.keys()])].map((path) => [
    path,
    [percentages[path]],
    [Number(displayPercent(ours.get(path) ?? NaN, 4))],
  ]);
  return {
    'Functions equal': agreement(covering),
    'Tests equal': agreement(coveredBy),
    'Percentages equal': agreement(reported, isApproximate),
    'Total, ours and theirs': `${coverage.percent.toFixed(2)}, ${percentages.TOTAL.toFixed(2)}`,
  };
}

/** Prints the first differences, and fails the benchmark if there are any. */
function agreement(cases, mayDiffer = false) {
  const only = (these, those, other = new Set(those)) => these.filter((item) => !other.has(item));
  const different = cases
    .map(([name, theirs, ours]) => ({ name, missing: only(theirs, ours), extra: only(ours, theirs) }))
    .filter(({ missing, extra }) => missing.length + extra.length > 0);
  for (const { name, missing, extra } of different.slice(0, mayDiffer ? 0 : 5)) {
    console.error(`${name}: missing ${missing.slice(0, 2)}; extra ${extra.slice(0, 2)}`);
    process.exitCode = 1;
  }
  return `${cases.length - different.length} of ${cases.length}`;
}
