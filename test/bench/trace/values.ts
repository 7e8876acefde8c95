import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { variablesAt } from '../../../src/trace/trace.ts';
import { withTracer } from '../../../src/trace/tracer.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { HOME } from '../corpus.ts';

const PAIRS_EACH = 75;

function plainTrace({ root, python, env, source, name }) {
  const output = join(HOME, 'trace', `${name}-pairs.json`);
  const settings = {
    PLAIN_TRACE_SOURCE: join(root, source),
    PLAIN_TRACE_COUNT: `${PAIRS_EACH}`,
    PLAIN_TRACE_OUTPUT: output,
  };
  const run = spawnSync(python, ['-m', 'pytest', '-q', '-p', 'plain_trace'], {
    cwd: root,
    env: { ...env, ...settings, PYTHONHASHSEED: '0', PYTHONPATH: import.meta.dirname },
    encoding: 'utf8',
  });
  if (run.status !== 0) throw new Error(run.stdout + run.stderr);
  return JSON.parse(readFileSync(output, 'utf8'));
}

/** Adds to `tally` for each value that two plain runs agree on, and gives the places at which ours differs. */
function mismatches(plain, again, ours, where, tally) {
  if (!again || ['type', 'text', 'size'].some((key) => plain[key] !== again[key]))
    return (tally.varying++, []);
  if (ours.kind === 'secret' || (ours.text !== plain.text && ours.text.includes('***')))
    return (tally.masked++, []);
  tally.values++;
  const isEqual =
    (plain.text === undefined && plain.size === undefined) ||
    ['type', 'text', 'size'].every((key) => (plain[key] ?? ours[key]) === ours[key]);
  if (!isEqual)
    return [`${where}: ${JSON.stringify(plain.text ?? plain.size)}, and ours ${ours.text || ours.size}`];
  const parts = new Map(ours.parts);
  return Object.entries(plain.parts ?? {}).flatMap(([name, part]) =>
    parts.has(name) ? mismatches(part, again.parts?.[name], parts.get(name), `${where}.${name}`, tally) : [],
  );
}

/** The locals at random pairs of test and line, against those that sys.settrace gives. */
export async function values(copy) {
  const [pairs, again] = [plainTrace(copy), plainTrace(copy)];
  process.env.PYTHONHASHSEED = '0';
  const workspace = Workspace.open(copy.root, { settings: { python: copy.python } });
  const tally = { pairs: pairs.length, equal: 0, 'outcome changed': 0, values: 0, varying: 0, masked: 0 };
  await withTracer(
    workspace,
    pairs.map(({ test }) => test),
    {},
    async (tracer) => {
      for (const [place, { test, file, line, passes, count, outcome }] of pairs.entries()) {
        const focus = { path: relative(copy.root, file), firstLine: line, lastLine: line, isFunction: false };
        const trace = await tracer.trace(test, { focus, seconds: 60 });
        const steps = trace.steps.filter((step) => step.kind === 'line' && step.line === line);
        const wrong =
          steps.length === count || trace.count > trace.steps.length
            ? []
            : [`${count} passes, and ours ${steps.length}`];
        for (const [pass, plain] of passes.slice(0, steps.length).entries()) {
          const ours = variablesAt(steps[pass]);
          const names = [Object.keys(plain), [...ours.keys()]].map((each) => each.sort().join());
          if (names[0] !== names[1]) wrong.push(`names ${names.join(', and ours ')}`);
          else
            for (const [name, value] of Object.entries(plain))
              wrong.push(
                ...mismatches(value, again[place].passes[pass]?.[name], ours.get(name), name, tally),
              );
        }
        // The story traces every line, which has more chance to change an outcome.
        const statuses = [trace.status, (await tracer.trace(test, { seconds: 60 })).status];
        if (statuses.some((status) => status !== outcome)) {
          tally['outcome changed']++;
          console.log(`${test}: ${outcome}, and traced ${statuses.join(', ')}`);
        }
        if (wrong.length === 0) tally.equal++;
        else console.log(`${test} at ${focus.path}:${line}: ${wrong[0]}`);
      }
    },
  ).finally(() => workspace.close());
  return tally;
}
