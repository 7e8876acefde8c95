import { WhoTestsError } from '../errors.ts';
import { linesOf } from '../text.ts';
import type { Answer } from './protocol.ts';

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
   * Import the project anew. Set it when a changed function is called at import. A change outside
   * function bodies implies it. Only the files of `tests` are collected, unless `collectAll`.
   */
  readonly fresh?: boolean;
  readonly collectAll?: boolean;
  /** With `fresh`: a fork will do if it has not imported the changed files yet. */
  readonly mayImportLate?: boolean;
  /** The caller runs a test unchanged before it believes a failure, and then asks `Worker.isOutdated`. */
  readonly hasControls?: boolean;
  /** Stop at a failed assertion, or this many tests after another failure. Without it, all run. */
  readonly patience?: number;
  /** Seconds of processor time that a test may take. */
  readonly limit?: (test: string) => number;
  /** Have pytest explain failed comparisons, which takes time. */
  readonly explain?: boolean;
  /** If all pass, run again the last test (`steady`), or a few that reached the change (`reach`). */
  readonly again?: 'steady' | 'reach';
  /** Trace the first test. src/trace/protocol.ts declares the whole request. */
  readonly trace?: { readonly expression: string | null };
  /** Observe the tests, or add an assertion. src/verify/assertions/protocol.ts declares the whole request. */
  readonly assertions?: { readonly edit: object | null };
}

/** Whether it runs only the user's own code, which needs no sandbox. */
export const isUnchanged = ({ changes, trace, assertions }: Trial): boolean =>
  changes.length === 0 && !trace?.expression && !assertions?.edit;

export interface TrialFailure {
  readonly kind: 'assertion' | 'crash' | 'timeout';
  /** The exception's class; or `Timeout`, `Stall` (it waited rather than worked) or `Exit`. */
  readonly type: string;
  readonly message: string;
  /** The deepest frame in the workspace. */
  readonly frame?: { readonly path: string; readonly line: number; readonly function: string };
}

/** What the sandbox kept changed code from doing. */
export interface Block {
  /** Such as `delete notes.txt`. */
  readonly action: string;
  /** `path:line`. Empty when C code or another program did it. */
  readonly place: string;
  readonly inWorkspace: boolean;
  /** The tests themselves may do this, but it cannot be contained here, for this reason. */
  readonly unseen?: string;
  /** The user allows it, but the job was running beside others. */
  readonly needsTurn?: true;
  /** The rule that would allow any new name in its place. */
  readonly wider?: string | null;
}

/** Something that unchanged code did in a test, as a rule of the sandbox. The import's `asked` is empty. */
export interface ObservedEffect {
  readonly asked: string;
  readonly rule: string;
  readonly wider: string | null;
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
  /** The sandbox stopped it before it had failed by itself. It has a `failure`, which shows nothing. */
  readonly blocked?: Block;
  /** It uses a server, and now fails on unchanged code too: earlier code may have left something there. */
  readonly doubtful?: true;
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
  /** The first thing that the sandbox stopped. The outcomes end with the test in which it did. */
  readonly block?: Block;
  readonly observed: readonly ObservedEffect[];
  /** It ran after a set-up that other jobs share, or on a copy of their database. */
  readonly isShared?: true;
  /** The answers to `Trial.trace` and `Trial.assertions`. */
  readonly trace?: unknown;
  readonly assertions?: unknown;
}

/** A Python expression for changed text to show that it ran. Its value is None. */
export const PROBE = '__whotests_reached__()';

