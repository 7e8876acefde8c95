import { join } from 'node:path';
import { displayPercent } from '../../src/attribution/percentage.ts';
import { splitTestId } from '../../src/attribution/test-ids.ts';
import { coverageOf } from '../../src/workspace/coverage.ts';
import { codeCoveredBy } from '../../src/workspace/covered-by.ts';
import { testsCovering } from '../../src/workspace/covering.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { jsonOf, python, recorded } from './loading/recorded.ts';
import { table } from './measure.ts';

// Compares our answers with coverage.py's own, for every function and every test, from both kinds of file.
export default async function (names) {
  const rows = [];
  for (const name of names.length > 0 ? names : ['click', 'marshmallow3', 'jinja2']) {
    const project = recorded(name);
    const expected = JSON.parse(python(project, [join(import.meta.dirname, 'attribution/expected.py')]));
    jsonOf(project);
    for (const file of ['.coverage', 'coverage.json']) {
      const workspace = Workspace.open(project.root, { settings: { coverageFiles: [file] } });
      workspace.store.remove('cache');
      rows.push({ Project: name, File: file, ...(await compare(workspace, expected)) });
      await workspace.close();
    }
  }
  table(rows);
}

async function compare(workspace, { functions, percentages }) {
  const attribution = await workspace.attribution();
  const byTest = new Map(attribution.tests.map((test) => [test, []]));
  const covering = [];
  for (const [element, tests] of Object.entries(functions)) {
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
    'Percentages equal': agreement(reported),
  };
}

/** Prints the first differences, and fails the benchmark if there are any. */
function agreement(cases) {
  const only = (these, those, other = new Set(those)) => these.filter((item) => !other.has(item));
  const different = cases
    .map(([name, theirs, ours]) => ({ name, missing: only(theirs, ours), extra: only(ours, theirs) }))
    .filter(({ missing, extra }) => missing.length + extra.length > 0);
  for (const { name, missing, extra } of different.slice(0, 5)) {
    console.error(`${name}: missing ${missing.slice(0, 2)}; extra ${extra.slice(0, 2)}`);
    process.exitCode = 1;
  }
  return `${cases.length - different.length} of ${cases.length}`;
}
