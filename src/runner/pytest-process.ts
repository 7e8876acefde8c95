import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Socket } from 'node:net';
import { relative, resolve } from 'node:path';
import { getDefaultHighWaterMark, setDefaultHighWaterMark } from 'node:stream';
import { messageReader } from './messages.ts';
import { killTree, spawnPython } from './process.ts';
import type { Command, Exit, Message, Setup } from './protocol.ts';
import type { RunRequest } from './types.ts';

export type Launch = Pick<RunRequest, 'root' | 'directory' | 'interpreter' | 'args' | 'record'>;

const KEPT_OUTPUT = 64 * 1024;
/** A process that a test left behind can hold the streams open for ever. */
const DRAIN_MS = 200;
/** How long a process elsewhere gets to end its own tree, before we end the command that reaches it. */
const REMOTE_GRACE_MS = 2000;
const SHUTDOWN_MS = 30_000;
/** Waking for each of many quick tests costs both sides more than the messages do. So later ones come in batches. */
const PROMPT_RESULTS = 10;
const BATCH_MS = 15;

/** Python running our plugin. */
export class PytestProcess {
  onMessage: (message: Message) => void = () => {};
  /** For whoever keeps the process between runs. */
  onAnyMessage: (message: Message) => void = () => {};
  /** How many bytes it has printed. */
  printed = 0;
  exit: Exit | undefined;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly remote: boolean;
  private chunks: Buffer[] = [];
  private kept = 0;
  private results = 0;
  private lastCall: NodeJS.Timeout | undefined;

  constructor(launch: Launch, { warm = false, fork = process.env.WHOTESTS_FORK !== '0' } = {}) {
    const cwd = resolve(launch.root, launch.directory);
    this.remote = launch.interpreter.custom;
    this.child = unbuffered(() => spawnPython(launch.interpreter, ['-m', 'whotests_plugin'], { cwd }));
    const root = relative(cwd, launch.root).replaceAll('\\', '/') || '.';
    this.send({ root, args: launch.args, record: launch.record, warm, fork });

    const read = messageReader(
      (message) => this.tell(message),
      (printed) => this.keep(printed),
    );
    const { stdout } = this.child;
    stdout.on('data', (chunk: Buffer) => {
      read(chunk);
      if (this.results < PROMPT_RESULTS) return;
      stdout.pause();
      setTimeout(() => stdout.resume(), BATCH_MS);
    });
    this.child.stderr.on('data', (chunk: Buffer) => this.keep(chunk));
    this.child.on('error', (error) => this.end({ error: error.message }));
    this.child.on('exit', (code, signal) => {
      const end = (): void => this.end({ code: code ?? undefined, signal: signal ?? undefined });
      const timer = setTimeout(() => setImmediate(end), DRAIN_MS);
      this.child.on('close', () => {
        clearTimeout(timer);
        end();
      });
    });
  }

  send(message: Setup | Command): void {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Has the process with this id, which is this one or one of its own, print where it stands. */
  askForStack(pid: number, worker: string): void {
    if (this.remote || process.platform === 'win32') return this.send({ do: 'stack', pid, worker });
    // A supervisor that is a thread would not get its turn while C code holds the interpreter.
    try {
      process.kill(pid, 'SIGURG');
    } catch {
      // It has just ended, which is about to be told.
    }
  }

  /** The end of what it has printed since the last `forgetOutput`. */
  output(): string {
    return Buffer.concat(this.chunks).subarray(-KEPT_OUTPUT).toString().replaceAll('\r\n', '\n');
  }

  forgetOutput(): void {
    this.chunks = [];
    this.kept = 0;
  }

  /** Ends it and all that it started. */
  kill(): void {
    if (this.exit) return;
    if (!this.remote) return killTree(this.child);
    this.child.stdin.end();
    setTimeout(() => this.exit ?? killTree(this.child), REMOTE_GRACE_MS).unref();
  }

  /** Its work is done. Ends it if it does not end by itself. */
  killSoon(): void {
    if (!this.exit) this.lastCall ??= setTimeout(() => this.kill(), SHUTDOWN_MS).unref();
  }

  /** Whether it keeps this program from ending. It ends by itself when this program does. */
  hold(held: boolean): void {
    const { stdin, stdout, stderr } = this.child;
    for (const handle of [this.child, stdin as Socket, stdout as Socket, stderr as Socket]) {
      if (held) handle.ref();
      else handle.unref();
    }
  }

  private keep(chunk: Buffer): void {
    this.printed += chunk.length;
    this.kept += chunk.length;
    this.chunks.push(chunk);
    if (this.kept < 4 * KEPT_OUTPUT) return;
    this.chunks = [Buffer.concat(this.chunks).subarray(-KEPT_OUTPUT)];
    this.kept = KEPT_OUTPUT;
  }

  private end(exit: Exit): void {
    if (this.exit) return;
    this.exit = exit;
    clearTimeout(this.lastCall);
    // What a killed supervisor left running.
    if (exit.code !== 0) killTree(this.child);
    for (const stream of [this.child.stdin, this.child.stdout, this.child.stderr]) stream.destroy();
    this.tell({ event: 'gone', exit });
  }

  private tell(message: Message): void {
    if (message.event === 'result') this.results++;
    else if (message.event === 'hello' || message.event === 'finishing') this.results = 0;
    this.onAnyMessage(message);
    this.onMessage(message);
  }
}

/** A paused stream goes on reading until its buffer is full, and `spawn` takes no size for that. */
function unbuffered<T>(makeStreams: () => T): T {
  const usual = getDefaultHighWaterMark(false);
  setDefaultHighWaterMark(false, 1);
  try {
    return makeStreams();
  } finally {
    setDefaultHighWaterMark(false, usual);
  }
}
