import { readdirSync, readFileSync, realpathSync, statSync, type Dirent, type Stats } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { parseInput } from '../attribution/inputs.ts';
import { systemCode, WhoTestsError } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { below, followLinks } from '../paths.ts';
import { decodeSource } from '../python/decode.ts';
import { hashOfInput } from './input-hashes.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';

export interface SourceText {
  readonly text: string;
  readonly hash: string;
}

export interface Layout {
  readonly pythonFiles: readonly string[];
  readonly otherFiles: readonly string[];
  readonly folders: readonly string[];
  /** Folders that hold a project's configuration or a coverage file. */
  readonly projects: readonly string[];
}

const NEVER_SOURCE = /^(\..*|node_modules|__pycache__|site-packages|__pypackages__|htmlcov|.*\.egg-info)$/;
const BUILD_OUTPUT = /^(build|dist)$/;
const ENVIRONMENT_MARK = /^(pyvenv\.cfg|conda-meta)$/;
const PROJECT_MARK = /^(setup\.py|\.coverage.*|coverage\.json)$/;

/** Whether a file or folder's name says that it is a tool's output, and none of the project's own. */
export function isGenerated(name: string): boolean {
  return /^(\.(git|whotests|venv|tox|nox|hypothesis|coverage(\..*)?|\w+_cache)|node_modules|__pycache__)$/.test(
    name,
  );
}

/** The workspace's files, by relative path with forward slashes. Nothing outside it is ever read. */
export class ProjectFiles {
  readonly #texts = new Map<string, { stamp: string | undefined; value: SourceText }>();
  readonly #hashes = new Map<string, { stamp: string | undefined; value: string }>();

  /** `root` must be a real path. */
  constructor(readonly root: string) {}

  absolute(path: string): string {
    return join(this.root, path);
  }

  /** Makes a user's path relative to the workspace, with forward slashes. It need not exist. */
  relative(given: string): string {
    const spelled = given.replaceAll('\\', '/');
    const onOtherSystem = /^[a-z]:\//i.test(spelled) && !isAbsolute(spelled);
    const absolute = resolve(this.root, spelled);
    const real =
      onOtherSystem || spelled.includes('\0') ? undefined : below(this.root, followLinks(absolute));
    if (real !== undefined) return real;
    throw new WhoTestsError(
      'outside-workspace',
      `${given} is outside the workspace.`,
      'Give a path inside it, relative to its root. Links that lead out of it are not followed.',
    );
  }

  pythonFiles(): string[] {
    return [...this.layout().pythonFiles];
  }

  /** Leaves out hidden folders, environments and build output. */
  layout(): Layout {
    const layout = {
      pythonFiles: [] as string[],
      otherFiles: [] as string[],
      folders: [] as string[],
      projects: [] as string[],
    };
    const visit = (folder: string, isOutput: boolean) => {
      const entries = this.#entries(folder);
      const holds = (pattern: RegExp) => entries.some(({ name }) => pattern.test(name));
      if (folder && (holds(ENVIRONMENT_MARK) || (isOutput && !holds(/^__init__\.py$/)))) return;
      const isProject = holds(PROJECT_MARK) || entries.some(({ name }) => PYTEST_FILES.includes(name));
      layout.folders.push(folder);
      if (isProject) layout.projects.push(folder);
      for (const entry of entries) {
        const path = folder ? `${folder}/${entry.name}` : entry.name;
        if (entry.isDirectory()) {
          if (!NEVER_SOURCE.test(entry.name)) visit(path, isProject && BUILD_OUTPUT.test(entry.name));
        } else if (!path.endsWith('.py')) layout.otherFiles.push(path);
        else if (entry.isFile() || this.text(path)) layout.pythonFiles.push(path);
      }
    };
    visit('', false);
    layout.pythonFiles.sort();
    return layout;
  }

  /** A Python file as saved. Its hash is of the decoded text, so a CRLF checkout has the same one. */
  text(path: string): SourceText | undefined {
    return this.#cached(this.#texts, path, (file, stats) => {
      if (!stats.isFile()) return undefined;
      const text = decodeSource(readFileSync(file));
      return { text, hash: hashOf(text) };
    });
  }

  /** A file's content, a folder's names or another key of `Recording.inputs`, as a hash; empty for nothing. */
  hash(path: string): string {
    const { subject, kind } = parseInput(path);
    if (kind) return hashOfInput(this, { subject, kind });
    if (path.endsWith('.py')) return this.text(path)?.hash ?? '';
    const hash = this.#cached(this.#hashes, path, (file, stats) => {
      if (stats.isDirectory()) return hashOf(this.ownNames(path).join('/'));
      // Use size and time for a pipe, which would hang, and for a huge file, which would take too long to read.
      return hashOf(
        stats.isFile() && stats.size < 64 << 20 ? readFileSync(file) : `${stats.size} ${stats.mtimeMs}`,
      );
    });
    return hash ?? '';
  }

  /** What a folder holds; nothing when it cannot be read. */
  names(folder: string): string[] {
    return this.#entries(folder).map(({ name }) => name);
  }

  /** The same, sorted, and less what tools generate. */
  ownNames(folder: string): string[] {
    return this.names(folder)
      .filter((name) => !isGenerated(name))
      .sort();
  }

  stats(path: string): Stats | undefined {
    return unlessUnreadable(() => statSync(this.absolute(path), { throwIfNoEntry: false }));
  }

  #cached<T>(
    cache: Map<string, { stamp: string | undefined; value: T }>,
    path: string,
    read: (file: string, stats: Stats) => T | undefined,
  ): T | undefined {
    const stats = this.stats(path);
    const stamp = stats && `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    const known = cache.get(path);
    if (known && stamp !== undefined && known.stamp === stamp) return known.value;
    cache.delete(path);
    if (!stats) return undefined;
    // A second write within one tick of the file system's clock would leave the stamp as it is.
    const settled = Date.now() - stats.ctimeMs > (stats.mtimeMs % 1000 === 0 ? 2500 : 50);
    const value = unlessUnreadable(() => {
      const real = realpathSync.native(this.absolute(path));
      return below(this.root, real) === undefined ? undefined : read(real, stats);
    });
    if (value !== undefined) cache.set(path, { stamp: settled ? stamp : undefined, value });
    return value;
  }

  #entries(folder: string): Dirent[] {
    return unlessUnreadable(() => readdirSync(this.absolute(folder), { withFileTypes: true })) ?? [];
  }
}

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}
