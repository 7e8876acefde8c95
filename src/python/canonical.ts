import { endOfField, endOfToken, isNumber, isString, nesting } from './lines.ts';
import { docstringOf, type Statement } from './outline.ts';
import { closerOf, findOutside, isName, unwrapped } from './tokens.ts';

/** Operators that bind more loosely than any expression: parentheses between two of them change nothing. */
const LOOSE_BEFORE = /^(?:[([{,:]|->|(?:\*\*|\/\/|<<|>>|[-+*/%&|^@])?=)$/;
const LOOSE_AFTER = new Set([')', ']', '}', ',', ':', '=', 'as']);
const LEADING = new Set(
  'return if elif while assert with del for except raise yield match case async'.split(' '),
);
/** After these, a bare tuple means what one in parentheses does. */
const TAKES_TUPLE = new Set(['=', 'return', 'with', 'del', 'for', 'in', 'except', 'import', 'yield']);

/** Finding redundant brackets takes a pass for each level. In a longer statement, a change to them counts as an edit. */
const MAX_TIDIED_TOKENS = 20_000;

/** A statement's own tokens as text that is the same however a formatter lays them out. */
export function canonical(statement: Statement): string {
  const { tokens, keyword } = statement;
  const kept: string[] = [];
  const dropped =
    tokens.length > 2 && tokens.length <= MAX_TIDIED_TOKENS ? redundantTokens(tokens, keyword) : undefined;
  for (let i = 0; i < tokens.length; i++) {
    if (dropped?.has(i)) continue;
    const token = tokens[i]!;
    if (isString(token)) {
      const text = canonicalString(token);
      const kind = text.slice(0, text.indexOf('"') + 1);
      if (i > 0 && isString(tokens[i - 1]!) && kept.at(-1)!.startsWith(kind)) {
        kept.push(kept.pop()!.slice(0, -1) + text.slice(kind.length));
      } else kept.push(text);
    } else kept.push(isNumber(token) ? canonicalNumber(token) : token);
  }
  return kept.join(' ');
}

/** The docstring of a module, class or function, without the white space that formatters adjust. */
export function documentation(body: readonly Statement[]): string {
  const docstring = docstringOf(body);
  if (!docstring) return '';
  const [first = '', ...rest] = unwrapped(docstring.tokens)
    .map((token) => canonicalString(token, '\n').slice(1, -1))
    .join('')
    .split('\n');
  const margin = rest.reduce((least, line) => Math.min(least, /\S/.exec(line)?.index ?? least), Infinity);
  return [first, ...rest.map((line) => line.slice(margin))]
    .map((line) => line.trimEnd())
    .join('\n')
    .trim();
}

/** Trailing commas and parentheses that mean nothing. */
function redundantTokens(tokens: readonly string[], keyword: string): Set<number> | undefined {
  let redundant: Set<number> | undefined;
  const loopIn = keyword === 'for' ? findOutside(tokens, 'in') : -1;
  const open: number[] = [];
  for (let close = 0; close < tokens.length; close++) {
    const change = nesting(tokens[close]!);
    if (change > 0) open.push(close);
    const at = change < 0 ? open.pop() : undefined;
    if (at === undefined) continue;
    const before = tokens[at - 1];
    const follows = before !== undefined && !(at === 1 && LEADING.has(keyword));
    const isApplied = follows && (isName(before) || nesting(before) < 0 || isString(before));
    const hasTrailingComma = tokens[close - 1] === ',';
    const isGroup = tokens[at] === '(' && !isApplied;
    if (keyword === 'class' && open.length === 0 && close === at + 1)
      (redundant ??= new Set()).add(at).add(close);
    if (!hasTrailingComma && !isGroup) continue;

    const inner = tokens.slice(at + 1, hasTrailingComma ? close - 1 : close);
    const isList = findOutside(inner, ',') >= 0;
    const isItems = before === 'import' || (before === 'with' && close === tokens.length - 1);
    const commaMakesTuple = !isList && !isItems && (isGroup || (tokens[at] === '[' && isApplied));
    if (hasTrailingComma && !commaMakesTuple) (redundant ??= new Set()).add(close - 1);
    if (!isGroup || inner.length === 0 || findOutside(inner, 'for') >= 0) continue;

    const endsSlot = close === tokens.length - 1 || close + 1 === loopIn;
    const startsSlot = at === 0 || at - 1 === loopIn || (at <= 2 && LEADING.has(before!));
    let isRedundant: boolean;
    if (isList || hasTrailingComma) {
      const isWhole = open.length === 0 && (endsSlot || tokens[close + 1] === '=');
      isRedundant = isWhole && (at === 0 || (TAKES_TUPLE.has(before!) && (before !== 'in' || startsSlot)));
    } else {
      isRedundant =
        isItems ||
        isAtom(inner) ||
        ((startsSlot || LOOSE_BEFORE.test(before!)) && (endsSlot || LOOSE_AFTER.has(tokens[close + 1]!)));
    }
    if (isRedundant) (redundant ??= new Set()).add(at).add(close);
  }
  return redundant;
}

function isAtom(tokens: readonly string[]): boolean {
  if (tokens.length === 1) return tokens[0] !== 'yield';
  return tokens.every(isString) || (nesting(tokens[0]!) > 0 && closerOf(tokens, 0) === tokens.length - 1);
}

function canonicalNumber(token: string): string {
  if (token.length === 1) return token;
  const lower = token.toLowerCase().replaceAll('_', '');
  if (lower.startsWith('0x')) return lower;
  return lower
    .replace('e+', 'e')
    .replace(/^\./, '0.')
    .replace(/\.(?!\d)/, '.0');
}

/** A string literal with one kind of quotes, prefix and escapes. */
function canonicalString(token: string, lineEnd = '\\n'): string {
  const start = token.search(/['"]/);
  const prefix = token.slice(0, start).toLowerCase();
  const width = token.length - start >= 6 && token[start + 1] === token[start] ? 3 : 1;
  const content = token.slice(start + width, -width);
  const isRaw = prefix.includes('r');
  const literal = (text: string): string =>
    text.replace(/\\[^]?|["\n]/g, (piece) => {
      if (piece[0] !== '\\') return piece === '"' ? '\\"' : lineEnd;
      if (isRaw) return `\\\\${piece === '\\\\' ? piece : literal(piece.slice(1))}`;
      if (piece === '\\\n') return '';
      if (piece === "\\'") return "'";
      return /[\\"abfnrtv0-7xNuU]/.test(piece[1] ?? '') ? piece : `\\${piece}`;
    });
  const kind = prefix.replace(/[ru]/, '');
  if (kind !== 'f' && kind !== 't') return `${kind}"${literal(content)}"`;
  let text = '';
  let from = 0;
  for (let at = content.indexOf('{'); at >= 0; at = content.indexOf('{', from)) {
    const isField = content[at + 1] !== '{';
    const end = isField ? endOfField(content, at, 0) : at + 2;
    if (end < 0) break;
    const field = content.slice(at, end);
    text += literal(content.slice(from, at)) + (isField && kind === 'f' ? canonicalField(field) : field);
    from = end;
  }
  return `${kind}"${text}${literal(content.slice(from))}"`;
}

function canonicalField(field: string): string {
  const tokens: string[] = [];
  let at = 1;
  for (let depth = 0; depth > 0 || !/^(?:[:}]|![^=])/.test(field.slice(at, at + 2));) {
    const end = endOfToken(field, at, 0);
    if (end <= at || end >= field.length) return field;
    const token = field.slice(at, end);
    // `{a = }` prints its own text.
    if (token === '#' || (depth === 0 && token === '=')) return field;
    if (token.trim() !== '') tokens.push(isString(token) ? canonicalString(token) : token);
    depth += nesting(token);
    at = end;
  }
  return `{ ${tokens.join(' ')} ${field.slice(at)}`;
}
