import { watch, type FSWatcher } from 'node:fs';
import { isGenerated, type ProjectFiles } from './project-files.ts';

/** Editors save in several steps; this gathers them without a delay that a person would feel. */
const GATHER_MS = 15;

/**
 * Reports saved, created and deleted files of the project. Each folder is watched by itself, because a
 * recursive watch on Linux would also walk every virtual environment and node_modules.
 */
export class Watcher {
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #changed = new Set<string>();
  #pythonFiles = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly files: ProjectFiles,
    private readonly onChange: (paths: string[]) => void,
  ) {
    this.#survey();
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
  }

  /** Brings the watched folders up to date, and gives the Python files that have appeared or gone. */
  #survey(): string[] {
    const { folders, pythonFiles } = this.files.layout();
    const wanted = new Set(folders);
    for (const folder of this.#watchers.keys()) if (!wanted.has(folder)) this.#unwatch(folder);
    for (const folder of folders) if (!this.#watchers.has(folder)) this.#watch(folder);
    const [before, now] = [this.#pythonFiles, new Set(pythonFiles)];
    this.#pythonFiles = now;
    return [
      ...pythonFiles.filter((path) => !before.has(path)),
      ...[...before].filter((path) => !now.has(path)),
    ];
  }

  #watch(folder: string): void {
    try {
      const watcher = watch(this.files.absolute(folder), (_, name) => {
        if (!name || isGenerated(name)) return;
        this.#changed.add(folder ? `${folder}/${name}` : name);
        this.#timer ??= setTimeout(() => this.#flush(), GATHER_MS);
      });
      this.#watchers.set(folder, watcher.on('error', () => this.#unwatch(folder)).unref());
    } catch {
      // The folder has gone, or the system allows no more watches. Every query checks its files anyway.
    }
  }

  #unwatch(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }

  #flush(): void {
    const paths = [...this.#changed];
    this.#changed.clear();
    this.#timer = undefined;
    const folders = new Set(
      paths.filter((path) => this.#watchers.has(path) || this.files.stats(path)?.isDirectory()),
    );
    // A folder that was replaced needs a new watch under its old name.
    for (const watched of [...this.#watchers.keys()]) {
      if ([...folders].some((folder) => `${watched}/`.startsWith(`${folder}/`))) this.#unwatch(watched);
    }
    const changed = new Set([
      ...paths.filter((path) => !folders.has(path)),
      ...(folders.size ? this.#survey() : []),
    ]);
    if (changed.size > 0) this.onChange([...changed]);
  }
}
