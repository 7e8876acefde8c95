/**
 * What a test printed, raised or is called must not steer the terminal or the page that shows it. Colours are
 * dropped. Other control characters, but for line feeds and tabs, are spelt out as Python would.
 */
export function printable(text: string): string {
  return (
    text
      // eslint-disable-next-line no-control-regex
      .replace(/\x1b\[[\d;]*m/g, '')
      .replace(/(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, (character) => {
        const hex = character.charCodeAt(0).toString(16);
        if (character === '\r') return '\\r';
        return hex.length > 2 ? `\\u${hex.padStart(4, '0')}` : `\\x${hex.padStart(2, '0')}`;
      })
  );
}

/** The same for GitHub, which takes every kind of line end for one. */
export function printableLines(text: string): string {
  return printable(text.replace(/\r\n?|[\u0085\u2028\u2029]/g, '\n'));
}

/** `a, b and 7 more`. */
export function firstFew(names: readonly string[], shown: number): string {
  const rest = names.length - shown;
  return names.slice(0, shown).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
