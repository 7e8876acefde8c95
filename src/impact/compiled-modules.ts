import { posix } from 'node:path';
import type { Spread } from './spread.ts';
import { ALL_LINES } from './traces.ts';

export const isCompiled = (path: string): boolean => /\.(?:so|pyd|dylib|dll)$/.test(path);

/** A compiled file that no test loaded may now be imported: in place of a Python module, or of none. */
export function followNewExtension(spread: Spread, path: string): void {
  const { traces } = spread.project;
  const name = posix.basename(path).split('.')[0]!;
  const replaced = posix.join(posix.dirname(path), `${name}.py`);
  if (traces.ran(replaced, ALL_LINES)) return spread.toImporters(replaced, path);
  for (const source of traces.files()) {
    if (!source.text.includes(name) || !traces.ran(source.path, ALL_LINES)) continue;
    const imports = source.structure.imports.some((each) =>
      [...each.module.split('.'), each.name].includes(name),
    );
    const strings = source.text.match(/(?<=["'.])\w+(?=["'])/g);
    if (imports || strings?.includes(name)) spread.toImporters(source.path, path);
  }
}
