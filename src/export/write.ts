import { createWriteStream, lstatSync } from 'node:fs';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { WhoTestsError } from '../errors.ts';
import { removeLeftovers } from '../store/leftovers.ts';
import { detectFormat } from '../coverage/detect-format.ts';
import { MARKED } from './mark.ts';

const BATCH_CHARACTERS = 1 << 18;
const DRAFT = '.whotests-';

/** Throws unless `absolute` is new, empty or an earlier export. `force` allows any other plain file, except source. */
export function checkTarget(absolute: string, shown: string, force: boolean): void {
  const refuse = (cause: string, fix = 'Name another file, or none.'): never => {
    throw new WhoTestsError('export-refused', `${shown} ${cause}.`, fix);
  };
  if (/\.(py[iwx]?|pth)$|(^|\/)\.git(\/|$)/i.test(shown))
    refuse("is a place for source code or git's own files");
  const stats = lstatOf(absolute);
  if (stats === 'blocked') refuse('is below a file, not a folder');
  else if (stats && !stats.isFile()) refuse('is not a plain file');
  else if (
    stats &&
    !force &&
    stats.size > 0 &&
    !MARKED.test(detectFormat(absolute).head.toString('utf8', 0, 400))
  ) {
    refuse(
      'exists, and is not an earlier export',
      'Name another file, or replace it with `whotests export --force`.',
    );
  }
}

function lstatOf(path: string) {
  try {
    return lstatSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    if (code === 'ENOTDIR') return 'blocked';
    throw error;
  }
}

/** Writes to a temporary file and renames it, so that no reader sees half a file. Returns the size. */
export async function writeAtomically(
  absolute: string,
  pieces: Iterable<string>,
  signal?: AbortSignal,
): Promise<number> {
  await mkdir(dirname(absolute), { recursive: true });
  removeLeftovers(dirname(absolute), basename(absolute) + DRAFT);
  const draft = `${absolute}${DRAFT}${process.pid}-${crypto.randomUUID().slice(0, 8)}.tmp`;
  try {
    await pipeline(batches(pieces), createWriteStream(draft, { flags: 'wx' }), { signal });
    await rename(draft, absolute);
  } finally {
    await rm(draft, { force: true });
  }
  return (await stat(absolute)).size;
}

function* batches(pieces: Iterable<string>): Generator<string> {
  let batch = '';
  for (const piece of pieces) {
    batch += piece;
    if (batch.length < BATCH_CHARACTERS) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}
