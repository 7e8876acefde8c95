import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { GRACE_MS } from '../store/store.ts';
import { userCache } from '../user-cache.ts';

const KEPT_ENTRIES = 20;
const DEFAULT_LIMIT_MB = 1024;

/** Clones and the files taken from them. An entry never changes once it has its name. */
function cacheFolder(): string {
  return userCache('repositories');
}

export function cachedNames(): string[] {
  return existsSync(cacheFolder()) ? readdirSync(cacheFolder()) : [];
}

/** The entry's folder. One that is missing is filled elsewhere and renamed into place, so no lock is needed. */
export async function cached(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheFolder(), name);
  if (!existsSync(folder)) {
    // Private repositories end up here.
    mkdirSync(cacheFolder(), { recursive: true, mode: 0o700 });
    const draft = mkdtempSync(join(cacheFolder(), 'draft-'));
    try {
      await fill(draft);
      renameSync(draft, folder);
    } catch (error) {
      rmSync(draft, { recursive: true, force: true, maxRetries: 5 });
      if (!existsSync(folder)) throw error;
    }
    prune();
  }
  utimesSync(folder, new Date(), new Date());
  return folder;
}

function prune(): void {
  const entries = cachedNames()
    .map((name) => join(cacheFolder(), name))
    .map((path) => ({ path, used: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now() }))
    .sort((a, b) => b.used - a.used);
  for (const { path, used } of entries.slice(KEPT_ENTRIES)) {
    if (Date.now() - used < GRACE_MS) continue;
    // Rename before deleting, so that a half-deleted folder is never taken for a valid entry.
    const renamed = `${path}-old`;
    try {
      renameSync(path, renamed);
      rmSync(renamed, { recursive: true, force: true });
    } catch {
      // Another process has it open, or has removed it already.
    }
  }
}

/** The most that is downloaded of one commit, and the most that is unpacked from it. */
export function sizeLimit(): number {
  const megabytes = Number(process.env.WHOTESTS_MAX_REPOSITORY_MB);
  return (megabytes > 0 ? megabytes : DEFAULT_LIMIT_MB) * 2 ** 20;
}

export function tooLarge(label: string): WhoTestsError {
  return new WhoTestsError(
    'repository-too-large',
    `${label} is over the limit of ${sizeLimit() / 2 ** 20} MB for one commit.`,
    'Raise WHOTESTS_MAX_REPOSITORY_MB, or clone it yourself and pass the folder.',
  );
}
