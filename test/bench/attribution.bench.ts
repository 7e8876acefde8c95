import { compareFiles } from './attribution/compare.ts';
import { jsonOf, recorded } from './loading/recorded.ts';
import { table } from './measure.ts';

export default async function (names) {
  const rows = [];
  for (const name of names.length > 0 ? names : ['click', 'marshmallow3', 'jinja2']) {
    const project = recorded(name);
    jsonOf(project);
    rows.push(...(await compareFiles(project)).map((row) => ({ Project: name, ...row })));
  }
  table(rows);
}
