import { h } from './dom.ts';

const KEYWORDS =
  'and as assert async await break class continue def del elif else except False finally for from global if import in is lambda None nonlocal not or pass raise return True try while with yield';
const quoted = (quote: string): string =>
  String.raw`${quote}{3}(?:\\[^]|[^\\])*?${quote}{3}|${quote}(?:\\[^]|[^\\\n${quote}])*${quote}`;
const KINDS = {
  comment: '#.*',
  string: String.raw`(?:\b[rRbBfFuUtT]{1,2})?(?:${quoted('"')}|${quoted("'")})`,
  keyword: String.raw`\b(?:${KEYWORDS.replaceAll(' ', '|')})\b`,
  name: String.raw`(?<=\b(?:def|class) )\w+|(?<=^[ \t]*)@[\w.]+`,
  number: String.raw`\b\d[\w.]*`,
};
const TOKEN = new RegExp(
  Object.values(KINDS)
    .map((pattern) => `(${pattern})`)
    .join('|'),
  'gm',
);

/** Its groups are the first three kinds: comments, variables and tags. */
const TEMPLATE_TOKEN = /(\{#[^]*?#\})|(\{\{[^]*?\}\})|(\{%[^]*?%\})/g;

export function highlight(text: string, isTemplate: boolean): HTMLElement[] {
  const lines = [h('code')];
  const put = (piece: string, kind?: string): void =>
    piece.split('\n').forEach((part, i) => {
      if (i > 0) lines.push(h('code'));
      if (part) lines.at(-1)!.append(kind ? h('span', kind, part) : part);
    });
  let end = 0;
  for (const match of text.matchAll(isTemplate ? TEMPLATE_TOKEN : TOKEN)) {
    put(text.slice(end, match.index));
    put(match[0], Object.keys(KINDS)[match.slice(1).findIndex(Boolean)]);
    end = match.index + match[0].length;
  }
  put(text.slice(end).replace(/\n$/, ''));
  return lines;
}
