import type { LineRange } from '../../attribution/lines.ts';

/** An answer, ready for MCP and the command line alike. */
export interface Reply {
  /** The answer first, then the items that matter most, then what was left out. */
  readonly text: string;
  /** The same as typed data: what `--json` prints. */
  readonly data: object;
  /** MCP's structured content. Some clients show it in place of the text, so it must stand alone. */
  readonly structured?: Record<string, unknown>;
  /** Tests or a gate failed: exit code 1. */
  readonly failed?: boolean;
  /** The job could not be done, though there is something to say: exit code 2, and `isError` over MCP. */
  readonly unable?: boolean;
}

/** `3 tests`, `1 test`. */
export function count(n: number, noun: string, plural = `${noun}s`): string {
  return `${n} ${n === 1 ? noun : plural}`;
}

/** Joins the lines that have something to say. */
export function lines(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n');
}

/** Cuts text to at most `width` characters. */
export function clip(text: string, width: number): string {
  return text.length <= width ? text : `${text.slice(0, width - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** `a, b +3`: the first few items, and how many more there are. */
export function listed(items: readonly string[], most: number, show = (item: string) => item): string {
  return items.slice(0, most).map(show).join(', ') + (items.length > most ? ` +${items.length - most}` : '');
}

/** `3, 7-9, …` */
export function rangesText(ranges: readonly LineRange[], most = 6): string {
  const shown = ranges
    .slice(0, most)
    .map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
  return [...shown, ...(ranges.length > most ? ['…'] : [])].join(', ');
}
