import { isUtf8 } from 'node:buffer';
import { bomEncoding, decodeText, withLineFeeds } from '../text.ts';

const CODING_LINE = /^(?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)/;

/** Python's names for encodings that the Encoding Standard spells differently. */
const LABELS: readonly [RegExp, string][] = [
  [/^(utf-?8|u8)(-.*)?$/, 'utf-8'],
  [/^((iso-)?latin-?1?|iso-?8859-1|l1)(-[a-z]+)?$/, 'latin1'],
  [/^latin-?9$/, 'iso-8859-15'],
  [/^latin-(\d)$/, 'latin$1'],
  [/^(cp|ms)932$/, 'shift-jis'],
  [/^(cp|ms)936$/, 'gbk'],
  [/^(cp|ms)949$/, 'euc-kr'],
  [/^(cp|ms)950$/, 'big5'],
  [/^euc(jp|kr)$/, 'euc-$1'],
  [/^cp874$/, 'windows-874'],
  [/^mac-?roman$/, 'macintosh'],
  [/^mac-cyrillic$/, 'x-mac-cyrillic'],
];

/** A Python file's text as the interpreter reads it: by its BOM or coding line, with `\n` line ends. */
export function decodeSource(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  return decode(buffer, bomEncoding(bytes) ?? declaredEncoding(buffer));
}

function declaredEncoding(buffer: Buffer): string {
  const head = buffer.toString('latin1', 0, 8192);
  const name = CODING_LINE.exec(head)?.[1]?.toLowerCase().replaceAll('_', '-') ?? 'utf-8';
  const label = LABELS.find(([pattern]) => pattern.test(name));
  return label ? name.replace(...label) : name;
}

function decode(buffer: Buffer, encoding: string): string {
  // Latin-1 gives each byte a character of its own, so no edit to an undecodable file goes unseen.
  if (encoding === 'latin1' || (encoding === 'utf-8' && !isUtf8(buffer))) {
    return withLineFeeds(buffer.toString('latin1', bomEncoding(buffer) === 'utf-8' ? 3 : 0));
  }
  if (encoding === 'utf-8') return decodeText(buffer);
  try {
    // Unless it streams, Node reads Windows-1252 as Latin-1.
    const decoder = new TextDecoder(encoding, { fatal: true });
    return withLineFeeds(decoder.decode(buffer, { stream: true }) + decoder.decode());
  } catch {
    return decode(buffer, 'utf-8');
  }
}
