import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setImmediate as turn } from 'node:timers/promises';
import { attempt, systemCode } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { userCache } from '../user-cache.ts';
import type { Exit } from './channel.ts';
import { childEnvironment } from './child-environment.ts';
import type { Command, Message } from './protocol.ts';
import { SHUTDOWN_MS, type Launch, type RunProcess } from './pytest-process.ts';
import type { Lease, WarmRunner } from './warm.ts';

// A long-lived engine lends a warm pytest, started in the caller's environment, to a command in a terminal. The command
// does all else itself. Both write lines of JSON to a socket in a folder that only their user can enter.

/** A hash of the runner and the plugin, set by the build. Another version finds no socket. */
declare const RUNNER_BUILD: string | undefined;

type Order =
  Command | { do: 'lease'; launch: Launch } | { do: 'interrupt' | 'kill' | 'forgetOutput' | 'release' };
type Reply = Message | { event: 'leased' } | { event: 'printed'; bytes: number; tail: string };

const OUTPUT_EVERY_MS = 20;
/** An engine that is busy or suspended is not worth waiting for. */
const ANSWER_MS = 1000;

const prefixFor = (root: string): string =>
  hashOf(`${root} ${typeof RUNNER_BUILD === 'string' ? RUNNER_BUILD : ''}`).slice(0, 12);

/** Undefined unless it is ours alone, which Windows does not tell. */
function socketFolder(): string | undefined {
  const folder = userCache('engines');
  const found = lstatSync(folder, { throwIfNoEntry: false });
  return found?.isDirectory() && found.uid === process.getuid?.() && (found.mode & 0o077) === 0
    ? folder
    : undefined;
}

function talk<Heard>(socket: Socket, hear: (message: Heard) => void): void {
  socket.on('error', () => {});
  const lines = createInterface({ input: socket }).on('error', () => {});
  lines.on('line', (line) => {
    const message = attempt(() => JSON.parse(line) as Heard);
    if (message) hear(message);
    else socket.destroy();
  });
}

const write = (socket: Socket, message: Order | Reply): void =>
  void socket.write(`${JSON.stringify(message)}\n`);

/** Lends until it is disposed. Where there can be no socket, commands run by themselves. */
export function lend(root: string, runner: WarmRunner, mayLend: () => boolean): { dispose(): void } {
  const borrowers = new Set<Socket>();
  const server = createServer((socket) => {
    borrowers.add(socket.on('close', () => borrowers.delete(socket)));
    serve(socket, (launch, signal) =>
      mayLend() && launch.root === root ? runner.lease(launch, signal) : undefined,
    );
  });
  server.on('error', () => {}).unref();
  attempt(() => {
    mkdirSync(userCache('engines'), { recursive: true, mode: 0o700 });
    const folder = socketFolder();
    if (folder) server.listen(join(folder, `${prefixFor(root)}-${process.pid}`));
  });
  return {
    dispose() {
      server.close();
      for (const socket of borrowers) socket.destroy();
    },
  };
}

function serve(
  socket: Socket,
  lease: (launch: Launch, signal: AbortSignal) => Promise<Lease | undefined> | undefined,
): void {
  const left = new AbortController();
  socket.on('close', () => left.abort());
  let obey: ((order: Order) => void) | undefined;
  const begin = async (launch: Launch): Promise<void> => {
    const leased = await lease(launch, left.signal);
    if (leased && !left.signal.aborted) obey = relay(socket, leased);
    else {
      leased?.release(true);
      socket.destroy();
    }
  };
  talk<Order>(socket, (order) =>
    order.do === 'lease' ? void begin(order.launch).catch(() => socket.destroy()) : obey?.(order),
  );
}

