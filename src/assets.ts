import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/**
 * The absolute path of a file that ships with the package, such as `dist/x.wasm`, `media/y` or
 * `src/plugin`. This module is one folder below the package's root both as source and when bundled.
 */
export function assetPath(relative: string): string {
  return fileURLToPath(new URL(`../${relative}`, import.meta.url));
}

export function productVersion(): string {
  return (JSON.parse(readFileSync(assetPath('package.json'), 'utf8')) as { version: string }).version;
}
