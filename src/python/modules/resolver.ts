import { posix } from 'node:path';
import { grouped } from '../../grouped.ts';

/** Finds the files that an import names, from a project's paths alone. Leading dots make a name relative. */
export class ImportResolver {
  readonly paths: ReadonlySet<string>;
  #byName?: ReadonlyMap<string, string[]>;

  constructor(paths: Iterable<string>) {
    this.paths = new Set(paths);
  }

  isPackage(folders: readonly string[]): boolean {
    return this.paths.has([...folders, '__init__.py'].join('/'));
  }

  /** Every file that `import name` in `importer` may load, since `sys.path` is not known. */
  resolve(name: string, importer: string): readonly string[] {
    const dots = /^\.*/.exec(name)![0].length;
    if (dots > 0) return this.#filesIn(posix.join(importer, '../'.repeat(dots)), name.slice(dots));
    this.#byName ??= grouped(this.paths, (path) => {
      const parts = path.endsWith('.py') ? dottedParts(path) : [];
      return this.#rootDepths(parts).map((depth) => parts.slice(depth).join('.'));
    });
    return this.#byName.get(name) ?? [];
  }

  /** The likeliest one file: in the nearest folder above `importer`, or else in the nearest `src`. */
  resolveNearest(name: string, importer: string): string | undefined {
    if (name.startsWith('.')) return this.resolve(name, importer)[0];
    const parts = importer.split('/');
    const roots = this.#rootDepths(parts).map((depth) => parts.slice(0, depth).join('/'));
    const folders = [...roots.reverse(), ...roots.map((root) => posix.join(root, 'src'))];
    return folders.flatMap((folder) => this.#filesIn(folder, name))[0];
  }

  /** The depths of the folders along a path that may be on `sys.path`: the top, and any that is no package. */
  #rootDepths(parts: readonly string[]): number[] {
    return [...parts.keys()].filter((depth) => depth === 0 || !this.isPackage(parts.slice(0, depth)));
  }

  /** Python prefers a package to a module of the same name. */
  #filesIn(folder: string, name: string): string[] {
    const stem = posix.join(folder, ...name.split('.'));
    return [posix.join(stem, '__init__.py'), `${stem}.py`].filter((path) => this.paths.has(path));
  }
}

/** The whole name in `from module import name`. A star adds nothing. */
export function importedName(module: string, name?: string): string {
  return !name || name === '*' ? module : `${module}${module.endsWith('.') ? '' : '.'}${name}`;
}

export function dottedParts(path: string): string[] {
  return path.replace(/(^|\/)__init__\.py$|\.py$/, '').split('/');
}
