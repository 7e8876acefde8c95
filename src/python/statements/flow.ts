import { firstLineOf, type Statement } from '../outline.ts';
import { constantTruth, isCatchAll } from './reachable.ts';
import type { Branch } from '../structure-types.ts';

/** Where control goes. On its way out of a `with` block, the tracer sees it go to that statement: `via`. */
interface Target {
  readonly line: number;
  readonly via?: number;
}

/** Where each way of leaving a block leads; undefined where coverage.py counts no destination. */
interface Exits {
  readonly next?: Target;
  readonly break?: Target;
  readonly continue?: Target;
  readonly return?: Target;
  readonly raise?: Target;
}

const JUMPS = new Set(['break', 'continue', 'return', 'raise']);

/** The lines from which control can go to more than one place. Works backwards from each block's end. */
export function findBranches(
  module: readonly Statement[],
  compiled: ReadonlySet<number>,
  excluded: ReadonlySet<number>,
): Branch[] {
  const targets = new Map<number, Target[]>();

  function link(from: number, to: Target | undefined): void {
    if (!to) return;
    const known = targets.get(from);
    if (known) known.push(to);
    else targets.set(from, [to]);
  }

  /** Links a block's statements, and gives where entering it leads. */
  function enter(block: readonly Statement[], exits: Exits, next = exits.next): Target | undefined {
    let following = next;
    for (let i = block.length - 1; i >= 0; i--) {
      const statement = block[i]!;
      const line = firstLineOf(statement);
      if (!compiled.has(line)) continue;
      if (statement.isClause) compound(statement, { ...exits, next: following });
      else link(line, JUMPS.has(statement.keyword) ? exits[statement.keyword as keyof Exits] : following);
      following = { line };
    }
    return following;
  }

  function compound(statement: Statement, exits: Exits): void {
    const { keyword, body, clauses } = statement;
    const line = statement.on.first;
    switch (keyword) {
      case 'def':
      case 'class': {
        const out = { line: -firstLineOf(statement) };
        link(line, exits.next);
        enter(body, keyword === 'def' ? { next: out, return: out, raise: out } : { next: out });
        return;
      }
      case 'if': {
        let otherwise = exits.next;
        for (const clause of [statement, ...clauses].reverse()) {
          const here = clause.on.first;
          if (clause.keyword === 'else') otherwise = enter(clause.body, exits);
          else if (compiled.has(here)) {
            const value = constantTruth(clause.tokens.slice(1));
            if (value !== false) link(here, enter(clause.body, exits));
            if (value !== true) link(here, otherwise);
            otherwise = { line: here };
          }
        }
        return;
      }
      case 'for':
      case 'while': {
        const top = { line };
        link(line, enter(body, { ...exits, next: top, continue: top, break: exits.next }));
        if (clauses[0]) link(line, enter(clauses[0].body, exits));
        else if (!isEndless(statement)) link(line, exits.next);
        return;
      }
      case 'try':
        return tryStatement(statement, exits);
      case 'match': {
        let otherwise = body.some(isCatchAll) ? undefined : exits.next;
        for (const each of body.toReversed()) {
          link(each.on.first, enter(each.body, exits));
          link(each.on.first, otherwise);
          otherwise = { line: each.on.first };
        }
        return;
      }
      default:
        link(line, enter(body, exits, exits.next ? { line: exits.next.line, via: line } : { line }));
    }
  }

  function tryStatement(statement: Statement, exits: Exits): void {
    const { handlers, otherwise, final } = partsOfTry(statement);
    let rest = exits;
    if (final) {
      const after = completesBeforeFinally(statement) ? exits : { ...exits, next: undefined };
      rest = { ...exits, next: enter(final, after), raise: undefined };
    }
    for (const handler of handlers) link(handler.on.first, enter(handler.body, rest));
    const raise = handlers[0] && { line: handlers[0].on.first };
    link(statement.on.first, enter(statement.body, { ...rest, raise, next: enter(otherwise, rest) }));
  }

  function completesBeforeFinally(statement: Statement): boolean {
    const { handlers, otherwise } = partsOfTry(statement);
    return completes([...statement.body, ...otherwise]) || handlers.some(({ body }) => completes(body));
  }

  /** Whether any line leads to the end of a block. */
  function completes(block: readonly Statement[]): boolean {
    const last = block.findLast((statement) => compiled.has(firstLineOf(statement)));
    if (!last) return true;
    const { keyword, body, clauses } = last;
    if (!last.isClause) return !JUMPS.has(keyword);
    switch (keyword) {
      case 'if':
        for (const clause of [last, ...clauses]) {
          const value = clause.keyword === 'else' || constantTruth(clause.tokens.slice(1));
          if (value !== false && completes(clause.body)) return true;
          if (value === true) return false;
        }
        return true;
      case 'for':
      case 'while':
        return breaks(body) || (clauses[0] ? completes(clauses[0].body) : !isEndless(last));
      case 'try':
        return completesBeforeFinally(last) && completes(partsOfTry(last).final ?? []);
      case 'match':
        return !body.some(isCatchAll) || body.some((each) => completes(each.body));
      default:
        return keyword !== 'with' || completes(body);
    }
  }

  function breaks(block: readonly Statement[]): boolean {
    return block.some(({ keyword, body, clauses, on }) => {
      if (keyword === 'break') return compiled.has(on.first);
      return breaks(clauses) || (!['for', 'while', 'def', 'class'].includes(keyword) && breaks(body));
    });
  }

  enter(module, { next: { line: -1 } });
  const branches: Branch[] = [];
  for (const [line, all] of targets) {
    if (all.length < 2 || excluded.has(line)) continue;
    const exits = [...new Set(all.map((to) => to.line))].filter((to) => to !== line && !excluded.has(to));
    if (exits.length < 2) continue;
    const detour = all.find((to) => to.via !== undefined && to.via !== line);
    exits.sort((a, b) => a - b);
    branches.push(detour ? { line, exits, detour: [detour.via!, detour.line] } : { line, exits });
  }
  return branches.sort((a, b) => a.line - b.line);
}

function isEndless({ keyword, tokens }: Statement): boolean {
  return keyword === 'while' && constantTruth(tokens.slice(1)) !== undefined;
}

function partsOfTry({ clauses }: Statement): {
  handlers: Statement[];
  otherwise: readonly Statement[];
  final: readonly Statement[] | undefined;
} {
  return {
    handlers: clauses.filter(({ keyword }) => keyword === 'except'),
    otherwise: clauses.find(({ keyword }) => keyword === 'else')?.body ?? [],
    final: clauses.find(({ keyword }) => keyword === 'finally')?.body,
  };
}
