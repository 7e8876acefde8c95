import { isUtf8 } from 'node:buffer';
import { accessSync, constants, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { sep } from 'node:path';
import { diffLines } from 'diff';
import { WhoTestsError } from '../errors.ts';
import type { Fix } from './fix.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Writes a fix to its files. Lines that it does not change keep their bytes: BOM, line ends and encoding. */
export function applyFix({ files, root }: Workspace, fix: Fix): void {
  const contents = fix.files.map(({ path, text, replaces }) => {
    const saved = files.text(path);
    if (saved?.hash !== replaces) {
      throw new WhoTestsError(
        'file-changed',
        `${path} has changed since the fix was made.`,
        'Ask for the fix again.',
      );
    }
    const target = realpathSync.native(files.absolute(path));
    if (!target.startsWith(root + sep)) {
      const cause = `${path} is a link to ${target}, outside the workspace, so nothing was written.`;
      throw new WhoTestsError('outside-workspace', cause, 'Ask without --write, and apply the diff by hand.');
    }
    // Before any file is written, so that a fix of several is not left half made.
    accessSync(target, constants.W_OK);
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
