import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { grouped } from '../grouped.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import { under } from '../paths.ts';

const PROJECT_FILES = ['setup.py', ...PYTEST_FILES];

/** Every suffix of a path: `a/b/c.py`, `b/c.py`, `c.py`. */
export function tailsOf(path: string): string[] {
  return path.split('/').map((_, i, parts) => parts.slice(i).join('/'));
}

export const headOf = (path: string, tail: string): string =>
  path.slice(0, Math.max(0, path.length - tail.length - 1));

/** The workspace's Python files, by the ends of their paths. */
export class FileIndex {
  private readonly paths: ReadonlySet<string>;
  private tails?: Map<string, string[]>;

  constructor(
    private readonly root: string,
    paths: readonly string[],
  ) {
    this.paths = new Set(paths);
  }

  has(path: string): boolean {
    return this.paths.has(path);
  }

  /** macOS spells accents in file names another way than other systems, so both spellings match. */
  endingWith(tail: string): readonly string[] {
    this.tails ??= grouped(this.paths, (path) => tailsOf(path.normalize()));
    return this.tails.get(tail.normalize()) ?? [];
  }

  isPackage(folder: string): boolean {
    return folder !== '' && this.has(under(folder, '__init__.py'));
  }

  /** Whether a project's top-level modules would be in this folder. */
  isImportRoot(folder: string): boolean {
    const project = folder.replace(/(^|\/)(src|lib|python)$/, '');
    if (this.isPackage(folder) && project === folder) return false;
    return project === '' || PROJECT_FILES.some((name) => existsSync(join(this.root, project, name)));
  }
}
