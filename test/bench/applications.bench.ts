import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { application, APPLICATIONS } from './applications/corpus.ts';
import { editsRow, judgeEdits } from './applications/edits.ts';
import { judgeMutants } from './applications/mutants.ts';
import { generateForViews, verifyViews } from './applications/views.ts';
import { interleave, median, spread, table, timed, WHOTESTS } from './measure.ts';

// `recording`, `views`, `mutants`, `generation` or `edits` among the projects runs that part alone.
// WHOTESTS_BENCH_SECONDS limits the time for new edits.
const SECONDS = Number(process.env.WHOTESTS_BENCH_SECONDS ?? 3600);

export default async function applications(words) {
  const named = words.filter((word) => word in APPLICATIONS);
  const wants = (part) => words.includes(part) || words.length === named.length;
  const deadline = Date.now() + SECONDS * 1000;
  const [times, views, mutants, generated, edits] = [[], [], [], [], []];
  for (const name of named.length > 0 ? named : Object.keys(APPLICATIONS)) {
    if (Date.now() > deadline) break;
    const copy = await application(name, 'applications');
    try {
      const data = copy.server?.dump('dev');
      if (wants('recording')) times.push(await recording(copy));
      if (wants('views')) views.push(...(await verifyViews(copy)));
      if (wants('mutants')) mutants.push(await judgeMutants(copy));
      if (wants('generation')) generated.push(...(await generateForViews(copy)));
      if (wants('edits')) edits.push(...judgeEdits(copy, deadline).map((each) => ({ ...each, name })));
      if (copy.server?.dump('dev') !== data) throw new Error('The development database has changed.');
    } finally {
      copy.stop();
    }
  }
  for (const rows of [times, views, mutants, generated]) if (rows.length > 0) table(rows);
  if (edits.length === 0) return;
  const rowsBy = (key) =>
    [...new Set(edits.map((each) => each[key]))].map((value) =>
      editsRow(
        value,
        edits.filter((each) => each[key] === value),
      ),
    );
  table([...rowsBy('kind'), ...rowsBy('name'), editsRow('all', edits)]);
  for (const { name, path, line, missed } of edits.filter((each) => each.missed.length > 0)) {
    console.log(`MISSED in ${name}, ${path}:${line}: ${missed.length}, such as ${missed[0]}`);
    process.exitCode = 1;
  }
}

/** A first recording against plain pytest, both with cached bytecode. */
async function recording(copy) {
  const passing = (command) => {
    const { status, stdout, seconds } = timed(copy, command);
    if (status !== 0) throw new Error(stdout);
    return seconds;
  };
  const ours = () => {
    rmSync(join(copy.root, '.whotests'), { recursive: true, force: true });
    return passing([...WHOTESTS, 'run']);
  };
  ours();
  const samples = await interleave({ plain: () => passing([copy.python, '-m', 'pytest', '-q']), ours });
  return {
    project: copy.name,
    'pytest, s': spread(samples.plain),
    'WhoTests, s': spread(samples.ours),
    ratio: (median(samples.ours) / median(samples.plain)).toFixed(2),
  };
}
