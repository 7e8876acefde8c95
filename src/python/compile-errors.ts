import { isNumber, isString, nesting } from './lines.ts';
import type { Statement } from './outline.ts';
import { closerOf, findOutside, isName, splitOutside } from './tokens.ts';

interface Place {
  readonly scope?: Statement;
  readonly inLoop: boolean;
}

/** Reports the commoner mistakes that the grammar accepts and Python's compiler does not. */
export function findCompileErrors(
  block: readonly Statement[],
  report: (statement: Statement, message: string) => void,
  place: Place = { inLoop: false },
): void {
  for (const statement of block) {
    const { keyword, tokens } = statement;
    for (const each of statement.decorators.length > 0 ? [...statement.decorators, statement] : [statement]) {
      const message = each.on.broken ? undefined : (misplaced(each, place) ?? malformed(each));
      if (message) report(each, message);
    }
    if (!statement.isClause) continue;
    const isScope = keyword === 'def' || keyword === 'class';
    const inLoop = !isScope && (place.inLoop || keyword === 'for' || keyword === 'while');
    findCompileErrors(statement.body, report, { scope: isScope ? statement : place.scope, inLoop });
    findCompileErrors(statement.clauses, report, place);
    const bare = statement.clauses.findIndex((each) => each.keyword === 'except' && each.tokens.length === 1);
    if (tokens[0] === 'try' && bare >= 0 && statement.clauses[bare + 1]?.keyword === 'except') {
      report(statement.clauses[bare]!, 'a bare "except" must come last');
    }
  }
}

function misplaced({ keyword, tokens }: Statement, { scope, inLoop }: Place): string | undefined {
  if (keyword === 'break' || keyword === 'continue')
    return inLoop ? undefined : `"${keyword}" outside a loop`;
  if (scope?.keyword !== 'def' && ['return', 'yield'].includes(keyword))
    return `"${keyword}" outside a function`;
  if (keyword === 'nonlocal' && !scope) return '"nonlocal" outside a function';
  if (scope && keyword === 'from' && tokens.at(-1) === '*') return '"import *" outside the top level';
  const waits =
    (tokens[0] === 'async' && keyword !== 'def') || (tokens.includes('await') && !tokens.includes('for'));
  return waits && scope?.tokens[0] !== 'async' ? '"await" or "async" outside an async function' : undefined;
}

function malformed({ keyword, tokens }: Statement): string | undefined {
  const isDefinition = keyword === 'def';
  const header = isDefinition ? findOutside(tokens, '(') : -1;
  if (header >= 0) {
    const problem = badParameters(splitOutside(tokens.slice(header + 1, closerOf(tokens, header)), ','));
    if (problem) return problem;
  }
  if (!tokens.includes('=')) return undefined;
  for (let i = 1, equals = 0; i < tokens.length && equals >= 0; i++) {
    if (equals < i) equals = tokens.indexOf('=', i);
    const isCall =
      tokens[i] === '(' && i !== header && (isName(tokens[i - 1]) || nesting(tokens[i - 1]!) < 0);
    const end = isCall ? closerOf(tokens, i) : i;
    const problem = equals > 0 && equals < end && badArguments(splitOutside(tokens.slice(i + 1, end), ','));
    if (problem) return problem;
  }
  const last = keyword === '' ? tokens[findOutside(tokens, '=') - 1] : undefined;
  const isLiteral = last !== undefined && (isNumber(last) || isString(last)) && findOutside(tokens, ':') < 0;
  return isLiteral ? 'cannot assign to a literal' : undefined;
}

function badArguments(parts: readonly string[][]): string | undefined {
  const keywords = new Set<string>();
  for (const [first, second] of parts) {
    if (second === '=') {
      if (keywords.has(first!)) return `keyword argument "${first}" is repeated`;
      keywords.add(first!);
    } else if (keywords.size > 0 && first !== '*' && first !== '**') {
      return 'a positional argument follows a keyword argument';
    }
  }
  return undefined;
}

function badParameters(parts: readonly string[][]): string | undefined {
  const names = new Set<string>();
  let [hasDefault, isKeywordOnly] = [false, false];
  for (const part of parts) {
    const isStarred = part[0] === '*' || part[0] === '**';
    const name = part[isStarred ? 1 : 0];
    isKeywordOnly ||= isStarred;
    if (!isName(name)) continue;
    if (names.has(name)) return `parameter "${name}" is repeated`;
    names.add(name);
    if (findOutside(part, '=') >= 0) hasDefault = true;
    else if (hasDefault && !isKeywordOnly) return 'a parameter without a default follows one with a default';
  }
  return undefined;
}
