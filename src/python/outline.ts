import { isString, lineFinder, scanLines, type LogicalLine } from './lines.ts';
import type { SyntaxProblem } from './structure-types.ts';
import { findOutside, isName, KEYWORDS, unwrapped } from './tokens.ts';

/** A simple statement, a decorator, or one clause of a compound statement. */
export interface Statement {
  /** Its first keyword, less `async`; `@` for a decorator; empty for an assignment or expression. */
  readonly keyword: string;
  /** For a clause, the header without its colon. */
  readonly tokens: readonly string[];
  /** The logical line that holds it. `if a: b` is two statements on one. */
  readonly on: LogicalLine;
  /** The index of its first token in that line. */
  readonly from: number;
  readonly isClause: boolean;
  readonly body: readonly Statement[];
  /** The `elif`, `except`, `else` and `finally` clauses that continue it. */
  readonly clauses: readonly Statement[];
  readonly decorators: readonly Statement[];
}

/** A file as a tree of statements. */
export interface Outline {
  readonly body: readonly Statement[];
  readonly lines: readonly LogicalLine[];
  /** Problems with brackets, strings, indentation and the order of clauses. */
  readonly problems: readonly SyntaxProblem[];
  readonly lineAt: (offset: number) => number;
  readonly problemAt: (offset: number, message: string) => SyntaxProblem;
}

type Draft = { -readonly [Key in keyof Statement]: Statement[Key] };

const NONE: readonly Statement[] = [];
const OPENERS = new Set(['if', 'for', 'while', 'try', 'with', 'def', 'class']);
/** The clauses that each continuing clause may follow. */
const FOLLOWS = new Map([
  ['elif', ['if', 'elif']],
  ['else', ['if', 'elif', 'for', 'while', 'except']],
  ['except', ['try', 'except']],
  ['finally', ['try', 'except', 'else']],
]);
/** Python's own limit. Deeper blocks are read as part of the last one. */
const MAX_DEPTH = 100;

/** Nests logical lines by their indentation, so that a broken statement never hides the ones around it. */
export function readOutline(text: string): Outline {
  const lineAt = lineFinder(text);
  const problems: SyntaxProblem[] = [];
  const problemAt = (offset: number, message: string): SyntaxProblem => ({
    line: lineAt(offset),
    column: offset === 0 ? 1 : offset - text.lastIndexOf('\n', offset - 1),
    message,
  });
  const lines = scanLines(text, lineAt, (offset, message) => problems.push(problemAt(offset, message)));
  let next = 0;

  function complain(line: LogicalLine, message: string, token = 0): void {
    if (!line.broken) problems.push(problemAt(line.offsets[token]!, message));
  }

  function readBlock(outerIndent: number, depth: number, isMatch: boolean): Statement[] {
    const block: Draft[] = [];
    let indent = depth === 0 ? 0 : lines[next]!.indent;
    let decorators: Statement[] = [];
    while (next < lines.length && lines[next]!.indent > outerIndent) {
      const line = lines[next++]!;
      if (line.indent !== indent && !lines[next - 2]?.broken) complain(line, 'unexpected indentation');
      indent = line.indent;
      const keyword = keywordOf(line.tokens, 0, isMatch);
      if (keyword === '@') {
        decorators.push(statement(line, keyword, 0, line.tokens.length, false));
        continue;
      }
      if (decorators.length > 0 && keyword !== 'def' && keyword !== 'class') {
        complain(line, 'expected "def" or "class" after a decorator');
        decorators = [];
      }
      if (!opensBlock(keyword)) {
        readSimple(line, 0, block);
        continue;
      }
      const clause = readClause(line, keyword, depth);
      if (decorators.length > 0) [clause.decorators, decorators] = [decorators, []];
      const head = block.at(-1);
      const follows = FOLLOWS.get(keyword);
      if (head && follows?.includes((head.clauses.at(-1) ?? head).keyword)) {
        if (head.clauses === NONE) head.clauses = [];
        (head.clauses as Statement[]).push(clause);
      } else {
        if (follows) complain(line, `unexpected "${keyword}"`);
        block.push(clause);
      }
    }
    if (decorators.length > 0) complain(decorators[0]!.on, 'expected "def" or "class" after a decorator');
    for (const { keyword, clauses, on } of block) {
      if (keyword === 'try' && clauses.length === 0) complain(on, 'expected "except" or "finally"');
    }
    return block;
  }

  function readClause(line: LogicalLine, keyword: string, depth: number): Draft {
    const colon = findOutside(line.tokens, ':');
    const clause = statement(line, keyword, 0, colon < 0 ? line.tokens.length : colon, true);
    if (colon < 0) complain(line, 'expected ":"', line.tokens.length - 1);
    if (colon >= 0 && colon < line.tokens.length - 1) clause.body = readSimple(line, colon + 1, []);
    else if (depth >= MAX_DEPTH) complain(line, 'too many levels of indentation');
    else if ((lines[next]?.indent ?? 0) > line.indent) {
      clause.body = readBlock(line.indent, depth + 1, keyword === 'match');
    } else if (colon >= 0) complain(line, 'expected an indented block', colon);
    return clause;
  }

  return { body: readBlock(-1, 0, false), lines, problems, lineAt, problemAt };
}

