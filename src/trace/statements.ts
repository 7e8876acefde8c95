import { getOrMake } from '../grouped.ts';
import { isString } from '../python/lines.ts';
import type { Outline, Statement } from '../python/outline.ts';
import { outlineOf } from '../python/outline-cache.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { closerOf, findOutside, isName } from '../python/tokens.ts';

/** A logical line, and what its text says that it reads and writes. */
export interface StatementFacts {
  readonly first: number;
  readonly last: number;
  readonly keyword: string;
  /** Its source on one line, without comments. */
  readonly text: string;
  /** The same for statements that differ only in layout. */
  readonly key: string;
  /** Names with their attributes: `self.items.append` is one. */
  readonly reads: readonly (readonly string[])[];
  /** The variables that it gives a new value, rather than changing the one that they hold. */
  readonly binds: readonly string[];
  /** The attributes that it sets, or whose items it changes. */
  readonly stores: readonly string[];
  /** The `if`, loop or other header that decides whether it runs. */
  readonly control: StatementFacts | undefined;
  /** The last line of the block that it heads; its own last line if it heads none. */
  readonly blockEnd: number;
  /** The keys of all statements in its function. Undefined outside functions. */
  readonly keysAround: ReadonlySet<string> | undefined;
}

const ASSIGNS = /^(\*\*|\/\/|<<|>>|[-+*/%&|^@])?=$/;
const CHANGES_ITEMS =
  /^(append|appendleft|add|extend|insert|update|pop|popleft|remove|discard|clear|sort|setdefault)$/;
const indexes = new WeakMap<Outline, Map<number, StatementFacts>>();

/** A file's statements, under each of their lines. */
export function statementsOf(source: SourceFile): ReadonlyMap<number, StatementFacts> {
  const outline = outlineOf(source);
  return getOrMake(indexes, outline, () => {
    const index = new Map<number, StatementFacts>();
    const visit = (
      block: readonly Statement[],
      outer: StatementFacts | undefined,
      keys?: Set<string>,
    ): void => {
      for (const head of block) {
        let previous = outer;
        for (const statement of [...head.decorators, head, ...head.clauses]) {
          const { first, last } = statement.on;
          const facts = index.get(first) ?? factsOf(source, statement, previous, keys);
          for (let line = first; line <= last; line++) index.set(line, facts);
          keys?.add(facts.key);
          const decides = /^(if|elif|while|for|except|match|case)$/.test(statement.keyword);
          if (decides) previous = facts;
          if (statement.keyword === 'def') visit(statement.body, undefined, new Set());
          else visit(statement.body, previous, keys);
        }
      }
    };
    visit(outline.body, undefined);
    return index;
  });
}

function factsOf(
  source: SourceFile,
  { keyword, on, body }: Statement,
  control: StatementFacts | undefined,
  keysAround: Set<string> | undefined,
): StatementFacts {
  const { tokens, offsets, first, last } = on;
  let names: Pick<StatementFacts, 'reads' | 'binds' | 'stores'> | undefined;
  const named = () => (names ??= namesIn(tokens, keyword));
  return {
    ...{ first, last, keyword, control, keysAround, key: tokens.join(' ') },
    blockEnd: lastLineOf(body) ?? last,
    get text() {
      const gapAfter = (i: number) => source.text.slice(offsets[i]! + tokens[i]!.length, offsets[i + 1]);
      const isTight = (i: number) => '([{'.includes(tokens[i]!) || ')]}.'.includes(tokens[i + 1]!);
      const spaced = (token: string, i: number) =>
        token === ',' && gapAfter(i).includes('\n') && ')]}'.includes(tokens[i + 1]!)
          ? ''
          : i + 1 === tokens.length || gapAfter(i) === '' || isTight(i)
            ? token
            : `${token} `;
      return tokens
        .map(spaced)
        .join('')
        .replace(/\s*\n\s*/g, ' ');
    },
    get reads() {
      return named().reads;
    },
    get binds() {
      return named().binds;
    },
    get stores() {
      return named().stores;
    },
  };
}

function lastLineOf(block: readonly Statement[]): number | undefined {
  const last = block.at(-1);
  return last && (lastLineOf(last.clauses) ?? lastLineOf(last.body) ?? last.on.last);
}

function namesIn(
  tokens: readonly string[],
  keyword: string,
): Pick<StatementFacts, 'reads' | 'binds' | 'stores'> {
  const [reads, binds, stores] = [new Map<string, string[]>(), [] as string[], [] as string[]];
  const sign =
    keyword === ''
      ? tokens.find((token) => ASSIGNS.test(token) && findOutside(tokens, token) >= 0)
      : undefined;
  const targetsEnd = findOutside(tokens, keyword === 'for' ? 'in' : (sign ?? ''));
  let indexEnd = -1;
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at]!;
    if (token === '[' && at > indexEnd && at > 0 && tokens[at - 1] !== ',') indexEnd = closerOf(tokens, at);
    if (isString(token) && /^r?[ft]/i.test(token)) {
      for (const [, field] of token.matchAll(/\{([^{}]*)/g))
        for (const [chain] of field!.matchAll(/[\p{L}_][\p{L}\p{N}_.]*/gu))
          reads.set(chain, chain.split('.'));
    }
    if (!isName(token)) continue;
    // After a call or an index, only the attributes are known.
    const [start, chain] = [at, tokens[at - 1] === '.' ? ['', token] : [token]];
    for (; tokens[at + 1] === '.' && isName(tokens[at + 2]); at += 2) chain.push(tokens[at + 2]!);
    const next = tokens[at + 1];
    const isTarget = (start < targetsEnd && start > indexEnd) || tokens[start - 1] === 'as' || next === ':=';
    if (isTarget && chain.length > 1) stores.push(chain.at(-1)!);
    else if (isTarget && next !== '[') binds.push(token);
    else if (chain.length > 2 && next === '(' && CHANGES_ITEMS.test(chain.at(-1)!))
      stores.push(chain.at(-2)!);
    const isOnlySet = isTarget && next !== '[' && !(sign && sign !== '=');
    // Outside the targets, a name before `=` is a keyword argument's.
    if (!isOnlySet && (isTarget || next !== '=')) reads.set(chain.join('.'), chain);
  }
  return { reads: [...reads.values()], binds, stores };
}
