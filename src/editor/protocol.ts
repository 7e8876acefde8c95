import { explain, WhoTestsError } from '../errors.ts';
import type { Job, Progress } from '../job.ts';
import type { Message } from '../model/model.ts';
import type { Change } from '../workspace/workspace.ts';
import type { operations } from './engine/operations.ts';

/** What the extension asks of its engine process. A job is a number that the caller makes up. */
export interface EngineCalls {
  call(job: number, name: Operation, request: unknown): Promise<Outcome<unknown>>;
  cancel(job: number): void;
}

/** What the engine tells and asks the extension. */
export interface HostCalls {
  changed(change: Change): void;
  /** Without a job: work that nobody asked for, such as reading a new coverage file. */
  progress(job: number | undefined, progress: Progress): void;
  event(job: number, event: unknown): void;
  complete(job: number, messages: readonly Message[]): Promise<Outcome<string>>;
  cancel(job: number): void;
  token(host: string, needed: boolean): Promise<string | undefined>;
}

export interface StreamingJob<Event> extends Job {
  readonly onEvent?: (event: Event) => void;
}

export type Operation = keyof typeof operations;
type Signature<Name extends Operation> = Parameters<(typeof operations)[Name]>;
export type RequestOf<Name extends Operation> =
  Signature<Name> extends [unknown, infer Request, ...unknown[]] ? Request : Record<string, never>;
export type JobOf<Name extends Operation> = Signature<Name> extends [unknown, unknown, infer Own] ? Own : Job;
export type ResultOf<Name extends Operation> = Awaited<ReturnType<(typeof operations)[Name]>>;

/** Errors are sent as plain data, because cloning an Error drops its code and its fix. */
export type Outcome<T> = { value: T } | { error: { code: string; cause: string; fix: string } };

/** The running jobs of one side, which the other side may cancel. */
export class Jobs {
  private readonly running = new Map<number, AbortController>();

  async run<T>(job: number, work: (signal: AbortSignal) => T | PromiseLike<T>): Promise<Outcome<T>> {
    const controller = new AbortController();
    this.running.set(job, controller);
    try {
      return { value: await work(controller.signal) };
    } catch (thrown) {
      const { code, message, fix } = explain(thrown);
      return { error: { code, cause: message, fix } };
    } finally {
      this.running.delete(job);
    }
  }

  cancel(job: number): void {
    this.running.get(job)?.abort();
  }

  cancelAll(): void {
    for (const controller of this.running.values()) controller.abort();
  }
}

let lastJob = 0;

/** Starts a job on the other side, and passes a cancellation on to it. */
export async function request<T>(
  start: (job: number) => Promise<Outcome<T>>,
  cancel: (job: number) => unknown,
  signal?: AbortSignal,
): Promise<T> {
  signal?.throwIfAborted();
  const job = ++lastJob;
  const abort = (): void => void cancel(job);
  signal?.addEventListener('abort', abort);
  try {
    const outcome = await start(job);
    if ('value' in outcome) return outcome.value;
    throw new WhoTestsError(outcome.error.code, outcome.error.cause, outcome.error.fix);
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}