function opensBlock(keyword: string): boolean {
  return OPENERS.has(keyword) || FOLLOWS.has(keyword) || keyword === 'match' || keyword === 'case';
}

function keywordOf(tokens: readonly string[], from: number, inMatch: boolean): string {
  const first = tokens[from] === 'async' ? (tokens[from + 1] ?? '') : tokens[from]!;
  if (first === '@' || KEYWORDS.has(first)) return first;
  if (first === 'match') return from === 0 && tokens.at(-1) === ':' ? first : '';
  return first === 'case' && inMatch ? first : '';
}

function readSimple(line: LogicalLine, start: number, into: Draft[]): Draft[] {
  for (let from = start; from < line.tokens.length;) {
    const semicolon = line.tokens.indexOf(';', from);
    const end = semicolon < 0 ? line.tokens.length : semicolon;
    into.push(statement(line, keywordOf(line.tokens, from, false), from, end, false));
    from = end + 1;
  }
  return into;
}

function statement(on: LogicalLine, keyword: string, from: number, end: number, isClause: boolean): Draft {
  const tokens = end - from === on.tokens.length ? on.tokens : on.tokens.slice(from, end);
  return { keyword, tokens, on, from, isClause, body: NONE, clauses: NONE, decorators: NONE };
}

/** The name that a `def` or `class` binds; undefined for every other statement. */
export function definedName({ keyword, tokens, isClause }: Statement): string | undefined {
  if (!isClause || (keyword !== 'def' && keyword !== 'class')) return undefined;
  const name = tokens[tokens[0] === 'async' ? 2 : 1];
  // Python compares identifiers in this form.
  return isName(name) ? (/^\w+$/.test(name) ? name : name.normalize('NFKC')) : undefined;
}

/** The docstring among the statements of a module, class or function. */
export function docstringOf(body: readonly Statement[]): Statement | undefined {
  const first = body[0];
  if (first?.keyword !== '' || first.tokens.length === 0) return undefined;
  return unwrapped(first.tokens).every((token) => isString(token) && /^[ru]?['"]/i.test(token))
    ? first
    : undefined;
}

/** The last simple statement inside a statement, or the statement itself. */
export function lastOf(statement: Statement): Statement {
  const last = statement.clauses.at(-1) ?? statement.body.at(-1);
  return last ? lastOf(last) : statement;
}

export function firstLineOf(statement: Statement): number {
  return (statement.decorators[0] ?? statement).on.first;
}

/** Visits statements, decorators and clauses in source order. `false` from `visit` skips a statement's body. */
export function eachStatement(
  block: readonly Statement[],
  visit: (statement: Statement) => boolean | void,
): void {
  for (const statement of block) {
    for (const decorator of statement.decorators) visit(decorator);
    if (visit(statement) !== false && statement.isClause) eachStatement(statement.body, visit);
    if (statement.isClause) eachStatement(statement.clauses, visit);
  }
}
