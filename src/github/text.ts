import { WhoTestsError } from '../errors.ts';
import { decodeSource } from '../python/decode.ts';

/** Bytes as text with `\n` line ends. Windows PowerShell's `>` writes UTF-16, so that is read too. */
export function decodeText(name: string, bytes: Buffer): string {
  const utf16 = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  if (!utf16 && bytes.subarray(0, 8000).includes(0)) {
    throw new WhoTestsError(
      'binary-file',
      `${name} is not text (${bytes.length} bytes).`,
      'Pass a text file.',
    );
  }
  if (!utf16 && /\.py[iw]?$/.test(name)) return decodeSource(bytes);
  return new TextDecoder(utf16).decode(bytes).replace(/\r\n?/g, '\n');
}
