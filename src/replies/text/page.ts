import { WhoTestsError } from '../../errors.ts';

export interface Paging {
  readonly limit?: number;
  readonly cursor?: string;
}

export const isPaged = ({ limit, cursor }: Paging): boolean => limit !== undefined || cursor !== undefined;

export interface Page<T> {
  readonly items: readonly T[];
  /** One entry of text for each item. */
  readonly rows: readonly string[];

  readonly nextCursor?: string;
  /** Says what was left out and how to get it; absent on the last page. */
  readonly footer?: string;
}

/**
 * One page of a list. With a `limit`, that many items; otherwise as many as fit in `budget` tokens,
 * and at least one. `row` is also told the page's previous item, so that it can group.
 */
export function pageOf<T>(
  all: readonly T[],
  paging: Paging,
  budget: number,
  row: (item: T, previous: T | undefined) => string,
): Page<T> {
  const start = offsetOf(paging.cursor);
  if (start > 0 && start >= all.length) {
    const footer = `The list has ${all.length}, so nothing is at cursor=${start}: ask without a cursor`;
    return { items: [], rows: [], footer };
  }
  const items: T[] = [];
  const rows: string[] = [];
  let spent = 0;
  for (let i = start; i < all.length && items.length !== paging.limit; i++) {
    const text = row(all[i]!, items.at(-1));
    if (paging.limit === undefined) spent += estimateTokens(text) + 1;
    if (spent > budget && items.length > 0) break;
    items.push(all[i]!);
    rows.push(text);
  }
  const end = start + items.length;
  if (end >= all.length) return { items, rows };
  const footer = `+${all.length - end} more: cursor=${end}, or a higher limit`;
  return { items, rows, nextCursor: String(end), footer };
}

function offsetOf(cursor: string | undefined): number {
  if (cursor === undefined || cursor === '') return 0;
  if (/^\d+$/.test(cursor)) return Number(cursor);
  throw new WhoTestsError(
    'bad-cursor',
    `"${cursor}" is not a cursor.`,
    'Pass the cursor from the last line of the previous reply, or none.',
  );
}

/** Where a tokenizer is likely to break a word. */
const UNLIKE_ENGLISH = /[jqxz](?=[^aeioutp])|[^aeiou](?=[jqxz])|[^aeiouy]{3}(?=[^aeiouy])|^[^aeiouy]{3}$/gi;

/** Estimates a little more than the o200k tokenizer would count. That is too large to ship. */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (const [piece] of text.matchAll(
    /[ _./]?[A-Z]?[a-z]+|[A-Z]{1,2}|\d{1,3}|[!-/:-@[-`{-~]{1,2}|\s+|[^]/g,
  )) {
    const letters = piece.replace(/[^a-z]/gi, '');
    if (piece.charCodeAt(0) > 127) tokens += 2;
    else tokens += Math.ceil(letters.length / 7 || 1) + (letters.match(UNLIKE_ENGLISH)?.length ?? 0);
  }
  return tokens;
}

const REPLY_TOKENS = 300;
const FOOTER_TOKENS = 20;

/** The tokens that are left for a list in a default reply that also holds these texts. */
export function budgetBeside(...texts: string[]): number {
  return REPLY_TOKENS - FOOTER_TOKENS - estimateTokens(texts.join('\n'));
}
