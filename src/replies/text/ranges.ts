import type { LineRange } from '../../attribution/lines.ts';

/** `3, 7-9, …` */
export function rangesText(ranges: readonly LineRange[], most = 6): string {
  const shown = ranges
    .slice(0, most)
    .map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
  return [...shown, ...(ranges.length > most ? ['…'] : [])].join(', ');
}
