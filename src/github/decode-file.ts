import { WhoTestsError } from '../errors.ts';
import { decodeSource } from '../python/decode.ts';
import { decodeText } from '../text.ts';

/** A file's text with `\n` line ends. Refuses a binary file. */
export function decodeFile(name: string, bytes: Buffer): string {
  if (decodeText(bytes.subarray(0, 8000)).includes('\0')) {
    throw new WhoTestsError(
      'binary-file',
      `${name} is not text (${bytes.length} bytes).`,
      'Pass a text file.',
    );
  }
  return /\.py[iw]?$/.test(name) ? decodeSource(bytes) : decodeText(bytes);
}
