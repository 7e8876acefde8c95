/** The tokens from a statement's start to the line end that closes it, without comments. */
export interface LogicalLine {
  readonly indent: number;
  readonly tokens: string[];
  /** Where each token starts in the text. */
  readonly offsets: number[];
  readonly first: number;
  readonly last: number;
  /** A problem with it has been reported. */
  readonly broken: boolean;
}

const NUMBER = /0[xob][\da-f_]+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[-+]?\d[\d_]*)?j?/iy;
const OPERATOR = /\.\.\.|->|(?:\*\*|\/\/|<<|>>|[-+*/%&|^@<>=!:])=?|[^]/y;
const STRING_PREFIX = /^(?:[rubft]|r[bft]|[bft]r)$/i;
/** No expression holds these words, so a bracket that is open when a line starts with one was never closed. */
const STATEMENT_START =
  /(?:async +)?(?:def|class|return|import|try|except|finally|while|with|elif|raise|pass|assert)(?![\w\x80-\uffff])/y;
const CLOSER: Record<string, string> = { '(': ')', '[': ']', '{': '}' };
/** Python's own limit is lower. */
const MAX_NESTED_STRINGS = 200;
/** Python's own limit. */
const MAX_NESTED_BRACKETS = 200;
/** Finding an unterminated string may scan to the end of the file. After this many, the rest is read as one string. */
const MAX_UNTERMINATED_STRINGS = 100;

const isDigit = (code: number): boolean => code >= 48 && code <= 57;
const isLetter = (code: number): boolean =>
  (code >= 97 && code <= 122) || code === 95 || (code >= 65 && code <= 90) || code > 127;
const isQuote = (code: number): boolean => code === 34 || code === 39;

export function isString(token: string): boolean {
  return isQuote(token.charCodeAt(token.length - 1));
}

export function isWord(token: string): boolean {
  return isLetter(token.charCodeAt(0)) && !isString(token);
}

export function isNumber(token: string): boolean {
  return isDigit(token.charCodeAt(0)) || (token[0] === '.' && isDigit(token.charCodeAt(1)));
}

/** How a token changes the depth of brackets. */
export function nesting(token: string): number {
  if (token.length !== 1) return 0;
  if (token === '(' || token === '[' || token === '{') return 1;
  return token === ')' || token === ']' || token === '}' ? -1 : 0;
}

