import { posix } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import type { Layout } from '../github/layout.ts';
import type { SourceFile } from '../python/structure-types.ts';

const IDENTIFIER = /^[\p{L}_][\p{L}\p{N}_]*$/u;
const MOST_FILES_READ = 2000;

/** The name that a test imports the file by, and the folder that must be on Python's path for that. */
export function importOf(
  { path, structure }: SourceFile,
  layout: Layout,
  read: (path: string) => string,
): { module: string; importRoot: string } {
  const parts = path.replace(/(^|\/)__init__\.py$|\.py$/, '').split('/');
  const beside = (name: string): boolean => layout.paths.includes(posix.join(path, '..', `${name}.py`));
  // A script finds its neighbours by their bare names, so its own folder must be on the path.
  const isScript = !beside('__init__') && structure.imports.some(({ module }) => beside(module));
  const usual = parts.length - ((isScript ? undefined : layout.moduleOf(path))?.split('.').length ?? 1);
  const start = isScript ? usual : (startInUse(parts, usual, layout, read) ?? usual);
  if (!parts.slice(start).every((part) => IDENTIFIER.test(part))) {
    const fix = 'Rename it with letters, digits and underscores, or pass its text as code.';
    throw new WhoTestsError('not-importable', `No import statement can name ${path}.`, fix);
  }
  return { module: parts.slice(start).join('.'), importRoot: parts.slice(0, start).join('/') || '.' };
}

/**
 * A folder without `__init__.py` may be a namespace package, or on Python's path. What the project itself
 * imports, or is called, tells which. The longest name wins, as a short one may be another module's.
 */
function startInUse(
  parts: readonly string[],
  usual: number,
  layout: Layout,
  read: (path: string) => string,
): number | undefined {
  const isPackage = (end: number): boolean =>
    layout.paths.includes([...parts.slice(0, end), '__init__.py'].join('/'));
  const firstPackage = parts.findIndex((_, at) => isPackage(at + 1));
  const last = firstPackage < 0 ? parts.length - 1 : firstPackage;
  const starts = [...parts.keys()].filter(
    (at) => at <= last && parts.slice(at).every((part) => IDENTIFIER.test(part)),
  );
  if (starts.length < 2) return undefined;
  const projects = layout.paths.filter((path) => path.endsWith('pyproject.toml'));
  const everything = [...new Set([...projects, ...layout.tests, ...layout.paths])].slice(0, MOST_FILES_READ);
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
