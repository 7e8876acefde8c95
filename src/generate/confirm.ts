import { availableParallelism } from 'node:os';
import { WhoTestsError } from '../errors.ts';
import type { GeneratorRunner } from './generator-runner.ts';
import type { Draft, Imports } from './protocol.ts';

export interface Confirmed {
  /** Empty when no test is left. */
  readonly code: string;
  readonly tests: readonly { name: string; drafts: Draft[]; cases: number; lines: number[] }[];
  /** Candidates that passed once, and not again. */
  readonly dropped: number;
}

/** Each run is a new process, with its own order, hashing and time zone. */
export const RUNS = [
  { order: 'written', hashSeed: 1, timeZone: 'UTC' },
  { order: 'reversed', hashSeed: 2, timeZone: 'AAA-9' },
  { order: 'shuffled', hashSeed: 3, timeZone: 'BBB+8' },
] as const;
/** A test that depends on the order of a set of two passes half the time, so three runs would miss some. */
const MORE_HASH_SEEDS = [4, 5, 6, 7, 8];
const CHANCY =
  /\b(set|frozenset|hash|secrets|urandom|SystemRandom|Random)\b|[=(] ?\{[^:{}]+(,| for )[^:{}]*\}|\.keys\(\) [-&|^]/;
const MOST_ROUNDS = 6;
/** A run may take what is left of the budget, within these bounds. */
const LIMIT_SECONDS = { least: 4, most: 20 };

const OUT_OF_TIME = new WhoTestsError(
  'out-of-time',
  'The budget ran out before pytest had confirmed the tests that were found.',
  'Allow more time, or ask for one function, as in mod.py::name.',
);

/** Writes the best drafts as one file, and drops what fails until pytest passes all of it in every order. */
export async function confirm(
  runner: GeneratorRunner,
  candidates: readonly Draft[],
  imports: Imports,
  alongside: string,
  deadline: number,
): Promise<Confirmed> {
  let drafts = candidates;
  const limit = (): number =>
    Math.min(LIMIT_SECONDS.most, Math.max(LIMIT_SECONDS.least, (deadline - performance.now()) / 1000));
  const drop = (indexes: readonly number[]): void => {
    drafts = drafts.filter((_, at) => !indexes.includes(at));
  };
  if (CHANCY.test(runner.subject.source.replace(/"""[^]*?"""|#.*/g, '')) && drafts.length > 0) {
    const replays = await inParallel(MORE_HASH_SEEDS, (hashSeed) =>
      runner.run('replay', { drafts, imports }, { hashSeed, limitSeconds: limit() }),
    );
    drop(replays.flatMap((replay) => ('failed' in replay ? replay.failed : [])));
  }
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    if (drafts.length === 0) return { code: '', tests: [], dropped: candidates.length };
    const runs = await inParallel(RUNS, ({ order, ...conditions }) =>
      runner.run('confirm', { drafts, imports, alongside, order }, { ...conditions, limitSeconds: limit() }),
    );
    const answers = runs.flatMap((run) => ('crashed' in run || run.broken ? [] : [run]));
    const [first] = answers;
    if (!first || answers.length < runs.length) {
      const theirs = drafts.flatMap(({ basis }, at) => (basis === 'model' ? [at] : []));
      const isLate = performance.now() > deadline && runs.some((run) => 'crashed' in run);
      if (theirs.length === 0 && isLate) throw OUT_OF_TIME;
      if (theirs.length === 0) throw unconfirmed(runs.find((run) => 'broken' in run && run.broken));
      drop(theirs);
      continue;
    }
    const failed = answers.flatMap((answer) => answer.failed);
    if (failed.length === 0) {
      const measured = answers.at(-1)!.tests;
      const tests = measured.map((test) => ({ ...test, drafts: test.drafts.map((at) => drafts[at]!) }));
      return { code: first.code, tests, dropped: candidates.length - drafts.length };
    }
    // Other drafts replace the failed ones only early on, because they tend to fail in the same way.
    const chosen = new Set(first.tests.flatMap((test) => test.drafts));
    drop([
      ...failed,
      ...(round > 1 || performance.now() > deadline
        ? [...drafts.keys()].filter((at) => !chosen.has(at))
        : []),
    ]);
  }
  throw unconfirmed(undefined);
}

function unconfirmed(run: object | undefined): WhoTestsError {
  const why = run && 'broken' in run ? `: ${String(run.broken)}` : '';
  return new WhoTestsError(
    'unconfirmed',
    `The tests that were found did not pass reliably under pytest${why}.`,
    'Ask for one function at a time, as in mod.py::name.',
  );
}

/** As many at once as there are cores. Every process has ended by the time that it rejects. */
async function inParallel<T, Result>(
  items: readonly T[],
  work: (item: T) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  const lane = async (): Promise<void> => {
    for (const [at, item] of queue) results[at] = await work(item);
  };
  const lanes = await Promise.allSettled(Array.from({ length: Math.max(3, availableParallelism()) }, lane));
  for (const ended of lanes) if (ended.status === 'rejected') throw ended.reason;
  return results;
}
