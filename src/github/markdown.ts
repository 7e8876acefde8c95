import { printableLines } from '../printable.ts';

// GitHub finds mentions, references and links even in backslash-escaped text, but never in code.
// So all text that is not ours goes into a code span or a code block.

/** GitHub refuses a comment or a pull request's body of more characters than this. */
export const BODY_LIMIT = 65_536;

function longestBackticks(text: string): number {
  let longest = 0;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  return longest;
}

/** Any text as one line of code. Not for a table's cell, which a `|` would end. */
export function codeSpan(text: string): string {
  const line = printableLines(text).replace(/\s*\n\s*/g, ' ') || ' ';
  const ticks = '`'.repeat(longestBackticks(line) + 1);
  const pad = ticks.length > 1 ? ' ' : '';
  return ticks + pad + line + pad + ticks;
}

/** Any text as a code block of at most `limit` characters, fences included. It says what it left out. */
export function codeBlock(text: string, limit: number): string {
  // A fence must be longer than every run of backticks within, so long runs are broken up.
  const whole = printableLines(text)
    .replace(/`{10}(?=`)/g, '$&\u200b')
    .trimEnd();
  const fence = '`'.repeat(Math.max(3, longestBackticks(whole) + 1));
  const room = limit - 2 * fence.length - 'text\n\n'.length;
  if (whole.length <= room) return `${fence}text\n${whole}\n${fence}`;
  const kept = whole.slice(0, Math.max(0, room - 50)).replace(/[\ud800-\udbff]$/, '');
  return `${fence}text\n${kept}\n… ${whole.length - kept.length} more characters\n${fence}`;
}

/** As many of the items as fit in `limit` characters, and then how many did not. */
export function fitting(items: readonly string[], limit: number, separator = '\n'): string {
  let room = limit - 40;
  const cut = items.findIndex((item) => (room -= item.length + separator.length) < 0);
  if (cut < 0) return items.join(separator);
  return `${items.slice(0, cut).join(separator)}\n\n… and ${items.length - cut} more.`;
}

/** Joins the blocks that have something to say. */
export function paragraphs(...blocks: (string | false | undefined)[]): string {
  return blocks.filter(Boolean).join('\n\n');
}
