import { compareFiles } from './attribution/compare.ts';
import { jsonOf, recorded } from './loading/recorded.ts';
import { table } from './measure.ts';

// Each suite runs under `pytest --cov --cov-context=test` with the C tracer, and its .coverage and
// coverage.json are each read alone. A function's tests must equal the contexts that
// `CoverageData.contexts_by_lineno` gives for its body's lines, as `ast` finds them. A test's functions must
// equal the same data inverted, less test files. Percentages must equal `coverage report`'s to four decimal
// places.

export default async function (names) {
  const rows = [];
  for (const name of names.length > 0 ? names : ['click', 'marshmallow3', 'jinja2']) {
    const project = recorded(name);
    jsonOf(project);
    rows.push(...(await compareFiles(project)).map((row) => ({ Project: name, ...row })));
  }
  table(rows);
}
