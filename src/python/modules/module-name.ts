import { posix } from 'node:path';
import { WhoTestsError } from '../../errors.ts';
import type { SourceFile } from '../structure-types.ts';
import type { Layout } from './layout.ts';
import { dottedParts } from './resolver.ts';

const IDENTIFIER = /^[\p{L}_][\p{L}\p{N}_]*$/u;
const MOST_FILES_READ = 2000;

/** The name that a test imports the file by, and the folder that must be on Python's path for that. */
export function importOf(
  { path, structure }: Pick<SourceFile, 'path' | 'structure'>,
  layout: Layout,
  read: (path: string) => string,
): { module: string; importRoot: string } {
  const parts = dottedParts(path);
  const beside = (name: string): boolean => layout.has(posix.join(path, '..', `${name}.py`));
  // A script finds its neighbours by their bare names, so its own folder must be on the path.
  const isScript = !beside('__init__') && structure.imports.some(({ module }) => beside(module));
  const usual = (isScript ? undefined : startByPath(path, layout)) ?? parts.length - 1;
  const start = isScript ? usual : (startInUse(parts, usual, layout, read) ?? usual);
  if (!parts.slice(start).every((part) => IDENTIFIER.test(part))) {
    const fix = 'Rename it with letters, digits and underscores, or pass its text as code.';
    throw new WhoTestsError('not-importable', `No import statement can name ${path}.`, fix);
  }
  return { module: parts.slice(start).join('.'), importRoot: parts.slice(0, start).join('/') || '.' };
}

/** Where in its path the name usually starts: below `src`, at the first package, or below the project's folder. */
function startByPath(path: string, layout: Layout): number | undefined {
  const folders = path.split('/').slice(0, -1);
  const isProject = (end: number): boolean =>
    ['pyproject.toml', 'setup.py'].some((name) => layout.has([...folders.slice(0, end), name].join('/')));
  let start = folders.findIndex((_, i) => layout.isPackage(folders.slice(0, i + 1)));
  const source = folders.slice(0, start < 0 ? undefined : start).lastIndexOf('src');
  if (source >= 0) start = source + 1;
  else if (start < 0) start = folders.findLastIndex((_, i) => isProject(i + 1)) + 1;
  const parts = dottedParts(path).slice(start);
  return parts.length > 0 && parts.every((part) => IDENTIFIER.test(part)) ? start : undefined;
}

/**
 * A folder without `__init__.py` may be a namespace package, or on Python's path. The project's own imports, or its
 * name in pyproject.toml, tell which. The longest name wins, as a short one may be another module's.
 */
function startInUse(
  parts: readonly string[],
  usual: number,
  layout: Layout,
  read: (path: string) => string,
): number | undefined {
  const firstPackage = parts.findIndex((_, at) => layout.isPackage(parts.slice(0, at + 1)));
  const last = firstPackage < 0 ? parts.length - 1 : firstPackage;
  const starts = [...parts.keys()].filter(
    (at) => at <= last && parts.slice(at).every((part) => IDENTIFIER.test(part)),
  );
  if (starts.length < 2) return undefined;
  const projects = [...layout.paths].filter((path) => path.endsWith('pyproject.toml'));
  const python = [...layout.paths].filter((path) => path.endsWith('.py'));
  const everything = [...new Set([...projects, ...layout.tests, ...python])].slice(0, MOST_FILES_READ);
  return starts.find((start) => {
    const [folders, name] = [parts.slice(start, last), parts[last]!];
    const dotted = [...folders, name].join('\\.');
    const forms = [`(from|import) +${dotted}\\b`];
    if (folders.length > 0)
      forms.push(`from +${folders.join('\\.')} +import .*\\b${name}\\b`, `name *= *"${dotted}"$`);
    const mention = new RegExp(`^[ \\t]*(${forms.join('|')})`, 'mu');
    return (start > usual ? layout.tests : everything).some((path) => mention.test(read(path)));
  });
}
