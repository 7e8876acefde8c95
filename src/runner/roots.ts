import { statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { testFileMatcher } from '../attribution/test-ids.ts';
import { configuresPytest, PYTEST_FILES } from '../python/pytest-files.ts';
import { readText } from '../text.ts';

const PROJECT_FILES = ['pyproject.toml', 'setup.py', 'setup.cfg', '.venv/pyvenv.cfg', 'venv/pyvenv.cfg'];

/**
 * The folders in which pytest is started, relative to the workspace (`.` is the workspace), sorted.
 * A test file belongs to the outermost folder above it that configures pytest, or else to the nearest that
 * is a project. A nested project with a virtual environment of its own is always a root.
 */
export function findPytestRoots(
  root: string,
  pythonFiles: readonly string[],
  settings: { readonly roots?: readonly string[] | undefined },
): string[] {
  if (settings.roots?.length) {
    const tidy = (path: string): string => posix.normalize(path.replaceAll('\\', '/')).replace(/\/$/, '');
    return [...new Set(settings.roots.map(tidy))].sort();
  }
  const text = (folder: string, name: string): string | undefined => {
    try {
      const file = join(root, folder, name);
      // Reading a pipe would hang.
      return statSync(file).isFile() ? readText(file) : undefined;
    } catch {
      return undefined;
    }
  };
  const owners = new Map<string, { folder: string; configured: boolean }>();
  const ownerOf = (folder: string): { folder: string; configured: boolean } => {
    let owner = owners.get(folder);
    if (owner) return owner;
    const above = folder === '.' ? undefined : ownerOf(posix.dirname(folder));
    const has = (name: string): boolean => text(folder, name) !== undefined;
    if (above?.configured && !has('.venv/pyvenv.cfg') && !has('venv/pyvenv.cfg')) owner = above;
    else {
      const configured = PYTEST_FILES.some((name) => configuresPytest(name, text(folder, name)));
      owner = !above || configured || PROJECT_FILES.some(has) ? { folder, configured } : above;
    }
    owners.set(folder, owner);
    return owner;
  };
  const tests = pythonFiles.filter(testFileMatcher([], []));
  const roots = new Set(tests.map((path) => ownerOf(posix.dirname(path)).folder));
  return roots.size > 0 ? [...roots].sort() : ['.'];
}

/** The innermost of `roots` that holds a path or a test id. */
export function rootOf(roots: readonly string[], path: string): string | undefined {
  const holders = roots.filter((root) => root === '.' || `${path}/`.startsWith(`${root}/`));
  const depth = (root: string): number => (root === '.' ? 0 : root.length);
  return holders.sort((a, b) => depth(b) - depth(a))[0];
}
