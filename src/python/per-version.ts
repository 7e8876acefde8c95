import type { SourceFile } from './structure-types.ts';

/** Remembers `compute`'s answer for the latest version of each path. */
export function perVersion<T>(compute: (file: SourceFile) => T): (file: SourceFile) => T {
  const known = new Map<string, { hash: string; value: T }>();
  return (file) => {
    let entry = known.get(file.path);
    if (entry?.hash !== file.hash) known.set(file.path, (entry = { hash: file.hash, value: compute(file) }));
    return entry.value;
  };
}
