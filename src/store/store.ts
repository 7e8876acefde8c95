import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { systemCode } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { removeIfPossible, removeLeftovers } from './leftovers.ts';

export const STORE_FOLDER = '.whotests';

/** How long a file that nothing refers to is kept: another process may be about to refer to it. */
export const GRACE_MS = 10 * 60_000;

/**
 * `.whotests/` on disk. A file appears whole or not at all, so processes share the folder without
 * locks, and may be killed at any moment. Names are relative, with forward slashes.
 */
export class Store {
  #prepared = false;
  #lastTime = 0;

  /** A read-only store ignores writes and removals. */
  constructor(
    readonly directory: string,
    private readonly readOnly = false,
  ) {}

  /** The workspace's store; a copy in the user's cache folder when the workspace is read-only. */
  static of(root: string, readOnly = false): Store {
    const own = join(root, STORE_FOLDER);
    if (readOnly) return new Store(own, true);
    try {
      accessSync(existsSync(own) ? own : root, constants.W_OK);
      return new Store(own);
    } catch {
      const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
      const copy = new Store(join(cache, 'whotests', 'workspaces', hashOf(root)));
      const original = new Store(own, true);
      // Where the cache cannot be written either, what is stored can still be read.
      return copyNew(original, copy) ? copy : original;
    }
  }

  path(name: string): string {
    return join(this.directory, name);
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  read(name: string): Buffer | undefined {
    return unlessMissing(() => retryWhileLocked(() => readFileSync(this.path(name))));
  }

  /** A folder's names in order, which for `append`'s is the oldest first. */
  list(folder: string): string[] {
    return (unlessMissing(() => readdirSync(this.path(folder))) ?? []).sort();
  }

  write(name: string, content: string | Uint8Array): void {
    if (this.readOnly) return;
    const draft = this.path(`tmp/${process.pid}-${randomName()}`);
    const put = () => {
      writeFileSync(draft, content);
      retryWhileLocked(() => renameSync(draft, this.path(name)));
      return true;
    };
    try {
      if (this.#prepared && unlessMissing(put)) return;
      this.#prepare();
      mkdirSync(dirname(this.path(name)), { recursive: true });
      // Try twice: a process in another container cannot see this one, and may delete its temporary file as a leftover.
      if (!unlessMissing(put)) put();
    } catch (error) {
      removeIfPossible(draft);
      throw error;
    }
  }

  /** Writes a file that can be made again. Failure is ignored, so that a full disk does not fail the request. */
  writeCache(name: string, content: string | Uint8Array): void {
    try {
      this.write(name, content);
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
    }
  }

  /** Adds an immutable file to a folder, and gives its name there. Names sort by time. */
  append(folder: string, content: string | Uint8Array, suffix = ''): string {
    this.#lastTime = Math.max(Date.now(), this.#lastTime + 1);
    const id = `${this.#lastTime.toString(36).padStart(9, '0')}-${randomName()}${suffix}`;
    this.write(`${folder}/${id}`, content);
    return id;
  }

  remove(name: string): void {
    if (!this.readOnly) removeIfPossible(this.path(name));
  }

  /** Removes a folder's files that are not wanted and are past the grace period. */
  sweep(folder: string, wanted: (name: string) => boolean): void {
    for (const name of this.list(folder)) {
      if (wanted(name)) continue;
      const written = statSync(this.path(`${folder}/${name}`), { throwIfNoEntry: false })?.mtimeMs;
      if (written !== undefined && Date.now() - written > GRACE_MS) this.remove(`${folder}/${name}`);
    }
  }

  /** Removes the temporary files of processes that were killed. */
  sweepDrafts(): void {
    if (!this.readOnly) removeLeftovers(this.path('tmp'));
    this.sweep('tmp', () => false);
  }

  #prepare(): void {
    mkdirSync(this.path('tmp'), { recursive: true });
    if (!this.read('.gitignore')?.length) writeFileSync(this.path('.gitignore'), '*\n');
    if (!this.#prepared) this.sweepDrafts();
    this.#prepared = true;
  }
}

/** Stored files never change, so those that are there already need no copying. */
function copyNew(from: Store, to: Store, folder = '.'): boolean {
  try {
    mkdirSync(to.path(folder), { recursive: true });
    for (const entry of unlessMissing(() => readdirSync(from.path(folder), { withFileTypes: true })) ?? []) {
      const name = `${folder}/${entry.name}`;
      if (entry.isDirectory()) copyNew(from, to, name);
      else if (entry.isFile() && !to.has(name)) to.write(name, readFileSync(from.path(name)));
    }
    return true;
  } catch {
    return false;
  }
}

/** Windows refuses a file for a moment while another process, such as a virus scanner, has it open. */
function retryWhileLocked<T>(access: () => T): T {
  for (let pause = 1; process.platform === 'win32' && pause < 1000; pause *= 2) {
    try {
      return access();
    } catch (error) {
      if (!['EPERM', 'EACCES', 'EBUSY'].includes(systemCode(error) ?? '')) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    }
  }
  return access();
}

function randomName(): string {
  return Math.random().toString(36).slice(2, 8).padEnd(6, '0');
}

function unlessMissing<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(systemCode(error) ?? '')) return undefined;
    throw error;
  }
}
