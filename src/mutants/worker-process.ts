import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { relative } from 'node:path';
import { createInterface } from 'node:readline';
import { WhoTestsError } from '../errors.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import { killTree, spawnPython } from '../runner/process.ts';

/** The other end is src/plugin/whotests_mutants/protocol.py. */
export interface Setup {
  readonly stage: 'collected' | 'bare' | 'spawn';
  readonly args: readonly string[];
  readonly lanes: number;
  readonly groundwork: Groundwork | null;
  /** `folder` is relative to the interpreter's directory. */
  readonly sandbox: { readonly folder: string; readonly allow: readonly string[]; readonly fence: boolean };
}

/** What one stage tells the next. It is only passed on. */
export type Groundwork = Readonly<Record<string, unknown>>;

export interface Hello {
  /** Why the sandbox has no kernel fence. Empty when it has one. */
  readonly unfenced: string;
  /** There is no fork here, whichever stage was asked for. */
  readonly spawns?: true;
  readonly broken?: readonly string[];
  readonly threads?: boolean;
  /** It has a file open for writing, or a connection, which a fork would inherit. */
  readonly holds?: boolean;
  /** Groups of test functions that get the same value from one of the project's fixtures. */
  readonly sharing?: readonly (readonly string[])[];
  readonly groundwork?: Groundwork | null;
  /** A library or a plugin has imported part of the project, which can then not be imported anew. */
  readonly spoiled?: boolean;
}

export interface Answer {
  readonly ending: 'done' | 'timeout' | 'stalled' | 'died' | 'cancelled';
  readonly events: readonly unknown[];
}

const GRACE_MS = 3000;

/** One Python process, stopped at a stage of pytest's start, that runs a job in each of its lanes. */
export class WorkerProcess {
  readonly ready: Promise<Hello>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly busy = new Map<number, { resolve(answer: Answer): void; reject(error: Error): void }>();
  private serving = false;
  private failure: Error | undefined;

  constructor(interpreter: Interpreter, setup: Setup) {
    const child = (this.child = spawnPython(interpreter, ['-m', 'whotests_mutants']));
    const root = relative(interpreter.directory, interpreter.root).replaceAll('\\', '/') || '.';
    child.stdin.write(`${JSON.stringify({ ...setup, root })}\n`);
    let output = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-1500)));
    this.ready = new Promise((resolve, reject) => {
      const fail = (cause: string): void => {
        this.failure ??= new WhoTestsError(
          'worker-failed',
          `The process that runs changed code ${this.serving ? 'ended' : 'could not start'}: ${cause}`,
          'Check that the tests can be collected: `whotests doctor` shows the set-up.',
        );
        for (const waiting of [{ reject }, ...this.busy.values()]) waiting.reject(this.failure);
      };
      child.on('error', (error) => fail(error.message));
      child.on('close', (code, signal) =>
        fail((!this.serving && output.trim()) || `status ${signal ?? code}`),
      );
      createInterface({ input: child.stdout }).on('line', (line) => {
        // A custom command may print lines of its own.
        if (!/^\{"(hello|lane)"/.test(line)) return;
        const message = JSON.parse(line) as { hello: Hello } | (Answer & { lane: number });
        if ('lane' in message) return this.busy.get(message.lane)?.resolve(message);
        this.serving = true;
        resolve(message.hello);
      });
    });
    this.ready.catch(() => {});
  }

  get ended(): boolean {
    return this.failure !== undefined;
  }

  /** The caller sees to it that a lane is free. */
  async run(job: object, signal: AbortSignal | undefined): Promise<Answer> {
    if (this.failure) throw this.failure;
    let lane = 0;
    while (this.busy.has(lane)) lane++;
    const cancel = (): void => void this.child.stdin.write(`${lane} \n`);
    signal?.addEventListener('abort', cancel);
    try {
      return await new Promise<Answer>((resolve, reject) => {
        this.busy.set(lane, { resolve, reject });
        this.child.stdin.write(`${lane} ${JSON.stringify(job)}\n`);
      });
    } finally {
      this.busy.delete(lane);
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** Once it serves, it is left to end its jobs and remove its temporary files. */
  dispose(): void {
    const { child } = this;
    if (this.failure) return;
    if (!this.serving) return killTree(child);
    child.stdin.end();
    const timer = setTimeout(() => killTree(child), GRACE_MS).unref();
    child.once('close', () => clearTimeout(timer));
  }
}
