import { endOfField, endOfToken } from '../python/lines.ts';
import { definedName, lastOf, readOutline, type Statement } from '../python/outline.ts';
import type { Definition } from '../python/structure-types.ts';

/** A function, method or class, with its cyclomatic complexity as radon counts it. */
export interface Complexity extends Pick<Definition, 'kind' | 'name' | 'line' | 'lastLine'> {
  /** For a function, without the definitions nested in it. For a class, including its methods. */
  readonly complexity: number;
  /** Defined inside a function, so no test can call it directly. */
  readonly local: boolean;
}

type Entry = { -readonly [Key in keyof Complexity]: Complexity[Key] };

/** Each of these words is one decision, in a statement's head and in an expression alike. */
const DECISIONS = new Set(['if', 'elif', 'for', 'while', 'and', 'or', 'except']);
const TAKES_ALL = /^case \(? ?(?!(?:None|True|False)\b)[\p{ID_Start}_]\p{ID_Continue}*(?: \))?(?: if |$)/u;

/** Every definition of a file, in source order. It counts on tokens, which is quick enough for a whole repository. */
export function complexityOf(text: string): Complexity[] {
  const entries: Entry[] = [];

  function inBlock(block: readonly Statement[], parent: Entry | undefined): number {
    let decisions = 0;
    for (const statement of block) {
      const name = definedName(statement);
      decisions += name === undefined ? inStatement(statement, parent) : define(statement, name, parent);
    }
    return decisions;
  }

  /** Records a definition, and returns the complexity to add to its parent, since a class includes its methods. */
  function define(statement: Statement, name: string, parent: Entry | undefined): number {
    const inClass = parent?.kind === 'class';
    const entry: Entry = {
      kind: statement.keyword === 'class' ? 'class' : inClass ? 'method' : 'function',
      name: parent ? `${parent.name}::${name}` : name,
      line: statement.on.first,
      lastLine: lastOf(statement).on.last,
      complexity: 1,
      local: parent !== undefined && (!inClass || parent.local),
    };
    entries.push(entry);
    entry.complexity += inBlock(statement.body, entry);
    return entry.kind === 'method' ? entry.complexity : 0;
  }

  function inStatement({ keyword, tokens, body, clauses }: Statement, parent: Entry | undefined): number {
    if (keyword === 'assert') return 1;
    let decisions = inTokens(tokens) + inBlock(body, parent) + inBlock(clauses, parent);
    // A `case` counts once, like an `if`; a catch-all `case` counts nothing, like an `else`.
    if (keyword === 'case' && !tokens.includes('if')) decisions++;
    if (keyword === 'match' && body.some((each) => TAKES_ALL.test(each.tokens.join(' ')))) decisions--;
    if (keyword !== 'if' && clauses.some((clause) => clause.keyword === 'else')) decisions++;
    // radon does not know `except*`, and counts nothing for it.
    if (clauses[0]?.tokens[1] === '*')
      decisions -= clauses.filter((clause) => clause.keyword !== 'finally').length;
    return decisions;
  }

  inBlock(readOutline(text).body, undefined);
  return entries;
}

function inTokens(tokens: readonly string[]): number {
  let decisions = 0;
  for (const token of tokens) {
    if (DECISIONS.has(token)) decisions++;
    else if (token.length > 8 && /^r?[ft]r?["']/i.test(token)) decisions += inTokens(fieldTokens(token));
  }
  return decisions;
}

/** The tokens inside an f-string's `{…}`. */
function fieldTokens(string: string): string[] {
  const tokens: string[] = [];
  for (let at = string.indexOf('{'), end = 0; at >= 0 && end >= 0; at = string.indexOf('{', end)) {
    const isEscaped = string[at + 1] === '{';
    end = isEscaped ? at + 2 : endOfField(string, at, 0);
    while (!isEscaped && at >= 0 && at < end) tokens.push(string.slice(at, (at = endOfToken(string, at, 0))));
  }
  return tokens;
}
