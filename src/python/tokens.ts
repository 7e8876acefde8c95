import { isWord, nesting } from './lines.ts';

export const KEYWORDS: ReadonlySet<string> = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from
   global if import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

export function isName(token: string | undefined): token is string {
  return token !== undefined && isWord(token) && !KEYWORDS.has(token);
}

/** The index of the first `wanted` outside brackets and lambdas' parameters, or -1. */
export function findOutside(tokens: readonly string[], wanted: string, from = 0): number {
  let depth = 0;
  let lambdas = 0;
  for (let i = from; i < tokens.length; i++) {
    const token = tokens[i]!;
    if (depth === 0) {
      if (lambdas === 0 && token === wanted) return i;
      if (token === 'lambda') lambdas++;
      else if (token === ':' && lambdas > 0) lambdas--;
    }
    depth += nesting(token);
  }
  return -1;
}

/** The parts between the separators that stand outside brackets. */
export function splitOutside(tokens: readonly string[], separator: string): string[][] {
  const parts: string[][] = [];
  for (let from = 0; from < tokens.length;) {
    const found = findOutside(tokens, separator, from);
    const end = found < 0 ? tokens.length : found;
    parts.push(tokens.slice(from, end));
    from = end + 1;
  }
  return parts;
}

/** The index of the bracket that closes the one at `open`; past the end when none does. */
export function closerOf(tokens: readonly string[], open: number): number {
  let i = open;
  for (let depth = 0; i < tokens.length; i++) if ((depth += nesting(tokens[i]!)) <= 0) break;
  return i;
}

/** An expression without the parentheses around the whole of it. */
export function unwrapped(tokens: readonly string[]): readonly string[] {
  let inner = tokens;
  while (inner[0] === '(' && inner.length > 2 && closerOf(inner, 0) === inner.length - 1) {
    inner = inner.slice(1, -1);
  }
  return inner;
}
