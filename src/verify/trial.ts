import type { Answer } from './stage.ts';

/** Whole lines of a file as it is on disk, and the text that takes their place. */
export interface Change {
  readonly path: string;
  readonly firstLine: number;
  readonly lastLine: number;
  readonly text: string;
}

/** Some tests, to be run against changed code. Paths and ids are relative to the workspace. */
export interface Trial {
  /** At most one for a file. None runs the tests as they are. */
  readonly changes: readonly Change[];
  /** Ids or prefixes, run in this order. */
  readonly tests: readonly string[];
  /**
   * Import the project anew. Ask for it when a changed function is called at import: a change outside
   * function bodies gets it unasked. Only the files of `tests` are collected, unless `collectAll`.
   */
  readonly fresh?: boolean;
  readonly collectAll?: boolean;
  /** Stop at a failed assertion, or this many tests after another failure. Without it, all run. */
  readonly patience?: number | undefined;
  /** Seconds of processor time that a test may take. */
  readonly limit?: (test: string) => number;
  /** Have pytest explain failed comparisons, which takes time. */
  readonly explain?: boolean;
  /** If all pass, run again the last test (`steady`), or a few that reached the change (`reach`). */
  readonly again?: 'steady' | 'reach' | undefined;
}

export interface TrialFailure {
  readonly kind: 'assertion' | 'crash' | 'timeout';
  /** The exception's class; or `Timeout`, `Stall` (it waited rather than worked) or `Exit`. */
  readonly type: string;
  readonly message: string;
  /** The deepest frame in the workspace. */
  readonly frame?: { readonly path: string; readonly line: number; readonly function: string };
}

export interface TestOutcome {
  /** The entry of `Trial.tests` that selected it. */
  readonly asked: string;
  readonly id: string;
  /** An expected failure is `skipped`. */
  readonly status: 'passed' | 'failed' | 'skipped';
  readonly seconds: number;
  /** Whether the changed text called `PROBE`. */
  readonly reached: boolean;
  /** Whether it started another program. */
  readonly spawned: boolean;
  readonly failure?: TrialFailure;
}

export interface TrialResult {
  /** Why the changed text could not be compiled. Nothing ran. */
  readonly invalid?: string;
  /** Importing and collecting, when the project was imported anew. */
  readonly importing?: TestOutcome;
  /** A test that does not exist has none. */
  readonly outcomes: readonly TestOutcome[];
  readonly again: readonly TestOutcome[];
  /** Files that could not be collected. */
  readonly broken: readonly string[];
}

/** A Python expression for changed text to show that it ran. Its value is None. */
export const PROBE = '__whotests_reached__()';

/** The change that turns one text of a file into another. */
export function changeOf(path: string, before: string, after: string): Change {
  const [old, now] = [before, after].map((text): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? []) as [
    string[],
    string[],
  ];
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  // One old line is always kept in the change, so that an insertion lies within a function.
  while (head < Math.min(shorter, old.length - 1) && old[head] === now[head]) head++;
  while (head + tail < Math.min(shorter, old.length - 1) && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return {
    path,
    firstLine: head + 1,
    lastLine: old.length - tail,
    text: now.slice(head, now.length - tail).join(''),
  };
}

type Event =
  | ['begin', index: number, id: string]
  | ['end', status: TestOutcome['status'], seconds: number, failure: TrialFailure | null]
  | ['refused', why: 'later' | 'invalid', cause: string]
  | ['broken', path: string]
  | ['reached' | 'spawned' | 'again' | 'waiting' | 'patterns' | 'done'];

const ENDINGS: Partial<Record<Answer['ending'], TrialFailure>> = {
  timeout: { kind: 'timeout', type: 'Timeout', message: 'It ran past its time limit.' },
  stalled: { kind: 'timeout', type: 'Stall', message: 'It waited past its time limit.' },
};
const DIED: TrialFailure = { kind: 'crash', type: 'Exit', message: 'The interpreter ended.' };

/** What a job's events say. Undefined when it must be run from an earlier point of pytest's start. */
export function resultOf({ ending, events }: Answer, tests: readonly string[]): TrialResult | undefined {
  const result = { outcomes: [] as TestOutcome[], again: [] as TestOutcome[], broken: [] as string[] };
  let importing: TestOutcome | undefined;
  let list = result.outcomes;
  let open: { index: number; id: string; reached: boolean; spawned: boolean } | undefined;
  const close = (status: TestOutcome['status'], seconds: number, failure: TrialFailure | null): void => {
    if (!open) return;
    const { index, ...seen } = open;
    const outcome = { asked: tests[index] ?? '', ...seen, status, seconds, ...(failure && { failure }) };
    if (index < 0) importing = outcome;
    else list.push(outcome);
    open = undefined;
  };
  for (const event of events as Event[]) {
    if (event[0] === 'begin') open = { index: event[1], id: event[2], reached: false, spawned: false };
    else if ((event[0] === 'reached' || event[0] === 'spawned') && open) open[event[0]] = true;
    else if (event[0] === 'end') close(event[1], event[2], event[3]);
    else if (event[0] === 'again') list = result.again;
    else if (event[0] === 'broken') result.broken.push(event[1]);
    else if (event[0] === 'refused')
      return event[1] === 'later' ? undefined : { ...result, invalid: event[2] };
  }
  if (events.length === 0) open = { index: -1, id: '', reached: false, spawned: false };
  close('failed', 0, ENDINGS[ending] ?? DIED);
  return { ...result, ...(importing && { importing }) };
}
