import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Frame } from './types.ts';

const FOREIGN = /(^|\/)(site-packages|dist-packages|\.whotests)\//;
const MACHINERY =
  /\/(_pytest|pytest|pluggy|xdist|execnet|whotests_\w+)(\/|\.py$)|^<frozen |\/runpy\.py$|^<string>$/;

/**
 * Where a process stood, outermost frame first, from what Python's faulthandler printed last.
 * `theirRoot` is the workspace as that process sees it.
 */
export function dumpedStack(output: string, root: string, theirRoot: string): Frame[] {
  const fatal = Math.max(
    ...['Fatal Python error', 'Windows fatal'].map((words) => output.lastIndexOf(words)),
  );
  const dump = output.slice(Math.max(fatal, 0));
  const prefix = `${theirRoot.replaceAll('\\', '/').replace(/\/$/, '')}/`;
  const threads = dump
    .split(/^(?=.*\(most recent call first\):$)/m)
    .filter((part) => part.includes('call first'));
  const stacks = threads.map((thread) => {
    const frames = [...thread.matchAll(/^ {2}File "(.*)", line (\d+) in (.*)$/gm)].map((match) => {
      const file = unescape(match[1]!).replaceAll('\\', '/');
      const user = file.startsWith(prefix) && !FOREIGN.test(file.slice(prefix.length));
      const path = user ? file.slice(prefix.length) : file;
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
    const shown = frames.filter((frame) => frame.user || !MACHINERY.test(frame.path)).slice(0, 24);
    const rank = (crashed ? 4 : 0) + (runsTest ? 2 : 0) + (shown.some((frame) => frame.user) ? 1 : 0);
    return { frames: shown.reverse(), rank };
  });
  return stacks.sort((a, b) => b.rank - a.rank)[0]?.frames ?? [];
}

/** faulthandler escapes all but ASCII, and leaves backslashes as they are. */
function unescape(text: string): string {
  return text.replace(/\\(x[89a-f][\da-f]|u[\da-f]{4}|U000[\da-f]{5})/g, (_, code: string) =>
    String.fromCodePoint(parseInt(code.slice(1), 16)),
  );
}

function lineOf(root: string, path: string, line: number): string {
  try {
    return readFileSync(join(root, path), 'utf8').split('\n')[line - 1]?.trim().slice(0, 200) ?? '';
  } catch {
    return '';
  }
}
