import { posix } from 'node:path';
import type { TestSelector } from './test-selector.ts';
import { ALL_LINES } from './recorded/traces.ts';

export const isCompiled = (path: string): boolean => /\.(?:so|pyd|dylib|dll)$/.test(path);

/** A compiled file that no test loaded may now be imported: in place of a Python module, or of none. */
export function followNewExtension(selector: TestSelector, path: string): void {
  const { traces } = selector.project;
  const name = posix.basename(path).split('.')[0]!;
  const replaced = posix.join(posix.dirname(path), `${name}.py`);
  if (traces.ran(replaced, ALL_LINES)) return selector.addImporters(replaced, path);
  for (const source of traces.files()) {
    if (!source.text.includes(name) || !traces.ran(source.path, ALL_LINES)) continue;
    const imports = source.structure.imports.some((each) =>
      [...each.module.split('.'), each.name].includes(name),
    );
    const strings = source.text.match(/(?<=["'.])\w+(?=["'])/g);
    if (imports || strings?.includes(name)) selector.addImporters(source.path, path);
  }
}
