import { watch, type FSWatcher, type WatchEventType } from 'node:fs';
import { sep } from 'node:path';
import { folderOf, nameOf, under } from '../coverage/paths.ts';
import { isGenerated, type ProjectFiles } from './project-files.ts';

/** Editors save in several steps; this gathers them without a delay that a person would feel. */
const GATHER_MS = 15;

/**
 * Reports saved, created and deleted files of the project. On Linux each folder is watched by itself, because
 * a recursive watch there walks every virtual environment and node_modules. Elsewhere one watch serves all:
 * it costs nothing more, and Windows cannot rename a folder while one below it is watched.
 */
export class Watcher {
  /** The project's folders, each with its own watch if it has one. */
  readonly #folders = new Map<string, FSWatcher | undefined>();
  readonly #whole: FSWatcher | undefined;
  readonly #changed = new Set<string>();
  #pythonFiles = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly files: ProjectFiles,
    private readonly onChange: (paths: string[]) => void,
    private readonly recursive = process.platform !== 'linux',
  ) {
    this.#whole = recursive ? this.#watch('') : undefined;
    this.#survey();
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#whole?.close();
    for (const folder of this.#folders.keys()) this.#unwatch(folder);
  }

  /** Brings the watched folders up to date, and gives the Python files that have appeared or gone. */
  #survey(): string[] {
    const { folders, pythonFiles } = this.files.layout();
    const wanted = new Set(folders);
    for (const folder of this.#folders.keys()) if (!wanted.has(folder)) this.#unwatch(folder);
    for (const folder of folders) {
      if (!this.#folders.get(folder))
        this.#folders.set(folder, this.recursive ? undefined : this.#watch(folder));
    }
    const [before, now] = [this.#pythonFiles, new Set(pythonFiles)];
    this.#pythonFiles = now;
    return [
      ...pythonFiles.filter((path) => !before.has(path)),
      ...[...before].filter((path) => !now.has(path)),
    ];
  }

  #watch(folder: string): FSWatcher | undefined {
    try {
      const watcher = watch(this.files.absolute(folder), { recursive: this.recursive }, (event, name) => {
        if (name) this.#note(event, under(folder, name.replaceAll(sep, '/')));
      });
      return watcher.on('error', () => this.#unwatch(folder)).unref();
    } catch {
      // The folder has gone, or the system allows no more watches. Every query checks its files anyway.
      return undefined;
    }
  }

  #note(event: WatchEventType, path: string): void {
    if (!this.#folders.has(folderOf(path)) || isGenerated(nameOf(path))) return;
    // Windows reports a folder as changed with every save in it.
    if (event === 'change' && this.#folders.has(path)) return;
    this.#changed.add(path);
    this.#timer ??= setTimeout(() => this.#flush(), GATHER_MS);
  }

  #unwatch(folder: string): void {
    this.#folders.get(folder)?.close();
    this.#folders.delete(folder);
  }

  #flush(): void {
    const paths = [...this.#changed];
    this.#changed.clear();
    this.#timer = undefined;
    const folders = new Set(
      paths.filter((path) => this.#folders.has(path) || this.files.stats(path)?.isDirectory()),
    );
    // A folder that was replaced needs a new watch under its old name.
    for (const watched of [...this.#folders.keys()]) {
      if ([...folders].some((folder) => `${watched}/`.startsWith(`${folder}/`))) this.#unwatch(watched);
    }
    const changed = new Set([
      ...paths.filter((path) => !folders.has(path)),
      ...(folders.size ? this.#survey() : []),
    ]);
    if (changed.size > 0) this.onChange([...changed]);
  }
}