export function lineFinder(text: string): (offset: number) => number {
  const starts = [0];
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  return (offset) => {
    let [low, high] = [0, starts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (starts[middle]! <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}

/** Splits source into logical lines. An unclosed bracket or string spoils its own statement and no other. */
export function scanLines(
  text: string,
  lineAt: (offset: number) => number,
  report: (offset: number, message: string) => void,
): LogicalLine[] {
  const lines: LogicalLine[] = [];
  let at = 0;
  /** Once one bracket has run to the end of the file, looking that far again would take quadratic time. */
  let skipsLookahead = false;
  let unterminated = 0;

  function skipIndent(): number {
    for (let width = 0; ; at++) {
      const code = text.charCodeAt(at);
      if (code === 32) width++;
      else if (code === 9) width += 8 - (width % 8);
      else if (code === 12) width = 0;
      else return width;
    }
  }

  while (at < text.length) {
    const indent = skipIndent();
    const tokens: string[] = [];
    const offsets: number[] = [];
    const open: number[] = [];
    let broken = false;
    let isTooDeep = false;
    /** Where the statement ends if its bracket turns out to be unclosed. */
    let fallbackEnd: { at: number; tokens: number } | undefined;

    while (at < text.length) {
      const code = text.charCodeAt(at);
      if (code === 32 || code === 9 || code === 12) at++;
      else if (code === 35) at = endOfLine(text, at);
      else if (code === 92 && text.charCodeAt(at + 1) === 10) at += 2;
      else if (code === 10) {
        if (open.length === 0) break;
        const here = at++;
        const isOutdented = skipIndent() <= indent && !')]}#\n'.includes(text[at] ?? '\n');
        STATEMENT_START.lastIndex = at;
        const isStatement = STATEMENT_START.test(text);
        if (isOutdented || isStatement) fallbackEnd ??= { at: here, tokens: tokens.length };
        if (isStatement || (skipsLookahead && fallbackEnd)) break;
      } else {
        const start = at;
        at = endOfToken(text, at, 0);
        let token = at < 0 ? '""' : text.slice(start, at);
        if (at < 0) {
          report(start, 'unterminated string');
          broken = true;
          at = ++unterminated > MAX_UNTERMINATED_STRINGS ? text.length : endOfLine(text, start);
          open.length = 0;
          token = JSON.stringify(text.slice(start, at));
        }
        const change = nesting(token);
        if (change > 0) open.push(start);
        else if (change < 0 && CLOSER[text[open.pop() ?? -1] ?? ''] !== token && !broken) {
          report(start, `unmatched "${token}"`);
          broken = true;
        }
        if (open.length > MAX_NESTED_BRACKETS) {
          if (!broken) report(start, 'too many nested brackets');
          broken = isTooDeep = true;
        }
        tokens.push(token);
        offsets.push(start);
      }
    }
    if (open.length > 0) {
      if (!broken) report(open[0]!, `"${text[open[0]!]}" was never closed`);
      broken = true;
      skipsLookahead ||= at >= text.length;
      if (fallbackEnd) {
        at = fallbackEnd.at;
        tokens.length = offsets.length = fallbackEnd.tokens;
      }
    }
    if (isTooDeep) {
      // Collapse the line to one token, because matching this many nested brackets would take quadratic time.
      tokens.splice(0, Infinity, JSON.stringify(text.slice(offsets[0], at)));
      offsets.length = 1;
    }
    if (tokens.length > 0) {
      const last = lineAt(Math.min(at, text.length - 1));
      lines.push({ indent, tokens, offsets, first: lineAt(offsets[0]!), last, broken });
    }
    at++;
  }
  return lines;
}

function endOfLine(text: string, at: number): number {
  const end = text.indexOf('\n', at);
  return end < 0 ? text.length : end;
}

/** The end of the token that starts at `start`, or -1 for a string without one. */
export function endOfToken(text: string, start: number, depth: number): number {
  let code = text.charCodeAt(start);
  if (isLetter(code)) {
    let at = start;
    do code = text.charCodeAt(++at);
    while (isLetter(code) || isDigit(code));
    if (!isQuote(code) || !STRING_PREFIX.test(text.slice(start, at))) return at;
    return endOfString(text, at, text.slice(start, at), depth);
  }
  if (isQuote(code)) return endOfString(text, start, '', depth);
  if (code === 40 || code === 41 || code === 44 || code === 91 || code === 93) return start + 1;
  const pattern = isDigit(code) || (code === 46 && isDigit(text.charCodeAt(start + 1))) ? NUMBER : OPERATOR;
  pattern.lastIndex = start;
  pattern.test(text);
  return pattern.lastIndex;
}

function endOfString(text: string, start: number, prefix: string, depth: number): number {
  if (depth > MAX_NESTED_STRINGS) return -1;
  const quote = text.charCodeAt(start);
  const isTripled = (at: number): boolean =>
    text.charCodeAt(at + 1) === quote && text.charCodeAt(at + 2) === quote;
  const isLong = isTripled(start);
  const hasFields = prefix !== '' && /[ft]/i.test(prefix);
  for (let at = start + (isLong ? 3 : 1); at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === quote) {
      if (!isLong) return at + 1;
      if (isTripled(at)) return at + 3;
    } else if (code === 92) {
      if (!hasFields || text[at + 1] !== '{') at++;
    } else if (code === 10 && !isLong) return -1;
    else if (code === 123 && hasFields) {
      at = text[at + 1] === '{' ? at + 1 : endOfField(text, at, depth + 1) - 1;
      if (at < 0) return -1;
    }
  }
  return -1;
}

/** The end of an f-string's `{…}`, which since Python 3.12 may hold any expression, quotes included. */
export function endOfField(text: string, start: number, depth: number): number {
  if (depth > MAX_NESTED_STRINGS) return -1;
  let brackets = 0;
  let inFormat = false;
  for (let at = start + 1; at > 0 && at < text.length;) {
    const char = text[at]!;
    if (brackets === 0 && char === '}') return at + 1;
    if (inFormat) at = char === '{' ? endOfField(text, at, depth + 1) : at + 1;
    else if (char === '#') at = endOfLine(text, at);
    else if (brackets === 0 && char === ':') inFormat = true;
    else {
      brackets += nesting(char);
      at = endOfToken(text, at, depth);
    }
  }
  return -1;
}
