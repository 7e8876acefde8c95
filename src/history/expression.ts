/** Says whether one word of an expression holds for a test. */
type Holds = (word: string) => boolean;
type Expression = (holds: Holds) => boolean;

const WORD = /^[\p{L}\p{N}_:+\-.[\]\\/]+$/u;
const OPERATORS = new Set(['and', 'or', 'not']);

/**
 * Compiles the words, `and`, `or`, `not` and parentheses of a `-k` or `-m` expression, so that a cached
 * listing can be filtered. Anything else gives undefined: pytest then evaluates it, or reports the error.
 */
export function compileExpression(text: string): Expression | undefined {
  const tokens: string[] = text.match(/[()]|[^ \t()]+/g) ?? [];
  const take = (token: string): boolean => tokens[0] === token && tokens.shift() !== undefined;

  function joined(operator: 'and' | 'or', operand: () => Expression | undefined): Expression | undefined {
    const parts: Expression[] = [];
    do {
      const part = operand();
      if (!part) return undefined;
      parts.push(part);
    } while (take(operator));
    return (holds) => parts[operator === 'and' ? 'every' : 'some']((part) => part(holds));
  }
  const either = (): Expression | undefined => joined('or', () => joined('and', single));

  function single(): Expression | undefined {
    if (take('not')) {
      const inner = single();
      return inner && ((holds) => !inner(holds));
    }
    if (take('(')) {
      const inner = either();
      return take(')') ? inner : undefined;
    }
    const word = tokens.shift();
    if (word === undefined || !WORD.test(word) || OPERATORS.has(word)) return undefined;
    return (holds) => holds(word);
  }

  const expression = tokens.length <= 1000 ? either() : undefined;
  return tokens.length === 0 ? expression : undefined;
}
