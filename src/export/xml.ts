import { MARK } from './mark.ts';

export const XML_START = `<?xml version="1.0" encoding="UTF-8"?>\n<!-- Written by ${MARK} -->\n`;

/** XML 1.0 cannot hold these at all, not even as references. */
const UNWRITABLE = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

export function xmlText(text: string, special = /[&<>\r]/g): string {
  return text
    .replace(UNWRITABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(special, (character) => `&#${character.charCodeAt(0)};`);
}

/** An opening tag without its closing `>`. Attributes that are undefined are left out. */
export function tag(name: string, attributes: Record<string, string | number | undefined>): string {
  const written = Object.entries(attributes).map(([key, value]) =>
    value === undefined ? '' : ` ${key}="${xmlText(String(value), /[&<>"\t\n\r]/g)}"`,
  );
  return `<${name}${written.join('')}`;
}
