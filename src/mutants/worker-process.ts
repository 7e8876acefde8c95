import { WhoTestsError } from '../errors.ts';
import { Channel, pathFrom } from '../runner/channel.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import type { Answer, Hello, Job, Order, Setup } from './protocol.ts';

const GRACE_MS = 3000;

/** One Python process, stopped at a stage of pytest's start, that runs a job in each of its lanes. */
export class WorkerProcess {
  readonly ready: Promise<Hello>;
  private readonly channel: Channel<Setup | Order, Hello | Answer>;
  private readonly busy = new Map<number, { resolve(answer: Answer): void; reject(error: Error): void }>();
  private serving = false;
  private failure: Error | undefined;

  constructor(interpreter: Interpreter, setup: Omit<Setup, 'root'>) {
    this.channel = new Channel(interpreter, ['whotests_mutants']);
    this.channel.send({ ...setup, root: pathFrom(interpreter.directory, interpreter.root) });
    this.ready = new Promise((resolve, reject) => {
      this.channel.onMessage = (message) => {
        if (message.event === 'answer') this.busy.get(message.lane)?.resolve(message);
        else if (message.event === 'hello') {
          this.serving = true;
          resolve(message);
        } else if (message.event === 'gone') {
          const { error, signal, code } = message.exit;
          const output = this.serving ? '' : this.channel.output().slice(-1500).trim();
          const cause = error ?? (output || `status ${signal ?? code}`);
          this.failure = new WhoTestsError(
            'worker-failed',
            `The process that runs changed code ${this.serving ? 'ended' : 'could not start'}: ${cause}`,
            'Check that the tests can be collected: `whotests doctor` shows the set-up.',
          );
          for (const waiting of [{ reject }, ...this.busy.values()]) waiting.reject(this.failure);
        }
      };
    });
    this.ready.catch(() => {});
  }

  get ended(): boolean {
    return this.failure !== undefined;
  }

  /** The caller must make sure that a lane is free. */
  async run(job: Job, signal: AbortSignal | undefined): Promise<Answer> {
    if (this.failure) throw this.failure;
    let lane = 0;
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
    this.channel.killAfter(GRACE_MS);
  }
}
