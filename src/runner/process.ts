import { execFileSync, spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { delimiter, join, relative } from 'node:path';
import { assetPath } from '../assets.ts';
import { childEnvironment } from './child-environment.ts';
import type { Interpreter } from './interpreter.ts';
import { copyPlugin } from './plugin-copy.ts';

export interface SpawnOptions {
  /** Absolute. By default the interpreter's pytest root. */
  readonly cwd?: string | undefined;
  /** Added to the environment; undefined removes a variable. A custom command may not pass them on. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Aborting ends the whole process tree. */
  readonly signal?: AbortSignal | undefined;
}

const WINDOWS = process.platform === 'win32';

/**
 * Starts Python with our packages importable, in a process group of its own, with all three streams piped.
 * Under a custom command, `args` must start with `-m module`. The caller must listen for `error`.
 */
export function spawnPython(
  interpreter: Interpreter,
  args: readonly string[],
  { cwd = interpreter.directory, env, signal }: SpawnOptions = {},
): ChildProcessWithoutNullStreams {
  const [program, ...words] = interpreter.command;
  const environment = { ...childEnvironment(interpreter), ...env };
  if (interpreter.custom) {
    // Neither our folder nor our variables may exist where the command runs Python.
    const launcher = join(copyPlugin(interpreter.root), 'whotests_launch.py');
    words.push(relative(cwd, launcher).replaceAll('\\', '/'));
  } else {
    environment.PYTHONPATH = [environment.PYTHONPATH, assetPath('src/plugin')]
      .filter(Boolean)
      .join(delimiter);
  }
  const child = spawn(program, [...words, ...args], {
    cwd,
    env: environment,
    detached: !WINDOWS,
    windowsHide: true,
  });
  if (!WINDOWS) endWithUs(child);
  // A process that ends early is reported by its exit, not by the write that it missed.
  child.stdin.on('error', () => {});
  const abort = (): void => killTree(child);
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  child.once('close', () => signal?.removeEventListener('abort', abort));
  return child;
}

/**
 * Ends the child's process group a second after we are killed, if it has not ended by itself. A shell waits
 * for a line from us, and its input closes without one when we die. Windows ends our children with us.
 */
function endWithUs(child: ChildProcessWithoutNullStreams): void {
  if (child.pid === undefined) return;
  const script = 'read line || { sleep 1; kill -s KILL -- "-$0"; }';
  const shell = spawn('/bin/sh', ['-c', script, `${child.pid}`], {
    cwd: '/',
    env: { PATH: process.env.PATH },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.on('error', () => {}).unref();
  (shell.stdin as Socket).on('error', () => {}).unref();
  child.once('exit', () => shell.stdin.end('\n'));
}

/** Ends a process from `spawnPython` and all that it started, at once. */
export function killTree(child: ChildProcessWithoutNullStreams): void {
  const { pid } = child;
  if (pid === undefined) return;
  // Once it has ended, its id may be another process's. Its group's id is not reused while it has members.
  const running = child.exitCode === null && child.signalCode === null;
  if (WINDOWS) {
    // By its full path, since Windows would look in the workspace first.
    const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
    // It reaches through a custom command. If it fails, Python's job object ends what Python started.
    if (running) attempt(() => execFileSync(taskkill, ['/pid', `${pid}`, '/t', '/f'], QUIET));
    child.kill();
    return;
  }
  const descendants = running ? (attempt(() => descendantsOf(pid)) ?? []) : [];
  for (const id of [-pid, ...descendants.flatMap((each) => [-each, each])]) {
    attempt(() => process.kill(id, 'SIGKILL'));
  }
}

const QUIET = { stdio: 'pipe', windowsHide: true, encoding: 'utf8' } as const;

/** Also finds those that left the process group. */
function descendantsOf(pid: number): number[] {
  const rows =
    process.platform === 'linux'
      ? readdirSync('/proc')
          .filter((name) => /^\d+$/.test(name))
          .map((name) => attempt(() => readFileSync(`/proc/${name}/stat`, 'latin1')) ?? '')
          .map((stat) => stat.replace(/\(.*\) \S/s, ''))
      : execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid='], QUIET).split('\n');
  const pairs = rows.map((row) => row.trim().split(/\s+/, 2).map(Number));
  const tree = new Set([pid]);
  for (const parent of tree) for (const [id, above] of pairs) if (above === parent) tree.add(id!);
  return [...tree].slice(1);
}

/** Ignores errors, since a process can end between being listed and being read or killed. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
