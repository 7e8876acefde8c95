import { gunzipSync, gzipSync } from 'node:zlib';
import { attempt } from '../errors.ts';
import type { Store } from './store.ts';

// `versions/<hash of all the code>` lists the hash of each Python file at a time when a test passed, as gzipped
// JSON pairs. The texts are in `sources/`.
const FOLDER = 'versions';

export function keepVersion(store: Store, code: string, hashes: ReadonlyMap<string, string>): void {
  const name = `${FOLDER}/${code}`;
  if (!store.has(name)) store.writeCache(name, gzipSync(JSON.stringify([...hashes]), { level: 1 }));
}

/** Hashes by path. Undefined when it was not kept, or is damaged. */
export function keptVersion(store: Store, code: string): Map<string, string> | undefined {
  const bytes = /^[0-9a-f]+$/.test(code) ? store.read(`${FOLDER}/${code}`) : undefined;
  return bytes && attempt(() => new Map(JSON.parse(gunzipSync(bytes).toString()) as [string, string][]));
}

export function sweepVersions(store: Store, wanted: ReadonlySet<string | undefined>): void {
  store.sweep(FOLDER, (code) => wanted.has(code));
}

/** The hashes of the texts that the kept versions need. */
export function textsOfVersions(store: Store): string[] {
  return [...new Set(store.list(FOLDER).flatMap((code) => [...(keptVersion(store, code)?.values() ?? [])]))];
}
