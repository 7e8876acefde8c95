import { closeSync, openSync, readSync } from 'node:fs';

/** What the first bytes of a coverage file tell, without SQLite or a JSON reader. */
export interface Sniffed {
  readonly kind: 'database' | 'json' | 'empty' | 'other';
  readonly encoding: 'utf-8' | 'utf-16le' | 'utf-16be';
  readonly head: Buffer;
  /** coverage.py's version. */
  readonly version?: string;
  readonly branches?: boolean;
  /** Whether it names any contexts. */
  readonly contexts?: boolean;
}

const HEAD_BYTES = 1 << 16;
/** coverage.py creates its tables in a fixed order, so `context` always starts on the same page. */
const CONTEXT_PAGE = 7;
const INTERIOR_PAGE = 5;

export function sniff(path: string): Sniffed {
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
      encoding: 'utf-8',
      head,
      version: /version(\d+\.\d+(?:\.\d+)?)/.exec(text)?.[1],
      branches: text.includes('has_arcs1'),
      contexts: page.length > 4 && (page[0] === INTERIOR_PAGE || page.readUInt16BE(3) > 1),
    };
  }
  const encoding = encodingOf(head);
  const text = new TextDecoder(encoding).decode(head).trimStart();
  if (!text.startsWith('{')) return { kind: text === '' ? 'empty' : 'other', encoding, head };
  return {
    kind: 'json',
    encoding,
    head,
    version: /"version":\s*"(\d+\.\d+(?:\.\d+)?)/.exec(text)?.[1],
    branches: /"branch_coverage":\s*true/.test(text),
    contexts: !/"show_contexts":\s*false/.test(text),
  };
}

/** Windows PowerShell's `>` writes UTF-16. JSON starts in ASCII, so a zero byte tells even without a BOM. */
function encodingOf([first, second]: Buffer): Sniffed['encoding'] {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}
