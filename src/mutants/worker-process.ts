import { WhoTestsError } from '../errors.ts';
import { Channel, pathFrom } from '../runner/channel.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import type { Answer, Event, Hello, Job, Order, Prepare, Prepared, Setup } from './protocol.ts';

const GRACE_MS = 3000;
/** Dropping a database waits for the server to write to its disk. */
const DROPPING_MS = 60_000;

type Waiting<T> = Map<number, { resolve(answer: T): void; reject(error: Error): void }>;

/** One Python process, stopped at a stage of pytest's start, that runs a job in each of its lanes. */
export class WorkerProcess {
  readonly ready: Promise<Hello>;
  private readonly channel: Channel<Setup | Order | Prepare, Event>;
  private readonly busy: Waiting<Answer> = new Map();
  private readonly preparing: Waiting<Prepared> = new Map();
  private readonly lanes: number;
  private serving = false;
  private failure: Error | undefined;

  constructor(interpreter: Interpreter, setup: Omit<Setup, 'root'>) {
    this.lanes = setup.lanes;
    this.channel = new Channel(interpreter, ['whotests_mutants']);
    this.channel.send({ ...setup, root: pathFrom(interpreter.directory, interpreter.root) });
    let traceback = '';
    this.ready = new Promise((resolve, reject) => {
      this.channel.onMessage = (message) => {
        if (message.event === 'answer') this.busy.get(message.lane)?.resolve(message);
        else if (message.event === 'prepared') this.preparing.get(message.plan)?.resolve(message);
        else if (message.event === 'hello') {
          this.serving = true;
          resolve(message);
        } else if (message.event === 'broken') traceback = message.cause;
        else if (message.event === 'gone') {
          const { error, signal, code } = message.exit;
          const output = (this.serving ? traceback : this.channel.output()).slice(-1500).trim();
          const cause = error ?? (output || `status ${signal ?? code}`);
          this.failure = new WhoTestsError(
            'worker-failed',
            `The process that runs changed code ${this.serving ? 'ended' : 'could not start'}: ${cause}`,
            'Check that the tests can be collected: `whotests doctor` shows the set-up.',
          );
          for (const waiting of [{ reject }, ...this.busy.values(), ...this.preparing.values()])
            waiting.reject(this.failure);
        }
      };
    });
    this.ready.catch(() => {});
  }

  get ended(): boolean {
    return this.failure !== undefined;
  }

  /** Sets up the fixtures of one of its plans, as `test` would. Each plan is asked for once. */
  prepare(plan: number, test: string): Promise<Prepared> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      this.preparing.set(plan, { resolve, reject });
      this.channel.send({ prepare: plan, test });
    });
  }

  /** The caller must make sure that a lane is free. Each plan has lanes of its own. */
  async run(job: Job, signal: AbortSignal | undefined, plan = -1): Promise<Answer> {
    if (this.failure) throw this.failure;
    let lane = (plan + 1) * this.lanes;
    while (this.busy.has(lane)) lane++;
    const cancel = (): void => this.channel.send({ lane, job: null });
    signal?.addEventListener('abort', cancel);
    try {
      return await new Promise<Answer>((resolve, reject) => {
        this.busy.set(lane, { resolve, reject });
        this.channel.send({ lane, job });
      });
    } finally {
      this.busy.delete(lane);
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** Once it has started, it gets time to end its jobs and remove its temporary files. */
  dispose(): void {
    if (!this.serving) return this.channel.kill();
    this.channel.endInput();
    this.channel.killAfter(this.preparing.size > 0 ? DROPPING_MS : GRACE_MS);
  }
}
