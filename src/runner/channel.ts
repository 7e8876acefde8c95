import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Socket } from 'node:net';
import { relative } from 'node:path';
import { getDefaultHighWaterMark, setDefaultHighWaterMark } from 'node:stream';
import type { Interpreter } from './interpreter.ts';
import { killTree, spawnPython, type SpawnOptions } from './process.ts';

// Each message is a line of ASCII JSON on Python's stdin or stdout. The other end is whotests_core/channel.py.

/** How a process ended: an exit code, a signal's name, or the reason that it could not start. */
export interface Exit {
  readonly code?: number | undefined;
  readonly signal?: string | undefined;
  readonly error?: string | undefined;
}

/** The last message of every channel. It is made on our side. */
export interface Gone {
  readonly event: 'gone';
  readonly exit: Exit;
}

/** How every message from Python starts. A JSON log may have an `event` too, but has a space after the colon. */
const OPENING = '{"event":"';
/** The events that a process can start with. Lines before one of them are not ours. */
const FIRST_EVENTS: readonly unknown[] = ['hello', 'unfit', 'ready', 'exiting', 'exit', 'answer'];
const KEPT_OUTPUT = 64 * 1024;
/** How long to read after the exit. A process that a test left behind can hold the streams open for ever. */
const DRAIN_MS = 200;

/** A process that runs one of our Python modules, and the messages to and from it. */
export class Channel<Sent, Received extends { readonly event: string }> {
  onMessage: (message: Received | Gone) => void = () => {};
  /** How many bytes it has printed. */
  printed = 0;
  exit: Exit | undefined;
  /** How long to wait between reads, so that messages arrive in batches. */
  protected batchMs = 0;
  private readonly child: ChildProcessWithoutNullStreams;
  private chunks: Buffer[] = [];
  private kept = 0;
  private killTimer: NodeJS.Timeout | undefined;

  constructor(interpreter: Interpreter, moduleAndArgs: readonly string[], options?: SpawnOptions) {
    this.child = unbuffered(() => spawnPython(interpreter, ['-m', ...moduleAndArgs], options));
    const read = messageReader<Received>(
      (message) => this.receive(message),
      (printed) => this.keep(printed),
    );
    const { stdout } = this.child;
    stdout.on('data', (chunk: Buffer) => {
      read(chunk);
      if (this.batchMs === 0) return;
      stdout.pause();
      setTimeout(() => stdout.resume(), this.batchMs);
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

  send(message: Sent): void {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Python takes the end of its input to mean that nothing more will be asked. */
  endInput(): void {
    this.child.stdin.end();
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
    if (!this.exit) killTree(this.child);
  }

  /** Ends it and all that it started, unless it ends by itself in time. */
  killAfter(ms: number): void {
    if (!this.exit) this.killTimer ??= setTimeout(() => killTree(this.child), ms).unref();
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
    clearTimeout(this.killTimer);
    // A process that was killed had no chance to end its children.
    if (exit.code !== 0) killTree(this.child);
    for (const stream of [this.child.stdin, this.child.stdout, this.child.stderr]) stream.destroy();
    this.receive({ event: 'gone', exit });
  }

  protected receive(message: Received | Gone): void {
    this.onMessage(message);
  }
}

/** Sends at most one request to a new process, and waits for it to end. */
export async function askOnce<Received extends { readonly event: string }>(
  interpreter: Interpreter,
  moduleAndArgs: readonly string[],
  { request, ...options }: SpawnOptions & { readonly request?: object } = {},
): Promise<{ messages: Received[]; exit: Exit; lastLines: (count: number) => string }> {
  const channel = new Channel<object, Received>(interpreter, moduleAndArgs, options);
  if (request) channel.send(request);
  channel.endInput();
  const messages: Received[] = [];
  const exit = await new Promise<Exit>((resolve) => {
    channel.onMessage = (message) =>
      channel.exit ? resolve(channel.exit) : messages.push(message as Received);
  });
  const lastLines = (count: number): string =>
    exit.error ?? channel.output().trim().split('\n').slice(-count).join(' ');
  return { messages, exit, lastLines };
}

/** A path to send to Python that starts in `cwd`. Under a custom command, its absolute paths differ from ours. */
export const pathFrom = (cwd: string, path: string): string =>
  relative(cwd, path).replaceAll('\\', '/') || '.';

/**
 * Splits a process's stdout, in chunks of any size, into our messages and what else was printed there:
 * by a custom command, or before Python reached us.
 */
export function messageReader<Message extends { readonly event: string }>(
  onMessage: (message: Message) => void,
  onPrinted: (bytes: Buffer) => void,
): (chunk: Buffer) => void {
  let rest = '';
  let begun = false;
  return (chunk) => {
    // Messages are ASCII, and anything else keeps its bytes.
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = rest + lines[0]!;
    rest = lines.pop()!;
    for (const line of lines) {
      const message = line.startsWith(OPENING) ? parse<Message>(line) : undefined;
      begun ||= FIRST_EVENTS.includes(message?.event);
      if (begun && message) onMessage(message);
      // One of ours that does not parse was cut short by a kill.
      else if (line.trim() !== '' && !(begun && line.startsWith(OPENING)))
        onPrinted(Buffer.from(`${line}\n`, 'latin1'));
    }
  };
}

function parse<Message>(line: string): Message | undefined {
  try {
    return JSON.parse(line) as Message;
  } catch {
    return undefined;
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
