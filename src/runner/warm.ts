import { resolve } from 'node:path';
import { childEnvironment } from './child-environment.ts';
import type { Message, Patterns } from './protocol.ts';
import { PytestProcess, type Launch, type RunProcess } from './pytest-process.ts';

export interface WarmOptions {
  /** After this long without a run, the processes end. */
  readonly idleSeconds?: number | undefined;
  /** False starts a spare process for each run, as on Windows and macOS. So does WHOTESTS_FORK=0. */
  readonly fork?: boolean | undefined;
}

/** A warm process, for one run. */
export interface Lease {
  readonly process: RunProcess;
  /** Ends the run's processes, and keeps the warm one if it can. */
  interrupt(): void;
  /** `unused`: it was sent no request. */
  release(unused?: boolean): void;
}

const IDLE_SECONDS = 600;
/** How long a run waits for a process to be ready, and for an interrupted one to end. */
const READY_MS = 15_000;
const STOP_MS = 2_000;
/** Python's cache of regular expressions holds 512. */
const MOST_PATTERNS = 400;

/**
 * Keeps pytest started, with its plugins loaded, for each pytest root.
 * It holds none of the project's code. Pass it to `runPytest`, which starts afresh whenever it cannot serve.
 */
export class WarmRunner {
  private readonly processes = new Map<string, WarmProcess>();

  constructor(private readonly options: WarmOptions = {}) {}

  /** Starts a process for runs like this one, unless there is one. */
  prepare(launch: Launch): void {
    this.processFor(launch).start();
  }

  /** Undefined when the process is in use, or cannot start. */
  lease(launch: Launch, signal?: AbortSignal): Promise<Lease | undefined> {
    return this.processFor(launch).lease(signal);
  }

  dispose(): void {
    for (const warm of this.processes.values()) warm.dispose();
    this.processes.clear();
  }

  private processFor({ root, directory, interpreter, args, record }: Launch): WarmProcess {
    const environment = Object.entries(childEnvironment(interpreter)).sort();
    const key = JSON.stringify([root, interpreter.command, args, environment]);
    const own = JSON.stringify([resolve(root, directory), record]);
    // A terminal with another environment gets a process beside our own.
    const place = interpreter.environment && this.processes.get(own)?.key !== key ? `${own} lent` : own;
    let warm = this.processes.get(place);
    if (warm?.key !== key) {
      warm?.retire();
      warm = new WarmProcess(key, { root, directory, interpreter, args, record }, this.options);
      this.processes.set(place, warm);
    }
    return warm;
  }
}

/** Keeps one process started for a pytest root, and replaces it when it ends or is out of date. */
class WarmProcess {
  private process: PytestProcess | undefined;
  private ready = false;
  private leased = false;
  private disposed = false;
  private wake: () => void = () => {};
  private idle: NodeJS.Timeout | undefined;
  private patterns: Patterns = [];
  private unsent: Patterns = [];
  /** pytest imports the project's code as it starts, so every run needs a new process. */
  private unusable = false;

  constructor(
    readonly key: string,
    private readonly launch: Launch,
    private readonly options: WarmOptions,
  ) {}

  start(): void {
    if (this.disposed || this.unusable) return;
    clearTimeout(this.idle);
    const seconds = this.options.idleSeconds ?? IDLE_SECONDS;
    this.idle = setTimeout(() => this.leased || this.drop(), seconds * 1000).unref();
    if (this.process) return;
    const process = new PytestProcess(this.launch, { warm: true, fork: this.options.fork });
    process.onAnyMessage = (message) => this.onMessage(process, message);
    process.hold(false);
    this.process = process;
    this.compile(this.patterns);
  }

  async lease(signal: AbortSignal | undefined): Promise<Lease | undefined> {
    if (this.leased || this.unusable) return undefined;
    this.leased = true;
    this.start();
    if (!this.ready) {
      const timer = setTimeout(() => this.drop(), READY_MS);
      const abort = (): void => this.wake();
      signal?.addEventListener('abort', abort);
      await new Promise<void>((wake) => (this.wake = wake));
      signal?.removeEventListener('abort', abort);
      clearTimeout(timer);
    }
    const { process } = this;
    if (!process || !this.ready) {
      this.leased = false;
      if (this.disposed) this.drop();
      return undefined;
    }
    process.hold(true);
    process.forgetOutput();
    let stopping: NodeJS.Timeout | undefined;
    this.ready = false;
    return {
      process,
      interrupt: () => {
        if (process !== this.process) return process.kill();
        process.send({ do: 'stop' });
        stopping ??= setTimeout(() => process.kill(), STOP_MS);
      },
      release: (unused) => {
        clearTimeout(stopping);
        if (unused && process === this.process) this.ready = true;
        if (process === this.process) process.hold(false);
        else process.killSoon();
        this.leased = false;
        if (this.disposed) this.drop();
        // The next process starts only now, because on a small machine it would have slowed the run.
        this.start();
      },
    };
  }

  private onMessage(process: PytestProcess, message: Message): void {
    if (message.event === 'done') this.rememberPatterns(message.patterns ?? []);
    if (process !== this.process) return;
    if (message.event === 'ready') {
      this.compile(this.unsent);
      this.ready = true;
      this.wake();
    } else if (message.event === 'spent') {
      [this.process, this.ready] = [undefined, false];
    } else if (message.event === 'stale') {
      if (message.lasting) this.unusable = true;
      this.drop();
      if (!this.leased) this.start();
    } else if (message.event === 'gone') this.drop();
  }

  private rememberPatterns(patterns: Patterns): void {
    this.patterns = [...this.patterns, ...patterns].slice(-MOST_PATTERNS);
    this.unsent = patterns;
  }

  private compile(patterns: Patterns): void {
    this.unsent = [];
    if (patterns.length > 0) this.process?.send({ do: 'compile', patterns });
  }

  private drop(): void {
    this.process?.kill();
    [this.process, this.ready] = [undefined, false];
    this.wake();
  }

  /** Ends once the run that it serves has. */
  retire(): void {
    if (this.leased) this.disposed = true;
    else this.dispose();
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.idle);
    this.drop();
  }
}
