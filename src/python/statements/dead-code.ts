import { isNumber, isString } from '../lines.ts';
import { docstringOf, firstLineOf, type Statement } from '../outline.ts';
import { findOutside, isName } from '../tokens.ts';

// Before Python 3.12, the compiler leaves the lines of some statements that cannot run in its output.
// coverage.py counts them.

const isDefinition = ({ keyword, isClause }: Statement): boolean =>
  isClause && (keyword === 'def' || keyword === 'class');

const isJump = ({ keyword }: Statement): boolean => ['return', 'break', 'continue'].includes(keyword);

/** A definition, lambda or comprehension is compiled to a code object, which is a constant of its scope. */
const holdsCode = (statement: Statement): boolean =>
  isDefinition(statement) ||
  statement.tokens.includes('lambda') ||
  statement.tokens.includes('for', statement.keyword === 'for' ? 2 : 0);

/**
 * The unreachable statements of one scope whose code objects are kept. The compiler drops unused constants
 * only from the end of the scope's list, so a code object stays if reachable code uses a later constant.
 */
export function keptCodeObjects(
  body: readonly Statement[],
  isFunction: boolean,
  isReachable: (statement: Statement) => boolean,
): Statement[] {
  const places = new Map<string | Statement, number>();
  const placeOf = (constant: string | Statement): number =>
    places.get(constant) ?? places.set(constant, places.size).size - 1;
  if (isFunction && !docstringOf(body)) placeOf('None');
  const unreachable: Statement[] = [];
  let lastUsed = 0;

  function visit(statement: Statement, isLive: boolean): void {
    const constants = holdsCode(statement) ? [statement] : literalsOf(statement, isFunction);
    const last = constants.reduce((most, each) => Math.max(most, placeOf(each)), 0);
    if (isLive && !isConstantCondition(statement)) lastUsed = Math.max(lastUsed, last);
    else if (holdsCode(statement)) unreachable.push(statement);
  }

  /** In the compiler's order: a `try` has its `else` before its handlers, and a jump has the `finally` that it passes. */
  function visitBlock(block: readonly Statement[], beforeJump?: () => void): void {
    for (const statement of block) {
      const { keyword, clauses } = statement;
      visit(statement, isReachable(statement));
      if (isJump(statement)) beforeJump?.();
      if (!statement.isClause || isDefinition(statement)) continue;
      if (keyword === 'try') {
        const named = (name: string): Statement[] => clauses.filter((each) => each.keyword === name);
        let isDone = false;
        const final = (): void => {
          if (isDone) return;
          isDone = true;
          visitBlock(named('finally'), beforeJump);
        };
        visitBlock([...statement.body, ...named('else'), ...named('except')], () => {
          final();
          beforeJump?.();
        });
        final();
      } else {
        visitBlock(statement.body, beforeJump);
        visitBlock(clauses, beforeJump);
        if (keyword === 'with' && isReachable(statement)) lastUsed = Math.max(lastUsed, placeOf('None'));
      }
    }
  }

  visitBlock(body);
  // The end of a module or class returns None.
  if (!isFunction && !endsInRaise(body, isReachable)) lastUsed = Math.max(lastUsed, placeOf('None'));
  return unreachable.filter((statement) => placeOf(statement) < lastUsed);
}

function endsInRaise(body: readonly Statement[], isReachable: (statement: Statement) => boolean): boolean {
  return body.findLast(isReachable)?.keyword === 'raise';
}

function isConstantCondition({ keyword, tokens }: Statement): boolean {
  return ['if', 'elif', 'while'].includes(keyword) && tokens.length === 2;
}

function literalsOf({ keyword, tokens }: Statement, isFunction: boolean): string[] {
  if (keyword === 'import') return ['0', 'None'];
  if (keyword === 'from') return ['0', tokens.join(' ')];
  if (tokens[1] === ':' && !isFunction) return [tokens[0]!];
  // A constant that stands alone is compiled to nothing.
  if (tokens.length === 1) return [];
  return tokens.filter((token) => isNumber(token) || isString(token) || /^(None|True|False)$/.test(token));
}

const BINDERS = ['=', ':', '+=', '-=', '*=', '/=', '//=', '%=', '**=', '@=', '&=', '|=', '^=', '<<=', '>>='];

/** An expression statement other than a constant. The instruction that drops its value has no line. */
function discardsValue({ keyword, tokens }: Statement): boolean {
  if (keyword !== '' && keyword !== 'await' && keyword !== 'yield') return false;
  return tokens.some(isName) && BINDERS.every((binder) => findOutside(tokens, binder) < 0);
}

/**
 * The line of the statement that ends a `finally` block. The instructions that raise the exception again
 * carry that line, even if the statement itself is compiled to nothing. A jump that passes another
 * `finally` or a `with`, as `passing` lists them, leaves them no line.
 */
export function lastLineOfFinally(
  block: readonly Statement[],
  passing: readonly string[],
): number | undefined {
  const last = block.at(-1);
  if (!last || discardsValue(last) || passing.includes(last.keyword)) return undefined;
  if (!last.isClause || isDefinition(last)) return firstLineOf(last);
  const inner = (last.clauses.at(-1) ?? last).body;
  const endsInClause = last.clauses.length > 0 && last.clauses.at(-1)!.keyword !== 'except';
  if (last.keyword === 'if' || (endsInClause && last.keyword !== 'try'))
    return lastLineOfFinally(inner, passing);
  if (last.keyword === 'try')
    return last.clauses.at(-1)?.keyword === 'finally' ? lastLineOfFinally(inner, passing) : undefined;
  return last.keyword === 'while' ? last.on.first : undefined;
}