function relay(socket: Socket, lease: Lease): (order: Order) => void {
  const { process } = lease;
  const before = process.printed;
  let [told, isAsked, isReleased] = [before, false, false];
  const tellOutput = (): void => {
    if (told !== process.printed)
      write(socket, { event: 'printed', bytes: (told = process.printed) - before, tail: process.output() });
  };
  const timer = setInterval(tellOutput, OUTPUT_EVERY_MS);
  let sending = Promise.resolve();
  process.onMessage = (message) => {
    sending = sending.then(async () => {
      // What it printed travels apart from its messages, and may explain its end.
      if (/^(done|exit|gone|workerLost)$/.test(message.event)) await turn().then(turn).then(tellOutput);
      write(socket, message);
    });
  };
  socket.on('close', () => {
    clearInterval(timer);
    process.onMessage = () => {};
    // The command was killed.
    if (isAsked && !isReleased) process.kill();
    lease.release(!isAsked);
  });
  write(socket, { event: 'leased' });
  return (order) => {
    if (order.do === 'interrupt') lease.interrupt();
    else if (order.do === 'kill' || order.do === 'forgetOutput') process[order.do]();
    else if (order.do === 'release') isReleased = true;
    else if (order.do === 'stack') process.askForStack(order.pid, order.worker);
    else process.send(order as Command);
    isAsked ||= order.do === 'run';
  };
}

/** A warm process from an engine of this workspace, if one is alive and has one free. */
export async function borrow(launch: Launch, signal?: AbortSignal): Promise<Lease | undefined> {
  const folder = attempt(socketFolder);
  const names = folder ? readdirSync(folder).filter((name) => name.startsWith(prefixFor(launch.root))) : [];
  for (const name of launch.interpreter.custom ? [] : names) {
    const lease = await borrowFrom(join(folder!, name), launch, signal);
    if (lease) return lease;
  }
  return undefined;
}

function borrowFrom(
  path: string,
  { root, directory, interpreter, args, record }: Launch,
  signal?: AbortSignal,
): Promise<Lease | undefined> {
  const socket = connect(path);
  socket.on('error', (error) => systemCode(error) === 'ECONNREFUSED' && rmSync(path, { force: true }));
  const environment = childEnvironment(interpreter);
  write(socket, {
    do: 'lease',
    launch: { root, directory, args, record, interpreter: { ...interpreter, environment } },
  });
  const giveUp = (): void => void socket.destroy();
  const timer = setTimeout(giveUp, ANSWER_MS);
  signal?.addEventListener('abort', giveUp);
  const process = new BorrowedProcess(socket);
  return new Promise<Lease | undefined>((resolve) => {
    socket.on('close', () => resolve(undefined));
    talk<Reply>(socket, (reply) => {
      if (reply.event !== 'leased') return process.receive(reply);
      resolve({
        process,
        interrupt: () => process.interrupt(),
        release: () => process.release(),
      });
    });
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  });
}

class BorrowedProcess implements RunProcess {
  onMessage: (message: Message) => void = () => {};
  printed = 0;
  exit: Exit | undefined;
  private tail = '';
  private hasBegun = false;
  private hasEnded = false;
  private isReleased = false;

  constructor(private readonly socket: Socket) {
    // Its pytest ends with the engine. If that had not begun, the run can start again without it.
    socket.on('close', () =>
      this.receive(this.hasBegun ? { event: 'gone', exit: { signal: 'SIGKILL' } } : { event: 'stale' }),
    );
  }

  receive(reply: Exclude<Reply, { event: 'leased' }>): void {
    if (reply.event === 'printed') return void ([this.printed, this.tail] = [reply.bytes, reply.tail]);
    if (reply.event === 'gone') this.exit ??= reply.exit;
    this.hasBegun ||= reply.event === 'hello';
    this.hasEnded ||= reply.event === 'exit' || reply.event === 'gone';
    if (this.isReleased && this.hasEnded) this.close();
    this.onMessage(reply);
  }

  /** The command lives until Python has ended, as a cold one does: files that tests left open are written only then. */
  release(): void {
    this.isReleased = true;
    this.send({ do: 'release' });
    if (!this.hasBegun || this.hasEnded) this.close();
    else setTimeout(() => this.close(), SHUTDOWN_MS).unref();
  }

  private close(): void {
    this.socket.end().unref();
  }

  send(order: Order): void {
    write(this.socket, order);
  }

  askForStack(pid: number, worker: string): void {
    this.send({ do: 'stack', pid, worker });
  }

  output(): string {
    return this.tail;
  }

  forgetOutput(): void {
    this.send({ do: 'forgetOutput' });
  }

  interrupt(): void {
    this.send({ do: 'interrupt' });
    // An engine that does not answer must not hold up Ctrl+C.
    setTimeout(() => this.socket.destroy(), 3 * ANSWER_MS).unref();
  }

  kill(): void {
    this.send({ do: 'kill' });
  }

  killSoon(): void {}
}
