import { WhoTestsError } from '../../errors.ts';
import { definedName, eachStatement, firstLineOf, lastOf, type Outline, type Statement } from '../outline.ts';
import { isCatchAll } from './reachable.ts';
import { pythonRegex } from './regex.ts';
import type { Exclusions } from '../structure-types.ts';
import { millisecondsFor, tooComplex, withinTime } from '../time-limit.ts';

// coverage.py's documented defaults, spelled so that blank lines and long lines do not take quadratic time.
const pragma = (word: string): string =>
  String.raw`#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(${word}|${word.toUpperCase()})`;
export const NO_COVER = pragma('cover');
const EXCLUDED = [
  NO_COVER,
  String.raw`^[^\S\n]*(?![^\S\n])(?=.*\.\.\.|.*[:\])][^\S\n]*$)(((async )?def .*?)?(?<![\])])[\])]+(\s*->.*?)?:\s*)?\.\.\.\s*(#|$)`,
  String.raw`^[^\S\n]*if (typing\.)?TYPE_CHECKING:`,
];
const PARTIAL = [pragma('branch')];
const ALWAYS_PARTIAL = [String.raw`^[^\S\n]*(while|if) (True|1|False|0):`];
const DEFAULTS = new Set([...EXCLUDED, ...PARTIAL, ...ALWAYS_PARTIAL]);
/** The default patterns are always quick on a text this short, so it skips the time limit, which has to start a thread. */
const SMALL_TEXT = 20_000;

const compiledPatterns = new Map<string, RegExp>();

/** The lines that coverage.py leaves out: those that match, with the blocks and definitions that they open. */
export function excludedLines(
  text: string,
  outline: Outline,
  startOf: (line: number) => number,
  compiled: ReadonlySet<number>,
  { lines = EXCLUDED, also = [] }: Exclusions,
): Set<number> {
  const excluded = matchingLines(text, outline, startOf, [...lines, ...also]);
  if (excluded.size === 0) return excluded;
  const exclude = (first: number, last: Statement): void => {
    for (let line = first, end = last.on.last; line <= end; line++) excluded.add(line);
  };
  const catchAlls: Statement[] = [];
  eachStatement(outline.body, (statement) => {
    if (!statement.isClause) return;
    const first = definedName(statement) ? firstLineOf(statement) : statement.on.first;
    for (let line = first; line <= statement.on.first; line++) {
      if (!excluded.has(line)) continue;
      exclude(first, lastOf(statement.body.at(-1) ?? statement));
      return false;
    }
    if (statement.keyword === 'case' && isCatchAll(statement)) catchAlls.push(statement);
  });
  // As with `else`, a catch-all case is excluded when its whole body is.
  for (const { body, on } of catchAlls) {
    const inside: number[] = [];
    eachStatement(body, (statement) => void inside.push(statement.on.first));
    const counted = inside.filter((line) => compiled.has(line));
    if (counted.length > 0 && counted.every((line) => excluded.has(line))) excluded.add(on.first);
  }
  return excluded;
}

/** The lines whose branches need not all be taken. */
export function noBranchLines(
  text: string,
  outline: Outline,
  startOf: (line: number) => number,
  { partialBranches = PARTIAL, partialAlso = [] }: Exclusions,
): Set<number> {
  return matchingLines(text, outline, startOf, [...partialBranches, ...partialAlso, ...ALWAYS_PARTIAL]);
}

function matchingLines(
  text: string,
  { lineAt }: Outline,
  startOf: (line: number) => number,
  patterns: readonly string[],
): Set<number> {
  const lines = new Set<number>();
  if (patterns.length === 0) return lines;
  const regex = anyOf(patterns);
  const own = patterns.filter((pattern) => !DEFAULTS.has(pattern));
  const find = () => [...text.matchAll(regex)];
  const isQuick = own.length === 0 && text.length < SMALL_TEXT;
  const matches = isQuick ? find() : withinTime(millisecondsFor(text), find, () => tooSlow(own, text));
  for (const match of matches) {
    const last = lineAt(match.index + match[0].length);
    for (let line = lineAt(match.index); line <= last; line++) lines.add(startOf(line));
  }
  return lines;
}

function tooSlow(own: readonly string[], text: string): WhoTestsError {
  if (own.length === 0) return tooComplex(text);
  return new WhoTestsError(
    'bad-config',
    `One of the coverage patterns ${own.map((pattern) => `"${pattern}"`).join(', ')} takes too long to match.`,
    "Remove its nested repeats, such as (a+)+, in the report section of coverage.py's configuration.",
  );
}

function anyOf(patterns: readonly string[]): RegExp {
  const joined = patterns.map((pattern) => `(?:${pattern})`).join('|');
  let regex = compiledPatterns.get(joined);
  if (!regex) {
    // One by one first, so that an error names the pattern at fault.
    patterns.forEach((pattern) => pythonRegex(pattern));
    compiledPatterns.set(joined, (regex = pythonRegex(joined)));
  }
  return regex;
}
