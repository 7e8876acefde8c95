import { WhoTestsError } from '../../errors.ts';

const WORD = String.raw`\p{L}\p{N}_`;
const ESCAPES: Record<string, string> = {
  A: '(?<![^])',
  Z: '(?![^])',
  z: '(?![^])',
  b: `(?:(?<=[${WORD}])(?![${WORD}])|(?<![${WORD}])(?=[${WORD}]))`,
  B: `(?:(?<=[${WORD}])(?=[${WORD}])|(?<![${WORD}])(?![${WORD}]))`,
  w: `[${WORD}]`,
  W: `[^${WORD}]`,
};
const ESCAPE = String.raw`\\(?:x\w\w|u\w{4}|U\w{8}|0[0-7]{0,2}|[0-7]{3}|\d\d?|[^])`;
const PIECE = new RegExp(
  String.raw`${ESCAPE}|\[\^?\]?(?:\\[^]|[^\]\\])*\]|\(\?#[^)]*\)|\(\?P=\w+\)|\(\?[aiLmsux]*(?:-[imsx]+)?[:)]|` +
    String.raw`\(\?(?:P<\w+>|<?[=!]|>)|(?:[*+?]|\{(?:\d+,?\d*|,\d*)\})[?+]?|[^]`,
  'uy',
);

/**
 * A regular expression in Python's syntax, compiled as with `re.MULTILINE`. Atomic groups and possessive
 * repeats become ordinary ones, which can only match more.
 */
export function pythonRegex(pattern: string): RegExp {
  const flags = [''];
  let source = '';
  for (let at = 0; at < pattern.length;) {
    PIECE.lastIndex = at;
    const piece = PIECE.exec(pattern)![0];
    at += piece.length;
    const active = flags.at(-1) ?? '';
    const change = /^\(\?([aiLmsux]*)(?:-(\w+))?([:)])$/.exec(piece);
    if (change) {
      const [, on, off = '', end] = change;
      if (end === ')') flags.pop();
      else source += '(?:';
      flags.push([...(active + on)].filter((flag) => !off.includes(flag)).join(''));
    } else if (active.includes('x') && /^[\s#]$/.test(piece)) {
      if (piece === '#') at = `${pattern}\n`.indexOf('\n', at);
    } else {
      if (piece === ')') flags.pop();
      else if (piece[0] === '(' && !piece.endsWith(')')) flags.push(active);
      source += translate(piece, active);
    }
  }
  try {
    return new RegExp(source, 'gmu');
  } catch (error) {
    throw new WhoTestsError(
      'bad-config',
      `The coverage pattern "${pattern}" cannot be used: ${(error as Error).message.split(': ').at(-1)}.`,
      "Correct it in the report section of coverage.py's configuration.",
    );
  }
}

function translate(piece: string, flags: string): string {
  if (piece[0] === '\\') return ESCAPES[piece.slice(1)] ?? escape(piece);
  if (piece[0] === '[' && piece.length > 1) return characterSet(piece, flags.includes('i'));
  if (piece.startsWith('(?#')) return '';
  if (piece.startsWith('(?P=')) return `\\k<${piece.slice(4, -1)}>`;
  if (piece[0] === '(') return piece.replace('?P<', '?<').replace('?>', '?:');
  if (piece === '.') return flags.includes('s') ? '[^]' : '[^\\n]';
  if (piece === '{' || piece === '}' || piece === ']') return `\\${piece}`;
  if (/^[*+?{]/.test(piece)) return piece.replace('{,', '{0,').replace(/(?<=.)\+$/, '');
  const cases = piece.toLowerCase() + piece.toUpperCase();
  return flags.includes('i') && cases !== piece + piece ? `[${cases}]` : piece;
}

function escape(piece: string): string {
  const rest = piece.slice(1);
  const point = (code: number): string => `\\u{${code.toString(16)}}`;
  if (/^(?:0[0-7]*|[0-7]{3})$/.test(rest)) return point(parseInt(rest, 8));
  if (rest[0] === 'U') return point(parseInt(rest.slice(1), 16));
  if (rest === 'a') return point(7);
  return rest === '' || /^[a-z\d]/i.test(rest) ? piece : point(rest.codePointAt(0)!);
}

function characterSet(piece: string, ignoreCase: boolean): string {
  const negation = piece[1] === '^' ? '^' : '';
  const members = piece
    .slice(1 + negation.length, -1)
    .replace(new RegExp(String.raw`(?<=\\[wdsWDS])-|-(?=\\[wdsWDS])|^-|-$|${ESCAPE}|\]`, 'gu'), (member) => {
      if (member[0] !== '\\') return `\\${member}`;
      return member === '\\w' ? WORD : escape(member);
    });
  const letters = ignoreCase ? (piece.replace(/\\./g, '').match(/[a-z]-[a-z]|[a-z]/gi) ?? []).join('') : '';
  return `[${negation}${members}${letters.toLowerCase()}${letters.toUpperCase()}]`;
}
