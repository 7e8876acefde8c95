import { closeSync, openSync, readSync } from 'node:fs';
import { bomEncoding, decodeText } from '../text.ts';

/** What the first bytes of a coverage file tell, without SQLite or a JSON reader. */
export interface DetectedFormat {
  readonly kind: 'database' | 'json' | 'empty' | 'other';
  /** Absent for UTF-8 without a BOM, which needs no decoding. */
  readonly encoding?: string;
  readonly head: Buffer;
  readonly version?: string;
  readonly branches?: boolean;
  /** Whether it names any contexts. */
  readonly contexts?: boolean;
}

const HEAD_BYTES = 1 << 16;
/** coverage.py creates its tables in a fixed order, so `context` always starts on the same page. */
const CONTEXT_PAGE = 7;
const INTERIOR_PAGE = 5;

export function detectFormat(path: string): DetectedFormat {
  const descriptor = openSync(path, 'r');
  const buffer = Buffer.alloc(HEAD_BYTES);
  let head: Buffer;
  try {
    head = buffer.subarray(0, readSync(descriptor, buffer));
  } finally {
    closeSync(descriptor);
  }
  if (head.toString('latin1', 0, 16) === 'SQLite format 3\0') {
    const text = head.toString('latin1');
    const page = buffer.subarray(buffer.readUInt16BE(16) * (CONTEXT_PAGE - 1));
    return {
      kind: 'database',
      head,
      version: /version(\d+\.\d+(?:\.\d+)?)/.exec(text)?.[1],
      branches: text.includes('has_arcs1'),
      contexts: page.length > 4 && (page[0] === INTERIOR_PAGE || page.readUInt16BE(3) > 1),
    };
  }
  // JSON starts with an ASCII character, so RFC 4627 reads a zero byte beside it as UTF-16.
  const encoding = bomEncoding(head) ?? ['utf-16be', 'utf-16le'][head.indexOf(0)];
  const text = decodeText(head, encoding).trimStart();
  if (!text.startsWith('{')) return { kind: text === '' ? 'empty' : 'other', head };
  return {
    kind: 'json',
    encoding,
    head,
    version: /"version":\s*"(\d+\.\d+(?:\.\d+)?)/.exec(text)?.[1],
    branches: /"branch_coverage":\s*true/.test(text),
    contexts: !/"show_contexts":\s*false/.test(text),
  };
}