/** The change that turns one text of a file into another. */
export function changeOf(path: string, before: string, after: string): Change {
  const [old, now] = [linesOf(before), linesOf(after)];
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
  | ['refused', why: Refusal | 'invalid', cause: string]
  | ['broken', path: string]
  | ['blocked', Block]
  | ['did', rule: string, wider: string | null]
  | ['trace' | 'assertions', answer: unknown]
  | ['unrestored', cause: string]
  | ['reached' | 'spawned' | 'raised' | 'again' | 'patterns' | 'done'];

const ENDINGS: Partial<Record<Answer['ending'], TrialFailure>> = {
  timeout: { kind: 'timeout', type: 'Timeout', message: 'It ran past its time limit.' },
  stalled: { kind: 'timeout', type: 'Stall', message: 'It waited past its time limit.' },
};
const DIED: TrialFailure = { kind: 'crash', type: 'Exit', message: 'The interpreter ended.' };

/**
 * What a job needs instead: an earlier point of pytest's start (`later`), other fixtures (`unshared`), no other
 * job beside it (`alone`), or its session set up as pytest does it (`plain`).
 */
export type Refusal = 'later' | 'unshared' | 'alone' | 'plain';

/** What a job's events say. */
export function resultOf({ ending, events }: Answer, tests: readonly string[]): TrialResult | Refusal {
  const result = {
    outcomes: [] as TestOutcome[],
    again: [] as TestOutcome[],
    broken: [] as string[],
    observed: [] as ObservedEffect[],
    trace: undefined as unknown,
    assertions: undefined as unknown,
  };
  const imports: TestOutcome[] = [];
  let list = result.outcomes;
  let open: { index: number; id: string; reached: boolean; spawned: boolean; raised: boolean } | undefined;
  let [asked, block] = ['', undefined as Block | undefined];
  /** Whether the block came when the open test had not yet raised anything. */
  let cameFirst = false;
  const close = (status: TestOutcome['status'], seconds: number, failure: TrialFailure | null): void => {
    if (!open) return;
    const { index, id, reached, spawned } = open;
    const outcome = { asked, id, reached, spawned, status, seconds, ...(failure && { failure }) };
    const isCaught = failure && !cameFirst && failure.type !== 'Blocked';
    (index < 0 ? imports : list).push(block && !isCaught ? blockedIn(outcome, block) : outcome);
    open = undefined;
  };
  for (const event of events as Event[]) {
    if (event[0] === 'unrestored') throw unrestored(event[1]);
    // What follows a block is neither what the change would do nor what the original does.
    if (block && !open) continue;
    if (event[0] === 'begin') {
      open = { index: event[1], id: event[2], reached: false, spawned: false, raised: false };
      asked = tests[event[1]] ?? '';
    } else if ((event[0] === 'reached' || event[0] === 'spawned' || event[0] === 'raised') && open)
      open[event[0]] = true;
    else if (event[0] === 'end') close(event[1], event[2], event[3]);
    else if (event[0] === 'trace' || event[0] === 'assertions') result[event[0]] = event[1];
    else if (event[0] === 'again') list = result.again;
    else if (event[0] === 'broken') result.broken.push(event[1]);
    else if (event[0] === 'did') result.observed.push({ asked, rule: event[1], wider: event[2] });
    else if (event[0] === 'blocked' && !block) {
      [block, cameFirst] = [event[1], !open?.raised];
      // Shared fixtures are torn down after the last test.
      const last = open ? undefined : list.at(-1);
      if (last && !last.failure) list[list.length - 1] = blockedIn(last, block);
    } else if (event[0] === 'refused')
      return event[1] === 'invalid' ? { ...result, invalid: event[2] } : event[1];
  }
  if (events.length === 0) open = { index: -1, id: '', reached: false, spawned: false, raised: false };
  close('failed', 0, ENDINGS[ending] ?? DIED);
  const importing = imports.at(-1);
  return { ...result, ...(importing && { importing }), ...(block && { block }) };
}

/** `it would delete notes.txt, at clean.py:7` */
export function blockText({ action, place, unseen }: Block): string {
  return `it would ${action}${place && `, at ${place}`}${unseen ? `: ${unseen}` : ''}`;
}

function blockedIn(outcome: TestOutcome, blocked: Block): TestOutcome {
  const failure = { kind: 'crash', type: 'Blocked', message: blockText(blocked) } as const;
  return { ...outcome, status: 'failed', failure, blocked };
}

function unrestored(cause: string): WhoTestsError {
  return new WhoTestsError(
    'not-restored',
    `A file that a test changed could not be put back: ${cause}`,
    'Remove the cause. The next run puts it back from .whotests/sandbox/undo.',
  );
}
