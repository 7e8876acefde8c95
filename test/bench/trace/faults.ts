import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { definitionsAround } from '../../../src/python/definitions.ts';
import { suspectsOf } from '../../../src/repair/suspects/find-suspects.ts';
import { traceLeads } from '../../../src/repair/suspects/leads.ts';
import { withTracer } from '../../../src/trace/tracer.ts';
import { checkout } from '../corpus.ts';
import { entriesOf } from '../kept.ts';

/** One-line faults by cosmic-ray, other than those on which the ranking of suspects was fitted. */
export function seededFaults({ root, source }) {
  const file = `${root}-seeds.jsonl`;
  if (!existsSync(file)) {
    const seeder = checkout('marshmallow', 'repair-seeder', ['cosmic-ray']).python;
    const script = join(import.meta.dirname, '../repair/seed.py');
    writeFileSync(file, execFileSync(seeder, [script, source, '80', '120'], { cwd: root }));
  }
  return entriesOf(file);
}

export function editLines(root, path, edit) {
  const file = join(root, path);
  writeFileSync(file, edit(readFileSync(file, 'utf8').split('\n')).join('\n'));
}

export const gitIn =
  (root) =>
  (...args) =>
    execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.invalid', ...args], {
      cwd: root,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();

export const functionAt = (sources, { path, line }) =>
  `${path}::${definitionsAround(sources.read(path).structure, line).at(-1)?.name ?? ''}`;

/** The suspects of `get_failure`, which runs nothing, and those of `fix_code`, which traces. */
export async function rankings(workspace, failing) {
  const ids = failing.map(({ id }) => id);
  const leads = await withTracer(workspace, ids, {}, (tracer) => traceLeads(tracer, failing, 2));
  return { plain: await suspectsOf(workspace, failing), traced: await suspectsOf(workspace, failing, leads) };
}
