import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { systemCode } from '../errors.ts';
import { hashOf } from '../hash.ts';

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
      const copy = join(cache, 'whotests', 'workspaces', hashOf(root));
      // Where the cache cannot be written either, what is stored can still be read.
      return copyNew(own, copy) ? new Store(copy) : new Store(own, true);
    }
  }

  path(name: string): string {
    return join(this.directory, name);
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  read(name: string): Buffer | undefined {
    return unlessMissing(() => readFileSync(this.path(name)));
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
      renameSync(draft, this.path(name));
      return true;
    };
    try {
      if (this.#prepared && unlessMissing(put)) return;
      this.#prepare();
      mkdirSync(dirname(this.path(name)), { recursive: true });
      put();
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }

  /** Writes what can be made again: a full disk must not cost the user the answer. */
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
    if (!this.readOnly) rmSync(this.path(name), { force: true, recursive: true });
  }

  /** Removes a folder's files that are not wanted and are past the grace period. */
  sweep(folder: string, wanted: (name: string) => boolean): void {
    for (const name of this.list(folder)) {
      if (wanted(name)) continue;
      const written = statSync(this.path(`${folder}/${name}`), { throwIfNoEntry: false })?.mtimeMs;
      if (written !== undefined && Date.now() - written > GRACE_MS) this.remove(`${folder}/${name}`);
    }
  }

  #prepare(): void {
    mkdirSync(this.path('tmp'), { recursive: true });
    if (!this.read('.gitignore')?.length) writeFileSync(this.path('.gitignore'), '*\n');
    if (!this.#prepared) this.sweep('tmp', () => false);
    this.#prepared = true;
  }
}

/** Stored files never change, so those that are there already need no copying. */
function copyNew(from: string, to: string): boolean {
  try {
    mkdirSync(to, { recursive: true });
    for (const entry of unlessMissing(() => readdirSync(from, { withFileTypes: true })) ?? []) {
      const [source, target] = [join(from, entry.name), join(to, entry.name)];
      if (entry.isDirectory()) copyNew(source, target);
      else if (entry.isFile() && !existsSync(target)) writeFileSync(target, readFileSync(source));
    }
    return true;
  } catch {
    return false;
  }
}

function randomName(): string {
  return Math.random().toString(36).slice(2, 8).padEnd(6, '0');
}

function unlessMissing<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}
