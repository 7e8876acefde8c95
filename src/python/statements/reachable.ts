import { keptCodeObjects, lastLineOfFinally } from './dead-code.ts';
import { isNumber, isString } from '../lines.ts';
import { docstringOf, firstLineOf, type Statement } from '../outline.ts';
import type { Compiler } from '../structure-types.ts';
import { findOutside, isName, splitOutside, unwrapped } from '../tokens.ts';

/** Deciding takes quadratic time, and nobody writes a constant this long. */
const MAX_CONSTANT_TOKENS = 500;

/** The value of a condition that the compiler can decide; undefined for any other. */
export function constantTruth(expression: readonly string[]): boolean | undefined {
  return truth(expression, false);
}

/** With `shortCircuit`, `a or True` counts as true too: it is not a constant, but it has only one branch. */
function truth(expression: readonly string[], shortCircuit: boolean): boolean | undefined {
  if (expression.length > MAX_CONSTANT_TOKENS) return undefined;
  const tokens = unwrapped(expression);
  for (const [operator, decisive] of [
    ['or', true],
    ['and', false],
  ] as const) {
    if (!tokens.includes(operator) || findOutside(tokens, 'if') >= 0) continue;
    const parts = splitOutside(tokens, operator);
    if (parts.length < 2) continue;
    const values = parts.map((part) => truth(part, shortCircuit));
    if (values.includes(undefined) && !(shortCircuit && values.includes(decisive))) return undefined;
    return values.includes(decisive) ? decisive : !decisive;
  }
  const first = tokens[0];
  if (first === undefined) return undefined;
  if (first === 'not') {
    const operand = tokens.findIndex((token) => token !== 'not');
    const value = operand < 0 ? undefined : truth(tokens.slice(operand), shortCircuit);
    return value === undefined ? undefined : value !== (operand % 2 === 1);
  }
  if (tokens.every((token) => isString(token) && /^[rub]*['"]/i.test(token))) {
    return tokens.some((token) => !/^\w*['"]{2}(?:['"]{4})?$/.test(token));
  }
  if (tokens.length > 1) return undefined;
  if (isNumber(first)) return /^(?:0x.*[1-9a-f]|[^e]*[1-9])/i.test(first);
  if (first === 'True' || first === '__debug__' || first === '...') return true;
  return first === 'False' || first === 'None' ? false : undefined;
}

/** Whether a `case` matches whatever reaches it. */
export function isCatchAll({ tokens }: Statement): boolean {
  if (findOutside(tokens, 'if') >= 0) return false;
  let pattern = tokens.slice(1) as readonly string[];
  for (let size = Infinity; pattern.length < size && pattern.length > 1;) {
    size = pattern.length;
    pattern = unwrapped(pattern);
    if (findOutside(pattern, ',') >= 0) return false;
    pattern = splitOutside(splitOutside(pattern, 'as')[0] ?? [], '|').at(-1) ?? [];
  }
  return pattern.length === 1 && isName(pattern[0]);
}

interface Place {
  readonly scope: 'module' | 'class' | 'def';
  readonly loop?: { isLeft: boolean };
  /** The jumps that would pass a `finally` or the end of a `with` from here. */
  readonly passing?: readonly string[];
}

const JUMPS = ['return', 'break', 'continue'];

/**
 * The first lines of the statements that Python compiles to instructions: all but declarations and
 * code that nothing can reach.
 */
export function compiledLines(
  body: readonly Statement[],
  { lazyAnnotations, keepsDeadCode }: Compiler,
): Set<number> {
  const lines = new Set<number>();
  /** Lines that are in the compiler's output although they cannot run. */
  const dead = new Set<number>();

  function scopeBody(statements: readonly Statement[], scope: Place['scope']): void {
    block(scope !== 'module' && docstringOf(statements) ? statements.slice(1) : statements, { scope });
    if (!keepsDeadCode) return;
    for (const kept of keptCodeObjects(statements, scope === 'def', ({ on }) => lines.has(on.first))) {
      dead.add(firstLineOf(kept));
      if (kept.keyword === 'def' || kept.keyword === 'class') scopeBody(kept.body, kept.keyword);
    }
  }

  /** `block` and the functions below return whether control can reach the end. */
  function block(statements: readonly Statement[], place: Place): boolean {
    return statements.every((statement) => (statement.isClause ? compound : simple)(statement, place));
  }

  function simple({ keyword, tokens, on }: Statement, { scope, loop }: Place): boolean {
    if (keyword === 'global' || keyword === 'nonlocal') return true;
    const isDeclaration = tokens[1] === ':' && findOutside(tokens, '=') < 0;
    if (isDeclaration && (scope === 'def' || (scope === 'class' && lazyAnnotations))) return true;
    lines.add(on.first);
    if (keyword === 'break' && loop) loop.isLeft = true;
    if (keyword === 'assert') return truth(splitOutside(tokens.slice(1), ',')[0] ?? [], true) !== false;
    return keyword !== 'return' && keyword !== 'raise' && keyword !== 'break' && keyword !== 'continue';
  }

  function compound(statement: Statement, place: Place): boolean {
    const { keyword, body, clauses } = statement;
    lines.add(statement.on.first);
    const clause = (name: string): readonly Statement[] =>
      clauses.find((each) => each.keyword === name)?.body ?? [];
    switch (keyword) {
      case 'def':
      case 'class':
        for (const decorator of statement.decorators) lines.add(decorator.on.first);
        // coverage.py takes any code of this name for annotations.
        if (statement.tokens[1] === '__annotate__') return true;
        scopeBody(body, keyword);
        return true;
      case 'if': {
        let completes = false;
        for (const each of [statement, ...clauses]) {
          if (each.keyword !== 'else') lines.add(each.on.first);
          const value = each.keyword === 'else' || truth(each.tokens.slice(1), true);
          if (value !== false && block(each.body, place)) completes = true;
          if (value === true) return completes;
        }
        return true;
      }
      case 'for':
      case 'while': {
        const value = keyword === 'while' ? truth(statement.tokens.slice(1), true) : undefined;
        const loop = { isLeft: false };
        if (value !== false)
          block(body, {
            scope: place.scope,
            loop,
            passing: place.passing?.filter((jump) => jump === 'return'),
          });
        return (value !== true && block(clause('else'), place)) || loop.isLeft;
      }
      case 'try': {
        const inside = clause('finally').length > 0 ? { ...place, passing: JUMPS } : place;
        let completes = block(body, inside) && block(clause('else'), inside);
        for (const handler of clauses.filter((each) => each.keyword === 'except')) {
          lines.add(handler.on.first);
          if (block(handler.body, inside)) completes = true;
        }
        const lastLine = keepsDeadCode
          ? lastLineOfFinally(clause('finally'), place.passing ?? [])
          : undefined;
        if (lastLine !== undefined) dead.add(lastLine);
        return block(clause('finally'), place) && completes;
      }
      case 'match': {
        let completes = !body.some(isCatchAll);
        for (const each of body) {
          lines.add(each.on.first);
          const guard = findOutside(each.tokens, 'if');
          const isBarred = guard >= 0 && truth(each.tokens.slice(guard + 1), true) === false;
          if (!isBarred && block(each.body, place)) completes = true;
        }
        return completes;
      }
      default:
        // A context manager may swallow an exception, so what follows a `with` is always within reach.
        block(body, { ...place, passing: JUMPS });
        return true;
    }
  }

  scopeBody(body, 'module');
  for (const line of dead) lines.add(line);
  return lines;
}
