import { gunzipSync, gzipSync } from 'node:zlib';
import { attempt } from '../errors.ts';
import { hashOf } from '../hash.ts';
import type { Countable } from '../python/structure-types.ts';
import type { Store } from './store.ts';

const SOURCES = 'sources';
const STRUCTURES = 'cache/structures';

/** Keeps a version of a source file, so that a recording of it can be followed through later edits. */
export function keepText(store: Store, hash: string, text: string): void {
  if (!store.has(`${SOURCES}/${hash}`)) store.writeCache(`${SOURCES}/${hash}`, gzipSync(text, { level: 1 }));
}

export function keptText(store: Store, hash: string): string | undefined {
  const bytes = /^[0-9a-f]+$/.test(hash) ? store.read(`${SOURCES}/${hash}`) : undefined;
  const text = bytes && attempt(() => gunzipSync(bytes).toString());
  if (text !== undefined && hashOf(text) === hash) return text;
  // Remove the damaged file, or `keepText` would see it and never write a good one.
  if (bytes) store.remove(`${SOURCES}/${hash}`);
  return undefined;
}

/** A file's structure from the cache, or else parsed and cached. `variant` identifies the parser's build and settings. */
export function cachedStructure<T extends Countable>(
  store: Store,
  hash: string,
  variant: string,
  parse: () => T,
): T {
  const name = `${STRUCTURES}/${hash}.${variant}`;
  // A changed digit leaves JSON valid, so the first line is a checksum of the second.
  const [checksum, cached] = store.read(name)?.toString().split('\n', 2) ?? [];
  if (cached !== undefined && hashOf(cached) === checksum) return JSON.parse(cached) as T;
  const structure = parse();
  const json = JSON.stringify(structure);
  store.writeCache(name, `${hashOf(json)}\n${json}`);
  return structure;
}

/** Forgets the versions that no recording refers to. */
export function sweepTexts(store: Store, wanted: ReadonlySet<string | undefined>, build: string): void {
  store.sweep(SOURCES, (hash) => wanted.has(hash));
  store.sweep(STRUCTURES, (name) => wanted.has(name.split('.')[0]) && name.includes(`.${build}`));
}
