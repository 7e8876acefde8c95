import { watch, type FSWatcher, type WatchEventType } from 'node:fs';
import { sep } from 'node:path';
import { folderOf, nameOf, under } from '../paths.ts';
import { isGenerated, type ProjectFiles } from './project-files.ts';

/** Editors save in several steps; this gathers them without a delay that a person would feel. */
const GATHER_MS = 15;

/**
 * Reports saved, created and deleted files of the project, and the inputs of tests wherever in the workspace
 * they are. On Linux each folder is watched by itself, because
 * a recursive watch there walks every virtual environment and node_modules. Elsewhere one watch serves all:
 * it costs nothing more, and Windows cannot rename a folder while one below it is watched.
 */
export class Watcher {
  /** The project's folders, each with its own watch if it has one. */
  readonly #folders = new Map<string, FSWatcher | undefined>();
  readonly #whole: FSWatcher | undefined;
  readonly #changed = new Set<string>();
  /** The folders and files of the project's layout, which leaves out hidden folders and build output. */
  #ownFolders = new Set<string>();
  #ownFiles = new Set<string>();
  /** The inputs of tests, and the folders above them. */
  #followed = new Set<string>();
  /** The folders whose names are an input. */
  #listed = new Set<string>();
  #closed = false;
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
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#whole?.close();
    for (const folder of this.#folders.keys()) this.#unwatch(folder);
  }

  /** From now on, these paths are reported too. One that ends in a slash is a folder that a test lists. */
  follow(paths: readonly string[]): void {
    if (this.#closed) return;
    const bare = (path: string): string => path.replace(/^\.\/$|\/$/, '');
    this.#listed = new Set(paths.filter((path) => path.endsWith('/')).map(bare));
    this.#followed = new Set();
    for (const path of paths) {
      for (let each = bare(path); each && !this.#followed.has(each); each = folderOf(each))
        this.#followed.add(each);
    }
    this.#updateWatches();
  }

  #survey(): void {
    const { folders, pythonFiles, otherFiles } = this.files.layout();
    this.#ownFolders = new Set(folders);
    this.#ownFiles = new Set([...pythonFiles, ...otherFiles]);
    this.#updateWatches();
  }

  #updateWatches(): void {
    const wanted = new Set(this.#ownFolders);
    for (const folder of new Set([...this.#listed, ...[...this.#followed].map(folderOf)])) {
      if (!wanted.has(folder) && this.files.stats(folder)?.isDirectory()) wanted.add(folder);
    }
    for (const folder of this.#folders.keys()) if (!wanted.has(folder)) this.#unwatch(folder);
    for (const folder of wanted) {
      if (!this.#folders.get(folder))
        this.#folders.set(folder, this.recursive ? undefined : this.#watch(folder));
    }
  }

  #isInput(path: string): boolean {
    return this.#followed.has(path) || this.#listed.has(folderOf(path));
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
    if (!this.#ownFolders.has(folderOf(path)) && !this.#isInput(path)) return;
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
    const changed = new Set(paths.filter((path) => !folders.has(path) || this.#isInput(path)));
    for (const path of paths) if (!folders.has(path)) this.#ownFiles.add(path);
    if (folders.size > 0) {
      const isInside = (path: string): boolean =>
        path !== '' && (folders.has(path) || isInside(folderOf(path)));
      // A folder that was replaced needs a new watch under its old name.
      for (const watched of [...this.#folders.keys()].filter(isInside)) this.#unwatch(watched);
      const before = this.#ownFiles;
      this.#survey();
      // The system reports nothing of the files in a folder that was moved.
      for (const path of [...before, ...this.#ownFiles].filter(isInside)) changed.add(path);
    }
    if (changed.size > 0) this.onChange([...changed]);
  }
}
