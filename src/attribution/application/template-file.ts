import type { SourceFile, Structure } from '../../python/structure-types.ts';
import { sortedSet, type LineRange } from '../lines.ts';

export interface TemplateToken {
  readonly kind: 'text' | 'variable' | 'tag' | 'comment';
  /** With its delimiters. */
  readonly text: string;
  /** A tag's first word. */
  readonly name: string;
  readonly first: number;
  readonly last: number;
}

const DJANGO_TOKEN = /\{%.*?%\}|\{\{.*?\}\}|\{#.*?#\}/g;
// A Jinja tag may take several lines. It stops short of another's start, so that a stray `{{` swallows no tag.
const JINJA_TOKEN = /\{%(?:(?!\{%)[^])*?%\}|\{\{(?:(?!\{[{%])[^])*?\}\}|\{#[^]*?#\}/g;
const KINDS = { '%': 'tag', '{': 'variable', '#': 'comment' } as const;

/** Tags that only divide or close a block. */
const NO_STATEMENT = /^(end.*|else|elif|empty|plural|pluralize|raw|comment)$/;

/** Jinja's rules read nearly every Django template rightly too, so they serve where the engine is not known. */
export function tokensOf(source: string, syntax: 'django' | 'jinja' = 'jinja'): TemplateToken[] {
  const tokens: TemplateToken[] = [];
  let [end, line] = [0, 1];
  const add = (kind: TemplateToken['kind'], text: string): void => {
    const first = line;
    line += text.split('\n').length - 1;
    const name = kind === 'tag' ? /^\{%[-+]?\s*([^\s(%]*?)(?=[\s(]|[-+]?%)/.exec(text)?.[1] : '';
    if (text) tokens.push({ kind, text, name: name ?? '', first, last: line });
  };
  for (const { 0: text, index } of source.matchAll(syntax === 'django' ? DJANGO_TOKEN : JINJA_TOKEN)) {
    add('text', source.slice(end, index));
    add(KINDS[text[1] as keyof typeof KINDS], text);
    end = index + text.length;
  }
  add('text', source.slice(end));
  return tokens;
}

/** The lines on which a token has more than white space. */
export function linesOfToken({ text, first }: TemplateToken): number[] {
  return text.split('\n').flatMap((line, index) => (line.trim() ? first + index : []));
}

/** A template in the form of a Python file without definitions, so that the same code can answer for both. */
export function templateFile(path: string, text: string, hash: string): SourceFile {
  let structure: Structure | undefined;
  return {
    path,
    text,
    hash,
    isTemplate: true,
    get structure() {
      return (structure ??= structureOf(tokensOf(text)));
    },
    get countable() {
      return this.structure;
    },
  };
}

/** Its statements are an estimate, for the versions that no engine has compiled. */
function structureOf(tokens: readonly TemplateToken[]): Structure {
  const lines: number[] = [];
  const spans: LineRange[] = [];
  const addSpan = (first: number, last: number): void => {
    if (first === last) return;
    const [start, end] = spans.at(-1) ?? [0, 0];
    if (first <= end) spans[spans.length - 1] = [start, last];
    else spans.push([first, last]);
  };
  let [extendsAnother, depth] = [false, 0];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index]!;
    const { kind, name } = token;
    // Of a template that extends another, only the insides of blocks and macros are rendered.
    const isRendered = !extendsAnother || depth > 0;
    if (kind === 'text' && isRendered) lines.push(...linesOfToken(token));
    else if (kind !== 'comment' && isRendered && !NO_STATEMENT.test(name)) lines.push(token.first);
    // Jinja makes one statement of all the text that `trans` encloses.
    if (name === 'comment' || name === 'trans') index = closingOf(tokens, index) ?? index;
    if (kind !== 'text' && kind !== 'comment' && name !== 'comment')
      addSpan(token.first, tokens[index]!.last);
    extendsAnother ||= name === 'extends';
    depth += /^(block|macro)$/.test(name) ? 1 : /^end(block|macro)$/.test(name) ? -1 : 0;
  }
  const isInsideSpan = (line: number): boolean => spans.some(([first, last]) => first < line && line <= last);
  const statements = [...sortedSet(lines)].filter((line) => !isInsideSpan(line));
  return { statements, spans, excluded: [], branches: [], definitions: [], imports: [], syntaxErrors: [] };
}

/** The index of the end tag for a tag that does not nest. */
function closingOf(tokens: readonly TemplateToken[], start: number): number | undefined {
  const { name } = tokens[start]!;
  for (let index = start + 1; index < tokens.length && tokens[index]!.name !== name; index++) {
    if (tokens[index]!.name === `end${name}`) return index;
  }
  return undefined;
}
