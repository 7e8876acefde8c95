import { gunzipSync, gzipSync } from 'node:zlib';
import type { Failure, FixtureCost, TestResult } from '../runner/types.ts';
import type { Store } from '../store/store.ts';
import type { Run, RunProblem } from './run.ts';
import { addRun, emptySummary, type Summary, type TestRecord } from './summary.ts';

// `results/<time>.<id>.run` is a `RunFile`, and `<that name>.summary` a `SummaryFile`. Each is gzipped JSON
// with a `format` field. A file that is damaged, or of another format, is ignored.
const FOLDER = 'results';
const FORMAT = 1;
const RUN = '.run';
const SUMMARY = '.summary';

/** How many runs can be asked for by id. Older ones remain only in the summary. */
export const RUNS_KEPT = 30;
const RUNS_PER_SUMMARY = 10;
const RESULTS_PER_SUMMARY = 5000;
/** Failures beyond this many in one run keep their cause and place, and lose their long parts. */
const FAILURES_IN_FULL = 200;

interface RunFile {
  readonly run: Run;
  readonly removed: readonly string[];
}

interface SummaryFile extends Omit<Summary, 'tests' | 'fixtures' | 'broken'> {
  readonly tests: readonly TestRecord[];
  readonly fixtures: readonly [string, FixtureCost][];
  readonly broken: readonly [string, RunProblem][];
  /** The run files that it holds. */
  readonly covers: readonly string[];
}

/**
 * Past runs, as immutable files. What is known of each test is the newest summary with every run that it
 * does not cover added, so several writers need no lock.
 */
export class History {
  #summary = emptySummary();
  #base: string | undefined;
  #covered = new Set<string>();
  #added = { runs: 0, results: 0 };

  constructor(private readonly store: Store) {}

  /** Valid until the next call on this history. */
  summary(): Summary {
    const names = this.store.list(FOLDER);
    const base = names.findLast((name) => name.endsWith(SUMMARY));
    const emptied = this.#covered.size > 0 && !names.some((name) => this.#covered.has(name));
    if (base !== this.#base || emptied) {
      const file = base === undefined ? undefined : this.#readSummary(base);
      // Another process has just replaced it.
      if (base !== undefined && !file && !this.store.has(`${FOLDER}/${base}`)) return this.summary();
      this.#restart(base, file);
    }
    for (const name of names) {
      if (name.endsWith(RUN) && !this.#covered.has(name)) this.#add(name, this.#readRun(name));
    }
    return this.#summary;
  }

  /** The runs that are kept, newest first. Each is read only when it is reached. */
  *runs(id?: string): Generator<Run, undefined> {
    const ending = id === undefined ? RUN : `.${id}${RUN}`;
    for (const name of this.store.list(FOLDER).reverse()) {
      const file = name.endsWith(ending) ? this.#readRun(name) : undefined;
      if (file) yield file.run;
    }
  }

  append(run: Run, removed: readonly string[] = []): void {
    const earlierFailures = run.earlierFailures && bounded(run.earlierFailures);
    const file: RunFile = { run: { ...run, results: bounded(run.results), earlierFailures }, removed };
    this.store.append(FOLDER, encode(file), `.${run.id}${RUN}`);
  }

  /** Writes a summary when enough has been added, and removes the files that it replaces. */
  compact(): void {
    const summary = this.summary();
    if (this.#added.runs < RUNS_PER_SUMMARY && this.#added.results < RESULTS_PER_SUMMARY) return;
    const names = this.store.list(FOLDER);
    const covers = names.filter((name) => this.#covered.has(name));
    // Named after the last run that it holds, so that a slow writer's summary sorts before a later one.
    const base = `${covers.at(-1)}${SUMMARY}`;
    const tests = [...summary.tests.values()];
    const file: SummaryFile = {
      ...summary,
      tests,
      fixtures: [...summary.fixtures],
      broken: [...summary.broken],
      covers,
    };
    this.store.write(`${FOLDER}/${base}`, encode(file));
    this.#base = base;
    this.#covered = new Set(covers);
    this.#added = { runs: 0, results: 0 };
    const outranked = names.filter((name) => name.endsWith(SUMMARY) && name < base);
    for (const name of [...outranked, ...covers.slice(0, -RUNS_KEPT)]) this.store.remove(`${FOLDER}/${name}`);
  }

  #restart(base: string | undefined, file: SummaryFile | undefined): void {
    this.#base = base;
    this.#covered = new Set(file?.covers);
    this.#added = { runs: 0, results: 0 };
    this.#summary = emptySummary();
    if (!file) return;
    const { weights, epoch, conditions } = file;
    const tests = new Map(file.tests.map((record) => [record.result.id, record]));
    this.#summary = {
      tests,
      fixtures: new Map(file.fixtures),
      broken: new Map(file.broken),
      weights,
      epoch,
      conditions,
    };
  }

  #add(name: string, file: RunFile | undefined): void {
    this.#covered.add(name);
    this.#added.runs++;
    if (!file) return;
    this.#added.results += file.run.results.length;
    addRun(this.#summary, file.run, file.removed);
  }

  // Only the kind of file is checked here. gzip's checksum has already ruled out damage.
  #readRun(name: string): RunFile | undefined {
    const file = decode<RunFile>(this.store.read(`${FOLDER}/${name}`));
    const lists = [file?.removed, file?.run?.results, file?.run?.problems, file?.run?.fixtures];
    return lists.every(Array.isArray) ? file : undefined;
  }

  #readSummary(name: string): SummaryFile | undefined {
    const file = decode<SummaryFile>(this.store.read(`${FOLDER}/${name}`));
    return [file?.tests, file?.fixtures, file?.broken, file?.covers].every(Array.isArray) ? file : undefined;
  }
}

/** Gzipped JSON that names its format. */
export function encode(content: object): Buffer {
  return gzipSync(JSON.stringify({ format: FORMAT, ...content }), { level: 1 });
}

/** Undefined for a file that is missing, damaged (gzip has a checksum) or of another format. */
export function decode<T>(bytes: Buffer | undefined): T | undefined {
  try {
    const content = bytes && (JSON.parse(gunzipSync(bytes).toString()) as T & { format: number });
    return content?.format === FORMAT ? content : undefined;
  } catch {
    return undefined;
  }
}

function bounded(results: readonly TestResult[]): TestResult[] {
  let failures = 0;
  return results.map((result) => {
    if (!result.failure || ++failures <= FAILURES_IN_FULL) return result;
    return { ...result, failure: shortened(result.failure), otherFailures: undefined };
  });
}

/** It keeps what failures are grouped by. */
function shortened({ phase, statement, outside, related, http, ...raised }: Failure): Failure {
  const short = ({ type, message, frames }: Pick<Failure, 'type' | 'message' | 'frames'>) => {
    return { type, message: message.slice(0, 400), frames: frames.filter(({ user }) => user).slice(-2) };
  };
  return {
    phase,
    ...short(raised),
    statement,
    locals: {},
    outside,
    related: related?.map((each) => ({ role: each.role, ...short(each) })),
    http: http
      ?.slice(-1)
      .map(({ method, url, status, body }) => ({ method, url, status, body: body?.slice(0, 80) })),
  };
}
