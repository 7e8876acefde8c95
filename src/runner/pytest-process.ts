import { resolve } from 'node:path';
import { Channel, pathFrom } from './channel.ts';
import type { Command, Event, Message, Setup } from './protocol.ts';
import type { RunRequest } from './types.ts';

export type Launch = Pick<RunRequest, 'root' | 'directory' | 'interpreter' | 'args' | 'record'>;

/** Under a custom command, how long Python gets to end its own children before we end the command. */
const REMOTE_GRACE_MS = 2000;
export const SHUTDOWN_MS = 30_000;
/** After this many results, the rest are read in batches: waking for each quick test slows both sides. */
const PROMPT_RESULTS = 10;
const BATCH_MS = 15;

/** What a run needs of its process, which may belong to another engine. */
export type RunProcess = Pick<
  PytestProcess,
  'onMessage' | 'printed' | 'exit' | 'askForStack' | 'output' | 'forgetOutput' | 'kill' | 'killSoon'
> & { send(command: Command): void };

/** Python running our pytest plugin. */
export class PytestProcess extends Channel<Setup | Command, Event> {
  /** For whoever keeps the process between runs. */
  onAnyMessage: (message: Message) => void = () => {};
  private readonly remote: boolean;
  private results = 0;

  constructor(launch: Launch, { warm = false, fork = process.env.WHOTESTS_FORK !== '0' } = {}) {
    const cwd = resolve(launch.root, launch.directory);
    super(launch.interpreter, ['whotests_plugin'], { cwd });
    this.remote = launch.interpreter.custom;
    this.send({ root: pathFrom(cwd, launch.root), args: launch.args, record: launch.record, warm, fork });
  }

  /** Makes this process, or the child of it with this id, print its stack. */
  askForStack(pid: number, worker: string): void {
    if (this.remote || process.platform === 'win32') return this.send({ do: 'stack', pid, worker });
    // A signal, because a supervisor thread cannot run while C code holds the interpreter.
    try {
      process.kill(pid, 'SIGURG');
    } catch {
      // It has just ended, and its exit will be reported.
    }
  }

  override kill(): void {
    if (!this.remote) return super.kill();
    this.endInput();
    this.killAfter(REMOTE_GRACE_MS);
  }

  /** Its work is done. Ends it if it does not end by itself. */
  killSoon(): void {
    if (!this.exit) setTimeout(() => this.kill(), SHUTDOWN_MS).unref();
  }

  protected override receive(message: Message): void {
    if (message.event === 'result') this.results++;
    else if (message.event === 'hello' || message.event === 'finishing') this.results = 0;
    this.batchMs = this.results < PROMPT_RESULTS ? 0 : BATCH_MS;
    this.onAnyMessage(message);
    super.receive(message);
  }
}
