import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

export { getBOMEncoding as bomEncoding } from '@exodus/bytes/encoding-lite.js';

/** Bytes as text with `\n` line ends, in the encoding that their BOM names, or else in `encoding`. */
export function decodeText(bytes: Uint8Array, encoding = 'utf-8'): string {
  return withLineFeeds(legacyHookDecode(bytes, encoding));
}

export function readText(path: string): string {
  return decodeText(readFileSync(path));
}

/** Text that arrived as a string, as `decodeText` would give it: no BOM, and `\n` line ends. */
export function plainText(text: string): string {
  return withLineFeeds(text.replace(/^\uFEFF/, ''));
}

export function withLineFeeds(text: string): string {
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}

/** The lines of a text, each with its line feed. */
export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
