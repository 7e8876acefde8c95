import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, systemCode } from '../errors.ts';

/** Removes what killed processes left in a folder: the entries named `<prefix><process id>-…`. */
export function removeLeftovers(folder: string, prefix = ''): void {
  for (const name of attempt(() => readdirSync(folder)) ?? []) {
    const owner = name.startsWith(prefix)
      ? /^([1-9]\d{0,8})-/.exec(name.slice(prefix.length))?.[1]
      : undefined;
    if (owner !== undefined && hasEnded(Number(owner))) removeIfPossible(join(folder, name));
  }
}

/** Ignores failure: the file may be another user's, or open elsewhere on Windows. A later sweep tries again. */
export function removeIfPossible(path: string): void {
  try {
    rmSync(path, { force: true, recursive: true });
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
  }
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'ESRCH';
  }
}
