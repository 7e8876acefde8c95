import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { withoutParameters } from '../attribution/test-ids.ts';
import { readText } from '../text.ts';
import type { Failure, Frame } from './types.ts';

const FOREIGN = /(^|\/)(site-packages|dist-packages|\.whotests)\//;
const MACHINERY =
  /\/(_pytest|pytest|pluggy|xdist|execnet|whotests_\w+)(\/|\.py$)|^<frozen |\/runpy\.py$|^<string>$/;

const EVENT_LOOP = /\/(asyncio\/(base_events|runners)|trio\/_core\/_run|anyio\/from_thread)\.py\b/;
const MOST_WAITING = 10;

/** Whether a process that was asked for its stack has printed it, and its awaits if it has an event loop. */
export function isWholeDump(output: string): boolean {
  const hasLoop = EVENT_LOOP.test(output.replaceAll('\\', '/'));
  return output.includes(hasLoop ? 'End of awaits' : 'most recent call first');
}

/**
 * Where a process stood, outermost frame first, from what Python's faulthandler printed last. In an idle event
 * loop, that goes on into the awaits of `test`. `theirRoot` is the workspace as that process sees it.
 */
export function dumpedStack(
  output: string,
  root: string,
  theirRoot: string,
  test = '',
): Pick<Failure, 'frames' | 'related'> {
  const { thread, awaits } = stacksIn(output, root, theirRoot);
  // With no frame of the project, the thread is waiting for a loop in another.
  const loop = thread.some(({ user }) => user) ? thread.findIndex(({ path }) => EVENT_LOOP.test(path)) : 0;
  if (loop < 0 || awaits.length === 0 || thread.slice(loop).some(({ user }) => user))
    return { frames: thread };
  const name = withoutParameters(test).split('::').at(-1);
  const main = awaits.find((frames) => frames.some((frame) => frame.function === name)) ?? awaits[0]!;
  const others = awaits.filter((frames) => frames !== main).slice(0, MOST_WAITING);
  const related = others.map((frames) => ({ role: 'waiting' as const, type: '', message: '', frames }));
  return {
    frames: [...thread.slice(0, loop), ...main].filter(isTelling),
    ...(others.length > 0 && { related }),
  };
}

/** The project's frames, and what the last of them is waiting in. */
const isTelling = (frame: Frame, index: number, all: Frame[]): boolean =>
  frame.user || index > all.findLastIndex(({ user }) => user);

function stacksIn(output: string, root: string, theirRoot: string): { thread: Frame[]; awaits: Frame[][] } {
  const fatal = Math.max(
    ...['Fatal Python error', 'Windows fatal'].map((words) => output.lastIndexOf(words)),
  );
  const dump = output.slice(Math.max(fatal, 0));
  const threads = dump
    .split(/^(?=.*\(most recent call first\):$)/m)
    .filter((part) => part.includes('call first'));
  const stacks = threads.map((thread) => {
    const frames = [...thread.matchAll(/^ {2}File "(.*)", line (\d+) in (.*)$/gm)].map((match) => {
      const { path, user } = placeOf(match[1]!, root, theirRoot);
      const line = Number(match[2]);
      return {
        path,
        line,
        function: unescape(match[3]!),
        user,
        source: user ? lineOf(root, path, line) : '',
      };
    });
    const runsTest = frames.some((frame) => frame.path.includes('/_pytest/'));
    const crashed = fatal >= 0 && thread.startsWith('Current');
    // A framework puts dozens of its own frames between a test and a view.
    const shown = frames
      .filter((frame) => frame.user || !MACHINERY.test(frame.path))
      .filter(({ user }, index) => user || index < 24)
      .slice(0, 24);
    const rank = (crashed ? 4 : 0) + (runsTest ? 2 : 0) + (shown.some((frame) => frame.user) ? 1 : 0);
    return { frames: shown.reverse(), rank, isAwait: thread.startsWith('Awaiting') };
  });
  return {
    thread: stacks.filter(({ isAwait }) => !isAwait).sort((a, b) => b.rank - a.rank)[0]?.frames ?? [],
    awaits: stacks
      .filter(({ isAwait, frames }) => isAwait && frames.some(({ user }) => user))
      .map(({ frames }) => frames),
  };
}

function placeOf(dumped: string, root: string, theirRoot: string): { path: string; user: boolean } {
  const slashed = (path: string): string => path.replaceAll('\\', '/');
  const onWindows = /^([a-z]:|\\\\)/i.test(theirRoot);
  const prefix = posix.normalize(`${slashed(theirRoot)}/`);
  const within = (file: string): string | undefined => {
    const start = file.slice(0, prefix.length);
    // An editable install keeps the drive's letter as it was typed.
    const isInside = onWindows ? start.toLowerCase() === prefix.toLowerCase() : start === prefix;
    return isInside && !FOREIGN.test(file.slice(prefix.length)) ? file.slice(prefix.length) : undefined;
  };
  // There, `\x86` may be a character or a folder.
  const readings = [unescape(dumped), ...(onWindows ? [dumped] : [])].map((file) =>
    posix.normalize(slashed(file)),
  );
  const own = readings.flatMap((file) => within(file) ?? []);
  const path = own.find((each) => existsSync(join(root, each))) ?? own[0];
  return path === undefined ? { path: readings[0]!, user: false } : { path, user: true };
}

/** faulthandler escapes all but ASCII, and leaves backslashes as they are. */
function unescape(text: string): string {
  return text.replace(/\\(x[89a-f][\da-f]|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4})/g, (_, code: string) =>
    String.fromCodePoint(parseInt(code.slice(1), 16)),
  );
}

function lineOf(root: string, path: string, line: number): string {
  try {
    const lines = readText(join(root, path)).split('\n');
    return lines[line - 1]?.trim().slice(0, 200) ?? '';
  } catch {
    return '';
  }
}
