import { posix } from 'node:path';
import { grouped } from '../grouped.ts';
import type { Layout } from '../python/modules/layout.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { Workspace } from '../workspace/workspace.ts';

const FRAMEWORK = /^\s*(from|import)\s+(django|rest_framework|flask\w*|fastapi|sqlalchemy|sqlmodel)\b/m;
const IMPORT = /^\s*(?:from\s+([\w.]+)\s+import\s+\(?([\w\s,]*)|import\s+([\w.]+))/gm;
const MAKES_APPLICATION = /^\w+(: \w+)? = (\w+\.)?(FastAPI|Flask|\w*_app\w*)\(/m;
const USES_CLIENT = /client\.(get|post)\(/;
/** A service imports its models, which import their base class, which imports the ORM. */
const IMPORTS_FOLLOWED = 3;

/** Where the project keeps what its tests are made with. Paths are relative to the workspace. */
export interface TestSupport {
  readonly testFiles: readonly string[];
  /** Factories and helpers. */
  readonly supportFiles: readonly string[];
  /** Those that may make a Flask or a FastAPI application. */
  readonly applicationFiles: readonly string[];
}

/** Whether a module may hold views or use a database: it imports a framework, or modules that do. */
export function isOfApplication({ files }: Workspace, layout: Layout, source: SourceFile): boolean {
  const texts = new Map([[source.path, source.text]]);
  let last = [source.path];
  for (let depth = 0; depth <= IMPORTS_FOLLOWED; depth++) {
    if (last.some((path) => FRAMEWORK.test(texts.get(path)!))) return true;
    const imported = last.flatMap((path) =>
      [...texts.get(path)!.matchAll(IMPORT)].flatMap(([, from, members, plain]) => {
        const inside = members?.match(/\w+/g)?.map((name) => `${from!.replace(/(?<!\.)$/, '.')}${name}`);
        return [from ?? plain!, ...(inside ?? [])].flatMap((name) => layout.resolveNearest(name, path) ?? []);
      }),
    );
    last = [...new Set(imported)].filter((path) => !texts.has(path));
    for (const path of last) texts.set(path, files.text(path)?.text ?? '');
  }
  return false;
}

export function testSupportOf({ files }: Workspace, layout: Layout): TestSupport {
  const paths = [...layout.paths].filter((path) => path.endsWith('.py'));
  const isTest = (path: string): boolean => /(^|\/)(test_[^/]*|[^/]*_tests?|tests)\.py$/.test(path);
  const isSupport = (path: string): boolean =>
    /(^|\/)factories(\.py$|\/)/.test(path) ||
    (layout.roleOf(path) === 'test' && !path.endsWith('conftest.py'));
  return {
    testFiles: paths.filter(isTest),
    supportFiles: paths.filter((path) => !isTest(path) && isSupport(path)),
    applicationFiles: paths.filter(
      (path) =>
        /(^|\/)(main|app|application|api|server|[aw]sgi|__init__)\.py$/.test(path) &&
        layout.roleOf(path) === 'source' &&
        MAKES_APPLICATION.test(files.text(path)?.text ?? ''),
    ),
  };
}

/** A new file sees only the conftest.py files above it, so it goes where the tests of views are. */
export function placeAmongViewTests({ files }: Workspace, layout: Layout, target: string): string {
  const usual = layout.placeFor(target);
  const textOf = (path: string): string => files.text(path)?.text ?? '';
  const givesClient = (path: string): boolean =>
    posix.basename(path) === 'conftest.py' && /^(async )?def \w*client\w*\(/m.test(textOf(path));
  const homes = [...layout.paths].filter(givesClient).map((path) => posix.dirname(path));
  const isBelow = (folder: string, home: string): boolean =>
    home === '.' || `${folder}/`.startsWith(`${home}/`);
  if (homes.length === 0 || homes.some((home) => isBelow(posix.dirname(usual), home))) return usual;
  const requesting = layout.tests.filter((path) => USES_CLIENT.test(textOf(path)));
  const folders = [...grouped(requesting, (path) => [posix.dirname(path)])]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([folder]) => folder);
  const folder = folders.find((each) => homes.some((home) => isBelow(each, home))) ?? homes[0]!;
  const path = posix.join(folder, posix.basename(usual));
  return layout.has(path) ? usual : path;
}
