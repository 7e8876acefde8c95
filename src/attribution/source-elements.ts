import { WhoTestsError } from '../errors.ts';
import type { Definition, SourceFile, SourceTree } from '../python/structure-types.ts';
import { ambiguous, unknown } from './element-errors.ts';
import type { LineRange } from './lines.ts';
import { nearest } from './similar-names.ts';

export interface SourceElement {
  readonly kind: 'folder' | 'file' | 'lines' | Definition['kind'];
  /** For a folder it ends in a slash; for the whole workspace it is empty. */
  readonly path: string;
  /** A definition's name within its file. */
  readonly name?: string;
  /** The lines asked for, or the definition's from its decorators on. Empty for a file or folder. */
  readonly ranges: readonly LineRange[];
  /** The spelling that replies use. */
  readonly id: string;
}

/** Makes a user's path relative to the workspace, or refuses it. */
export type Confine = (path: string) => string;

const ELEMENT = /^(.*?)(?::(\d+)(?:-(\d+))?|::(.*))?$/s;

/** Finds what a user means, in any of the forms that docs/start.md lists. */
export function resolveSourceElement(input: string, sources: SourceTree, confine: Confine): SourceElement {
  const [, place = '', first, last, member] = ELEMENT.exec(input.trim()) ?? [];
  const path = confine(place);
  const names =
    member
      ?.replace(/\(\)$/, '')
      .split(/::|\./)
      .filter((name) => name && name !== '<locals>') ?? [];
  const narrow = (file: SourceFile) =>
    first ? linesIn(file, Number(first), Number(last ?? first)) : inFile(file, names);

  const exact = sources.read(path);
  if (exact) return narrow(exact);
  const paths = sources.list();
  const folder = path === '' ? '' : `${path}/`;
  if (!first && names.length === 0 && (path === '' || paths.some((each) => each.startsWith(folder)))) {
    return folderAt(folder);
  }
  const isPath = path.includes('/') || path.endsWith('.py');
  const found = isPath || first ? byPathEnd(path, sources).map(narrow) : [];
  const dotted = [...path.replace(/\(\)$/, '').split('.'), ...names];
  if (!isPath && !first) found.push(...byDottedName(dotted, sources));
  if (!isPath && !first && (found.length === 0 || dotted.length === 1))
    found.push(...byBareName(dotted, sources));
  if (found.length === 1) return found[0]!;
  if (found.length > 1) throw ambiguous(input, found);
  const suggestions = isPath
    ? nearest(path, paths, (each) => (path.includes('/') ? each : each.slice(each.lastIndexOf('/') + 1)))
    : similarNames(dotted.at(-1)!, sources);
  throw unknown(input, isPath ? 'Python file or folder' : 'function, class or module', suggestions);
}

/**
 * Finds a template or its lines, by its path or by the end of that, as code names it. `known` are the recorded
 * templates. Undefined if the input names none.
 */
export function resolveTemplateElement(
  input: string,
  known: readonly string[],
  sources: SourceTree,
  confine: Confine,
): SourceElement | undefined {
  const [, place = '', first, last, member] = ELEMENT.exec(input.trim()) ?? [];
  const path = confine(place);
  if (member !== undefined || /\.pyw?$/.test(path)) return undefined;
  if (!first && known.some((each) => each.startsWith(`${path}/`))) return folderAt(`${path}/`);
  const isExact = known.includes(path) || (TEMPLATE_ENDING.test(path) && sources.template?.(path));
  const files = (isExact ? [path] : known.filter((each) => endsWith(each, path))).flatMap(
    (each) => sources.template?.(each) ?? [],
  );
  const found = files.map((file) =>
    first ? linesIn(file, Number(first), Number(last ?? first)) : inFile(file, []),
  );
  if (found.length > 1) throw ambiguous(input, found);
  if (!found[0] && TEMPLATE_ENDING.test(path)) {
    const forms = 'Give a path from the workspace root, such as templates/cart.html:12.';
    throw unknown(
      input,
      'template',
      nearest(path, known, (each) => each),
      forms,
    );
  }
  return found[0];
}

const TEMPLATE_ENDING = /\.(html?|jinja2?|j2)$/;

export function elementId(path: string, name: string): string {
  return `${path}::${name}`;
}

const folderAt = (path: string): SourceElement => ({ kind: 'folder', path, ranges: [], id: path || './' });

