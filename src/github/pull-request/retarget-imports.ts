import type { Layout } from '../../python/modules/layout.ts';

/** The module names that tests use for code that was passed as a string, outside any project. */
const PLACEHOLDERS = ['module', 'source', 'source_code', 'solution', 'module_under_test'];
const IMPORT =
  /^([ \t]*)(?:from[ \t]+([\w.]+)[ \t]+import\b|import[ \t]+([\w.]+)(?:[ \t]+as[ \t]+(\w+))?(?=[ \t]*(?:#|$)))/gm;

export interface Retargeted {
  readonly code: string;
  readonly change?: { readonly from: string; readonly to: string };
  readonly importsRepository: boolean;
}

/**
 * Tests written for code passed as a string import it by a name that the repository lacks. Rewrites those imports to
 * the module `to`, which is the file `target`.
 */
export function retarget(code: string, target: string, to: string | undefined, layout: Layout): Retargeted {
  const imported = [...code.matchAll(IMPORT)].map(([, , from, plain]) => (from ?? plain)!);
  const isOurs = (name: string): boolean => name.startsWith('.') || layout.resolve(name, target).length > 0;
  const importsRepository = imported.some(isOurs);
  if (!to || imported.includes(to)) return { code, importsRepository };

  // Beside an import from the repository, the bare name of `pkg/json.py` means the standard library's.
  const bare = importsRepository ? [] : [to.split('.').at(-1)!];
  const from = [...PLACEHOLDERS, ...bare].find((name) => imported.includes(name) && !isOurs(name));
  if (!from) return { code, importsRepository };

  const changed = code
    .replace(IMPORT, (whole, indent: string, source?: string, plain?: string, alias?: string) => {
      if (source === from) return `${indent}from ${to} import`;
      return plain === from ? `${indent}import ${to} as ${alias ?? from}` : whole;
    })
    .replace(new RegExp(`\\b((?:patch|setattr|delattr)\\(\\s*['"])${from}\\.`, 'g'), `$1${to}.`);
  return { code: changed, change: { from, to }, importsRepository: true };
}
