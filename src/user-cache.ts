import { homedir } from 'node:os';
import { join } from 'node:path';

/** A folder of the user's own, outside every workspace, for what can be made again. */
export function userCache(name: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'whotests', name);
}
