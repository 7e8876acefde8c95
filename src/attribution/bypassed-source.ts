import { firstFew } from '../printable.ts';
import type { SourceTree } from '../python/structure-types.ts';
import { hasRun, type Recording } from './recording.ts';

/** Code of the workspace that the tests did not enter although they should have. */
export interface BypassedSource {
  /** What happened, and what to do. */
  readonly message: string;
  readonly includes: (path: string) => boolean;
}

const TOOL_SCRIPT = /^(setup|noxfile|tasks|manage)\.py$/;
const ANCILLARY = /(^|\/)(docs?|examples?|scripts|benchmarks?|build|dist)\/|(^|\/)(setup|noxfile)\.py$/;
const IMPORT = /^[ \t]*(?:from +([\w.]+) +import +\(?\s*(\w*)|import +([\w.]+))/gm;
const FIX = 'install the project editable (pip install -e .); `whotests doctor` says where a copy is.';

/** A script at the root for a tool, such as setup.py. It counts as source only if the tests run it. */
export const isToolScript = (path: string): boolean => TOOL_SCRIPT.test(path);

/** Finds source that the tests should have run and did not, usually because they import an installed copy of it. */
export function findBypassedSource(
  recording: Recording,
  sources: SourceTree,
  isTestFile: (path: string) => boolean,
): BypassedSource | undefined {
  if (recording.tests.length === 0) return undefined;
  const ran = new Set([...recording.files].flatMap(([path, file]) => (hasRun(file) ? path : [])));
  const idle = [...recording.files.keys()].filter(
    (path) => !ran.has(path) && !isToolScript(path) && !ANCILLARY.test(path) && !isTestFile(path),
  );
  const hasCode = (path: string): boolean => (sources.read(path)?.countable.statements.length ?? 0) > 0;

  const bypassed = bypassedPackages(recording, sources, ran, idle, hasCode);
  if (bypassed.length > 0) {
    const names = firstFew(bypassed, 1);
    return {
      message: `The tests never entered ${names}: they import a copy from elsewhere. To test this code, ${FIX}`,
      includes: (path) => bypassed.some((top) => path.startsWith(top)),
    };
  }
  if (!recording.complete || [...ran].some((path) => !isTestFile(path))) return undefined;
  if (!idle.some(hasCode)) return undefined;
  const all = new Set(idle);
  return {
    message: `The tests never entered the workspace's code. If they import an installed copy, ${FIX}`,
    includes: (path) => all.has(path),
  };
}

/** The top-level packages, as `src/pkg/`, of which nothing ran although a statement that imports them did. */
function bypassedPackages(
  recording: Recording,
  sources: SourceTree,
  ran: ReadonlySet<string>,
  idle: readonly string[],
  hasCode: (path: string) => boolean,
): string[] {
  const roots = [...recording.environments.keys()].map((root) => (root === '.' ? '' : `${root}/`));
  const importRoots = [...new Set(['', ...roots])]
    .flatMap((root) => [`${root}src/`, `${root}lib/`, root])
    .filter((folder) => !recording.files.has(`${folder}__init__.py`))
    .sort((a, b) => b.length - a.length);
  const moduleAt = (path: string): { name: string; top: string } => {
    const folder = importRoots.find((each) => path.startsWith(each)) ?? '';
    const rest = path.slice(folder.length);
    const name = rest.replace(/(\/__init__)?\.pyw?$/, '').replaceAll('/', '.');
    return { name, top: folder + /^[^/]*\/?/.exec(rest)![0] };
  };
  // The import may have loaded any folder or file of that name that ran, except a copy in a build folder.
  const entered = new Set(
    [...ran].flatMap((path) => (/(^|\/)build\/lib/.test(path) ? [] : path.replace(/\.pyw?$/, '').split('/'))),
  );
  const modules = new Map<string, { path: string; top: string }>();
  for (const path of idle) {
    const { name, top } = moduleAt(path);
    // A lone script at the root may only share its name with a library.
    if (top.includes('/') && !entered.has(name.split('.')[0]!)) modules.set(name, { path, top });
  }
  if (modules.size === 0) return [];

  const tops = new Set<string>();
  for (const path of ran) {
    const file = recording.files.get(path)!;
    const text = (file.source === undefined ? undefined : sources.version(path, file.source))?.text ?? '';
    for (const { 1: from, 2: member, 3: whole, index } of text.matchAll(IMPORT)) {
      const names = whole === undefined ? [from!, `${from}.${member}`] : [whole];
      const found = names.flatMap((name) => modules.get(name) ?? []).find((each) => hasCode(each.path));
      if (!found || tops.has(found.top)) continue;
      const line = text.slice(0, index).split('\n').length;
      if ([file.outside, ...file.footprints].some(({ lines }) => lines.includes(line))) tops.add(found.top);
    }
  }
  return [...tops].sort();
}
