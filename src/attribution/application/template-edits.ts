import { diffArrays } from 'diff';
import type { Followed } from '../../python/follow-lines.ts';
import { linesOfToken, tokensOf, type TemplateToken } from './template-file.ts';

/** Beyond this many differing lines, no line is followed. */
const MAX_EDITS = 2000;

const tagCount = (text: string): number => text.split('{%').length - 1;

/** Follows a template's lines through an edit. */
export function followTemplateLines(before: string, after: string): Followed {
  // While the tags stay as they are, a `</div>` cannot be taken for the one in another branch.
  const keepsTags = tagCount(before) === tagCount(after);
  const keysOf = (text: string): string[] => {
    let tags = 0;
    return text.split('\n').map((line) => (keepsTags ? `${(tags += tagCount(line))} ${line}` : line));
  };
  const lines = new Map<number, number>();
  let [from, to] = [1, 1];
  for (const { added, removed, count } of diffArrays(keysOf(before), keysOf(after), {
    maxEditLength: MAX_EDITS,
  }) ?? []) {
    for (let i = 0; i < count && !added && !removed; i++) lines.set(from + i, to + i);
    if (!added) from += count;
    if (!removed) to += count;
  }
  return { map: (line) => lines.get(line), edited: new Set(before === after ? [] : ['']) };
}

/** Block tags that render what they enclose each time, if at all. Any other may keep or inspect it. */
const PLAIN_BLOCKS =
  /^(if|for|with|block|macro|call|filter|autoescape|spaceless|localize|language|ifchanged)$/;
/** Tags that accept any string or number wherever they accept one. */
const TAKES_ANY_CONSTANT = /^(if|elif|include|url|static|trans|translate)$/;

const NAME = String.raw`(?!(?:and|or|not|in|is|if|else)\b)[A-Za-z]\w*(?:\.[A-Za-z]\w*)*`;
const OPERAND = String.raw`(?:${NAME}|0|"")`;
const TERM = String.raw`(?:not )*${OPERAND}(?: (?:[=!]=|[<>]=?|(?:not )?in) ${OPERAND})?`;
// What both engines are sure to compile, as `shapeOf` writes it.
const SURE_VARIABLE = new RegExp(String.raw`^\{\{ *${OPERAND} *\}\}$`);
const SURE_CONDITION = new RegExp(String.raw`^\{% *(?:el)?if ${TERM}(?: (?:and|or) ${TERM})* *%\}$`);

const DELIMITER = /\{[{%#]|[}%#]\}/;
/** Jinja changes a macro's signature if these are named anywhere in it. */
const MACRO_WORD = /\b(caller|varargs|kwargs)\b/;

/** The text and variables between two tags, which are rendered together, and the tag after them. */
interface Stretch {
  readonly content: TemplateToken[];
  tag?: TemplateToken;
}

/**
 * For each place where two versions differ, lines of the old one that a test renders if it gets to that place.
 * Undefined if the edit can matter to a test that does not: it may break the template, or change its structure.
 */
export function editedPlaces(
  before: string,
  after: string,
  syntax: 'django' | 'jinja',
): number[][] | undefined {
  const [old, now] = [stretchesOf(tokensOf(before, syntax)), stretchesOf(tokensOf(after, syntax))];
  if (old.length !== now.length || tagCount(before) !== tagCount(after)) return undefined;
  const names = new Set(old.flatMap(({ tag }) => tag?.name ?? []));
  const closesUnknown = (name: string): boolean => /^(end|\/)/.test(name) && !names.has(name.slice(3));
  if ([...names].some(closesUnknown)) return undefined;

  const places: number[][] = [];
  const conditions: TemplateToken[] = [];
  let obscureBlocks = 0;
  for (const [index, { content, tag }] of old.entries()) {
    const other = now[index]!;
    if (textOf(content) !== textOf(other.content)) {
      if (obscureBlocks > 0 || !isLocalEdit(content, other.content)) return undefined;
      places.push(content.flatMap(linesOfToken));
    }
    if (!tag || !other.tag) continue;
    if (tag.name === 'if') conditions.push(tag);
    if (tag.text !== other.tag.text) {
      // Django does not say whether an `elif` was tried.
      const start = tag.name === 'elif' ? conditions.at(-1) : tag;
      if (!start || obscureBlocks > 0 || names.has('endtrans') || !isLocalTagEdit(tag, other.tag))
        return undefined;
      places.push(linesOfToken(start));
    }
    if (tag.name === 'endif') conditions.pop();
    const block = tag.name.replace(/^end/, '');
    if (names.has(`end${block}`) && !PLAIN_BLOCKS.test(block)) obscureBlocks += block === tag.name ? 1 : -1;
  }
  return places;
}

function stretchesOf(tokens: readonly TemplateToken[]): Stretch[] {
  const stretches: Stretch[] = [{ content: [] }];
  for (const token of tokens) {
    if (token.kind !== 'tag') stretches.at(-1)!.content.push(token);
    else {
      stretches.at(-1)!.tag = token;
      stretches.push({ content: [] });
    }
  }
  return stretches;
}

const textOf = (tokens: readonly TemplateToken[]): string => tokens.map(({ text }) => text).join('');

function isLocalEdit(before: readonly TemplateToken[], after: readonly TemplateToken[]): boolean {
  const isObscure = ({ kind, text }: TemplateToken): boolean =>
    kind === 'text' ? DELIMITER.test(text) : kind === 'variable' && MACRO_WORD.test(text);
  const compiled = new Set(before.map(shapeOf));
  const compiles = (token: TemplateToken): boolean =>
    token.kind !== 'variable' || compiled.has(shapeOf(token)) || SURE_VARIABLE.test(shapeOf(token));
  return ![...before, ...after].some(isObscure) && after.every(compiles);
}

function isLocalTagEdit(before: TemplateToken, after: TemplateToken): boolean {
  if (before.name !== after.name || MACRO_WORD.test(before.text + after.text)) return false;
  const isAlike = TAKES_ANY_CONSTANT.test(before.name) && shapeOf(before) === shapeOf(after);
  return isAlike || SURE_CONDITION.test(shapeOf(after));
}

/** A token without the strings, numbers and attribute names, which cannot keep it from compiling. */
function shapeOf({ text }: TemplateToken): string {
  return text.replace(
    /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![\w.])[1-9]\d*\b|(?<=\w)\.[A-Za-z]\w*/g,
    (part) => {
      if (!/^["']/.test(part)) return part.startsWith('.') ? '.a' : '0';
      // Django resolves a relative path as it compiles.
      return /^.\.|[\\{}\n]/.test(part) ? part : '""';
    },
  );
}
