import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

const CACHES = new Set(['.whotests', '__pycache__', '.pytest_cache', '.hypothesis']);

/** The mode, the number of hard links and the content of everything in a folder, by path. Caches are left out. */
export function folderState(folder, path = '.') {
  const absolute = join(folder, path);
  const found = lstatSync(absolute);
  const mode = found.mode.toString(8);
  if (found.isSymbolicLink()) return { [path]: `link to ${readlinkSync(absolute)}` };
  if (found.isFile()) {
    const hash = createHash('sha256').update(readFileSync(absolute)).digest('hex').slice(0, 16);
    return { [path]: `${mode} ${found.nlink} ${hash}` };
  }
  const names = found.isDirectory() ? readdirSync(absolute).filter((name) => !CACHES.has(name)) : [];
  return Object.assign({ [path]: mode }, ...names.map((name) => folderState(folder, join(path, name))));
}
