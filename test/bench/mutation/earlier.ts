import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../corpus.ts';
import { interleave, median, spread, table, timed, WHOTESTS } from '../measure.ts';

export const COMPARED = {
  marshmallow: ['src/marshmallow/validate.py'],
  click: ['src/click/formatting.py', 'src/click/utils.py::_LazyFile'],
  jinja2: ['src/jinja2/bccache.py', 'src/jinja2/utils.py::LRUCache'],
  boltons: ['boltons/fileutils.py'],
};

/** This build against another, whose dist/cli.js is named by WHOTESTS_BENCH_EARLIER: rates, and statuses that differ. */
export async function earlier(name) {
  const { WHOTESTS_BENCH_EARLIER } = process.env;
  if (!WHOTESTS_BENCH_EARLIER) return console.log(`${name}: skipped, as WHOTESTS_BENCH_EARLIER is not set.`);
  const builds = { earlier: [process.execPath, WHOTESTS_BENCH_EARLIER], now: WHOTESTS, bare: WHOTESTS };
  const contenders = Object.entries(builds).map(([label, command]) => {
    const project = checkout(name, `mutation-${label === 'bare' ? 'now' : label}`);
    rmSync(join(project.root, '.whotests'), { recursive: true, force: true });
    timed(project, [...command, 'run']);
    const verify = () => {
      rmSync(join(project.root, '.whotests/verdicts'), { recursive: true, force: true });
      const { seconds, stdout } = timed(project, [
        ...command,
        '--json',
        'verify',
        ...COMPARED[name],
        ...(label === 'bare' ? ['--no-assertions'] : []),
      ]);
      const { tried, functions } = JSON.parse(stdout);
      const mutants = functions.flatMap((each) =>
        each.mutants.map((mutant) => [`${each.name}:${mutant.line} ${mutant.id} ${mutant.after}`, mutant]),
      );
      return { rate: tried / seconds, tried, mutants: new Map(mutants) };
    };
    return [label, verify];
  });
  const samples = await interleave(Object.fromEntries(contenders));
  const rates = (label) => samples[label].map(({ rate }) => rate);
  const outcome = ({ status }) => (['assertion', 'crash', 'timeout'].includes(status) ? 'caught' : status);
  const [before, now] = [samples.earlier[0].mutants, samples.now[0].mutants];
  const differing = [...now].filter(
    ([key, mutant]) => before.has(key) && outcome(mutant) !== outcome(before.get(key)),
  );
  table([
    {
      project: name,
      mutants: samples.now[0].tried,
      'earlier, a second': spread(rates('earlier'), 1),
      now: spread(rates('now'), 1),
      ratio: (median(rates('now')) / median(rates('earlier'))).toFixed(2),
      'with --no-assertions': (median(rates('bare')) / median(rates('earlier'))).toFixed(2),
      differ: differing.length,
    },
  ]);
  for (const [key, { status, reason = '' }] of differing)
    console.log(`${key}: ${before.get(key).status} → ${status} ${reason}`);
}