function linesIn({ path, text }: SourceFile, first: number, last: number): SourceElement {
  const length = text.replace(/\n$/, '').split('\n').length;
  const id = `${path}:${first}${last === first ? '' : `-${last}`}`;
  if (first < 1 || first > length || last < first) {
    throw new WhoTestsError(
      'bad-lines',
      `${id} is no range of lines in the file.`,
      `Give lines from 1 to ${length}, the lower first.`,
    );
  }
  return { kind: 'lines', path, ranges: [[first, Math.min(last, length)]], id };
}

function inFile(file: SourceFile, names: readonly string[]): SourceElement {
  if (names.length === 0) return { kind: 'file', path: file.path, ranges: [], id: file.path };
  const name = names.join('::');
  const found = definitionsNamed(file, name);
  const exact = found.find((element) => element.name === name);
  if (exact ?? found.length === 1) return exact ?? found[0]!;
  if (found.length > 1) throw ambiguous(elementId(file.path, name), found);
  const all = new Set(file.structure.definitions.map((definition) => definition.name));
  const near = nearest(name, all, (each) => each.split('::').slice(-names.length).join('::'));
  throw unknown(
    elementId(file.path, name),
    'function or class',
    near.map((each) => elementId(file.path, each)),
  );
}

/** The definitions whose name is `name`, or ends in it. */
function definitionsNamed({ path, structure }: SourceFile, name: string): SourceElement[] {
  const matching = structure.definitions.filter(
    (each) => each.name === name || each.name.endsWith(`::${name}`),
  );
  return [...new Set(matching.map((each) => each.name))].map((full) => {
    const same = matching.filter((each) => each.name === full);
    const ranges = same.map(({ firstLine, lastLine }): LineRange => [firstLine, lastLine]);
    return { kind: same.at(-1)!.kind, path, name: full, ranges, id: elementId(path, full) };
  });
}

const endsWith = (path: string, end: string) => path === end || path.endsWith(`/${end}`);

function byPathEnd(path: string, sources: SourceTree): SourceFile[] {
  const end = path.endsWith('.py') ? path : `${path.replaceAll('.', '/')}.py`;
  return sources.list().flatMap((each) => (endsWith(each, end) && sources.read(each)) || []);
}

/** Resolves `pkg.mod.Class.method` from its longest prefix that is a module. A package also offers its modules' names. */
function byDottedName(parts: readonly string[], sources: SourceTree): SourceElement[] {
  for (let length = parts.length; length > 0; length--) {
    const module = parts.slice(0, length).join('/');
    const rest = parts.slice(length);
    const files = byPathEnd(`${module}.py`, sources);
    const folders = new Set(
      sources.list().flatMap((path) => {
        const at = `/${path}`.lastIndexOf(`/${module}/`);
        return at < 0 ? [] : path.slice(0, at + module.length + 1);
      }),
    );
    const inFolders = (path: string) => [...folders].some((folder) => path.startsWith(folder));
    const found =
      rest.length === 0
        ? [...files.map((file) => inFile(file, [])), ...[...folders].map(folderAt)]
        : byBareName(rest, sources, (path) => files.some((file) => file.path === path) || inFolders(path));
    const exact = found.filter((element) => element.name === rest.join('::'));
    if (found.length > 0) return exact.length > 0 ? exact : found;
    if (files.length === 1) return [inFile(files[0]!, rest)];
  }
  return [];
}

function byBareName(
  parts: readonly string[],
  sources: SourceTree,
  among = (path: string) => !!path,
): SourceElement[] {
  return sources
    .list()
    .filter(among)
    .flatMap((path) => {
      const file = sources.read(path);
      return file?.text.includes(parts.at(-1)!) ? definitionsNamed(file, parts.join('::')) : [];
    });
}

/** Looks through the text, because parsing a whole project would be a slow way to report a typo. */
function similarNames(name: string, sources: SourceTree): string[] {
  const files = new Map<string, SourceFile>();
  for (const file of sources.list().flatMap((path) => sources.read(path) ?? [])) {
    for (const [, each] of file.text.matchAll(/^[ \t]*(?:async )?(?:def|class) +([^\s(:[]+)/gm)) {
      if (!files.has(each!)) files.set(each!, file);
    }
  }
  return nearest(name, files.keys(), (each) => each).flatMap(
    (each) => definitionsNamed(files.get(each)!, each)[0]?.id ?? [],
  );
}
