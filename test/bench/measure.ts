import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../support/python.ts';
import { HOME } from './corpus.ts';

export const WHOTESTS = [process.execPath, join(REPOSITORY, 'dist/cli.js')];
export const ROUNDS = Number(process.env.WHOTESTS_BENCH_ROUNDS ?? 5);

/** Runs a whole command in a checkout. Gives its wall time and the peak memory of its largest process. */
export function timed({ root, env }, command) {
  const report = join(HOME, `memory-${process.pid}`);
  const started = performance.now();
  const result = spawnSync('/usr/bin/time', ['-f', '%M', '-o', report, ...command], {
    cwd: root,
    env,
    encoding: 'utf8',
    maxBuffer: 1 << 30,
  });
  const seconds = (performance.now() - started) / 1000;
  if (result.error) throw result.error;
  const megabytes = Number(readFileSync(report, 'utf8').trim().split('\n').at(-1)) / 1024;
  return { seconds, megabytes, status: result.status, stdout: result.stdout, stderr: result.stderr };
}

/** Runs each contender once a round, in turn, so that a busy moment hits all alike. */
export async function interleave(contenders, rounds = ROUNDS) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) samples[name].push(await run(round));
  }
  return samples;
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** `1.52 (1.48–1.60)`: the median and the range. */
export function spread(values, digits = 2) {
  const [middle, low, high] = [median(values), Math.min(...values), Math.max(...values)];
  return `${middle.toFixed(digits)} (${low.toFixed(digits)}–${high.toFixed(digits)})`;
}

/** Prints objects as a Markdown table. */
export function table(rows) {
  const columns = Object.keys(rows[0] ?? {});
  const cells = [columns, columns.map(() => '---'), ...rows.map((row) => columns.map((key) => row[key]))];
  console.log(cells.map((row) => `| ${row.join(' | ')} |`).join('\n'));
}
