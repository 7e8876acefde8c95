import { isUtf8 } from 'node:buffer';
import { readFileSync, writeFileSync } from 'node:fs';
import { diffLines } from 'diff';
import { WhoTestsError } from '../errors.ts';
import type { Fix } from '../repair/fix.ts';
import type { Workspace } from './workspace.ts';

/** Writes a fix to its files. Lines that it does not change keep their bytes: BOM, line ends and encoding. */
export function applyFix({ files }: Workspace, fix: Fix): void {
  const contents = fix.files.map(({ path, text, replaces }) => {
    const saved = files.text(path);
    if (saved?.hash !== replaces) {
      throw new WhoTestsError(
        'file-changed',
        `${path} has changed since the fix was made.`,
        'Ask for the fix again.',
      );
    }
    return [
      files.absolute(path),
      patched(path, readFileSync(files.absolute(path)), saved.text, text),
    ] as const;
  });
  for (const [file, bytes] of contents) writeFileSync(file, bytes);
}

function patched(path: string, bytes: Buffer, before: string, after: string): Buffer {
  // Latin-1 turns each byte into one character and back, whatever the file's real encoding.
  const [, bom = '', body = ''] = /^(\xef\xbb\xbf)?([^]*)$/.exec(bytes.toString('latin1'))!;
  const lines = body.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
  const lineEnd = /\r\n?|\n/.exec(body)?.[0] ?? '\n';
  const parts = diffLines(before, after).map(({ added, removed, count, value }) => {
    if (!added) {
      const old = lines.splice(0, count).join('');
      return removed ? '' : old;
    }
    if (!isUtf8(bytes) && /\P{ASCII}/u.test(value)) {
      throw new WhoTestsError(
        'encoding',
        `${path} is not UTF-8, and the fix holds other characters than ASCII.`,
        'Apply the diff by hand.',
      );
    }
    return Buffer.from(value.replaceAll('\n', lineEnd)).toString('latin1');
  });
  return Buffer.from(bom + parts.join(''), 'latin1');
}
