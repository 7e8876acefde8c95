import { type ChildProcess, fork } from 'node:child_process';
import { type BirpcReturn, createBirpc } from 'birpc';
import { WhoTestsError } from '../errors.ts';
import type { Progress } from '../job.ts';
import type { Message } from '../model/model.ts';
import type { Change } from '../workspace/workspace.ts';
import type { EngineCalls, HostCalls, JobOf, Operation, RequestOf, ResultOf } from './protocol.ts';
import { Jobs, request, type StreamingJob } from './protocol.ts';

export interface EngineHost {
  onChange(change: Change): void;
  onProgress(progress: Progress): void;
  onOutput(text: string): void;
  /** Called when the engine's process ends unexpectedly. */
  onDeath(cause: string): void;
  complete(messages: readonly Message[], signal: AbortSignal): Promise<string>;
  token(host: string, needed: boolean): Promise<string | undefined>;
}

const SECONDS_TO_CLOSE = 5;

/** One engine process. Parsing and every other heavy job happen there, never in the extension host. */
export class Connection {
  private readonly child: ChildProcess;
  private readonly rpc: BirpcReturn<EngineCalls, HostCalls>;
  private readonly calls = new Map<number, StreamingJob<unknown>>();
  private readonly served = new Jobs();
  private ended?: WhoTestsError;

  constructor(script: string, root: string, host: EngineHost) {
    const child = fork(script, [root], {
      // The extension host's own flags, such as its inspector's port, are not for the engine.
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    this.child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text: string) => host.onOutput(text));
    }
    this.rpc = createBirpc<EngineCalls, HostCalls>(
      {
        changed: (change) => host.onChange(change),
        progress: (job, progress) =>
          job === undefined ? host.onProgress(progress) : this.calls.get(job)?.onProgress?.(progress),
        event: (job, event) => this.calls.get(job)?.onEvent?.(event),
        complete: (job, messages) => this.served.run(job, (signal) => host.complete(messages, signal)),
        cancel: (job) => this.served.cancel(job),
        token: (name, needed) => host.token(name, needed),
      },
      {
        // A send fails only when the process has gone, which the listeners below report.
        post: (message: object) => child.send(message, () => {}),
        on: (listener) => child.on('message', listener),
        eventNames: ['cancel'],
        timeout: -1,
      },
    );
    const died = (cause: string): void => {
      if (this.end(`The WhoTests engine stopped (${cause}).`)) host.onDeath(cause);
    };
    child.on('error', (error) => died(error.message));
    child.on('exit', (code, signal) => died(signal ?? `exit code ${code}`));
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  async call<Name extends Operation>(
    name: Name,
    argument: RequestOf<Name>,
    job?: JobOf<Name>,
  ): Promise<ResultOf<Name>> {
    if (this.ended) throw this.ended;
    const listeners = (job ?? {}) as StreamingJob<unknown>;
    const result = await request(
      (id) => {
        this.calls.set(id, listeners);
        return this.rpc.call(id, name, argument).finally(() => this.calls.delete(id));
      },
      (id) => this.ended ?? this.rpc.cancel(id),
      listeners.signal,
    );
    return result as ResultOf<Name>;
  }

  /** The engine ends its tests and itself when the channel closes, as it does when the editor crashes. */
  close(): void {
    if (!this.end('The WhoTests engine was closed.')) return;
    if (this.child.connected) this.child.disconnect();
    setTimeout(() => this.child.kill('SIGKILL'), SECONDS_TO_CLOSE * 1000).unref();
  }

  private end(cause: string): boolean {
    if (this.ended) return false;
    const ended = new WhoTestsError('engine-stopped', cause, 'Try again.');
    this.ended = ended;
    this.served.cancelAll();
    void this.rpc.$rejectPendingCalls(({ reject }) => reject(ended));
    return true;
  }
}
