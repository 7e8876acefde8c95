import type { LineRange } from '../../attribution/lines.ts';
import { flatten, pairInOrder, pairUnique, type Pair } from '../../python/align.ts';
import { documentation } from '../../python/canonical.ts';
import { codeOf, ownSyntax } from '../../python/fingerprint.ts';
import { definedName, eachStatement, firstLineOf, lastOf, type Statement } from '../../python/outline.ts';
import { constantTruth } from '../../python/statements/reachable.ts';
import { assignmentOf, declaredIn, localsOf, namesIn } from './bindings.ts';

type Block = readonly Statement[];

/** Inside a function, the two versions first differ when control reaches these lines of the old one. */
export interface BodyEdit {
  readonly kind: 'body';
  /** The function and the classes around it, outermost first. */
  readonly scope: Block;
  readonly after: Statement;
  readonly lines: LineRange;
}

/** A statement that runs at import came, went or moved, or a definition's header changed. */
export interface ImportTimeEdit {
  readonly kind: 'import-time';
  /** The classes around it, outermost first. */
  readonly scope: Block;
  readonly before?: Statement | undefined;
  readonly after?: Statement | undefined;
  readonly moved?: boolean;
}

export interface DocstringEdit {
  readonly kind: 'docstring';
  /** Its definition and the classes around that. Empty for the module. */
  readonly scope: Block;
  readonly hasDoctest: boolean;
}

export type Edit = BodyEdit | ImportTimeEdit | DocstringEdit;

/** How two versions of a module differ in syntax. */
export function editsBetween(before: Block, after: Block): Edit[] {
  const edits: Edit[] = [];

  function compareDocstrings(old: Block, now: Block, scope: Block): void {
    if (sameTokens(old[0], now[0])) return;
    const texts = [documentation(old), documentation(now)];
    if (texts[0] === texts[1]) return;
    edits.push({ kind: 'docstring', scope, hasDoctest: texts.some((text) => text.includes('>>>')) });
  }

  function compareBlock(old: Block, now: Block, scope: Block): void {
    const [gone, come] = [new Set<Statement>(), new Set<Statement>()];
    const pairs = pairInOrder(old, now, identity, (oldGap, newGap) => {
      for (const statement of oldGap) gone.add(statement);
      for (const statement of newGap) come.add(statement);
    });
    const take = (key: (statement: Statement) => string): Pair[] =>
      pairUnique([...gone].filter(definedName), [...come].filter(definedName), key).filter(
        ([from, to]) => gone.delete(from) && come.delete(to),
      );
    const edit = { kind: 'import-time', scope } as const;
    const moved = take(identity);
    for (const [from, to] of moved) edits.push({ ...edit, before: from, after: to, moved: true });
    for (const [from, to] of [...pairs, ...moved, ...take((each) => each.keyword + definedName(each))]) {
      if (!from.isClause) continue;
      if (definedName(from) === undefined) {
        const others = [to, ...to.clauses];
        [from, ...from.clauses].forEach((each, i) => compareBlock(each.body, others[i]!.body, scope));
        continue;
      }
      const inner = [...scope, from];
      compareDocstrings(from.body, to.body, inner);
      if (!sameHeaders(from, to)) edits.push({ ...edit, before: from, after: to });
      if (from.keyword === 'class') {
        compareBlock(codeOf(from.body), codeOf(to.body), inner);
        continue;
      }
      const differences: LineRange[] = [];
      if (!findDifferences(from, to, differences)) differences.push(bodyLinesOf(from));
      // `inspect` and decorators can tell a generator from a function without calling it.
      if (differences.length > 0 && traitsOf(from).isGenerator !== traitsOf(to).isGenerator)
        edits.push({ ...edit, before: from, after: to });
      for (const lines of differences) edits.push({ kind: 'body', scope: inner, after: to, lines });
    }
    for (const statement of gone) edits.push({ ...edit, before: statement });
    for (const statement of come) edits.push({ ...edit, after: statement });
  }

  compareDocstrings(before, after, []);
  compareBlock(codeOf(before), codeOf(after), []);
  return edits;
}

/** What makes a statement at import time the same one in another version. */
function identity(statement: Statement): string {
  const name = definedName(statement);
  if (name === undefined) return [statement, ...statement.clauses].map(ownSyntax).join('\n');
  return [...statement.decorators.map(ownSyntax), statement.keyword, name].join('\n');
}

function sameTokens(old: Statement | undefined, now: Statement | undefined): boolean {
  if (!old || !now) return old === now;
  return old.tokens.length === now.tokens.length && old.tokens.every((token, i) => token === now.tokens[i]);
}

function sameSyntax(old: Statement, now: Statement): boolean {
  return old.isClause === now.isClause && (sameTokens(old, now) || ownSyntax(old) === ownSyntax(now));
}

function sameHeaders(old: Statement, now: Statement): boolean {
  return (
    sameSyntax(old, now) &&
    old.decorators.length === now.decorators.length &&
    old.decorators.every((decorator, i) => sameSyntax(decorator, now.decorators[i]!))
  );
}

/**
 * Adds the lines at which two versions of a function first differ. A call that reaches none of them does the
 * same in both. False when no line can tell, because every call may differ.
 */
function findDifferences(old: Statement, now: Statement, differences: LineRange[]): boolean {
  const own: LineRange[] = [];
  if (!compareBodies(codeOf(old.body), codeOf(now.body), undefined, own)) return false;
  if (own.length > 0 && changesScope(old, now)) return false;
  differences.push(...own);
  return true;
}

/** `entry` is a line that runs before the block does, for when the block has none of its own to go by. */
function compareBodies(
  old: Block,
  now: Block,
  entry: LineRange | undefined,
  differences: LineRange[],
): boolean {
  let previous = entry;
  for (let i = 0; i < Math.max(old.length, now.length); i++) {
    const [from, to] = [old[i], now[i]];
    if (from && isTraced(from)) previous = [firstLineOf(from), from.on.last];
    if (from && to && sameHeaders(from, to) && compareInsides(from, to, previous, differences)) continue;
    // All that follows in the block is reached through this place.
    if (previous) differences.push(previous);
    return previous !== undefined;
  }
  return true;
}

function compareInsides(
  old: Statement,
  now: Statement,
  here: LineRange | undefined,
  differences: LineRange[],
): boolean {
  if (!old.isClause) return true;
  if (definedName(old) !== undefined) {
    if (documentation(old.body) !== documentation(now.body)) return false;
    if (old.keyword === 'def') return findDifferences(old, now, differences);
    return compareBodies(codeOf(old.body), codeOf(now.body), here, differences);
  }
  if (!compareBodies(old.body, now.body, here, differences)) return false;
  let entry = here;
  for (let i = 0; i < Math.max(old.clauses.length, now.clauses.length); i++) {
    const [from, to] = [old.clauses[i], now.clauses[i]];
    // A handler runs only after an exception; a clause of another kind in its place may run without one.
    if (from?.keyword !== to?.keyword && old.keyword === 'try') return false;
    const reached: LineRange | undefined = from && isTraced(from) ? linesOf(from) : entry;
    if (from?.keyword === 'elif') entry = reached;
    if (from && to && sameSyntax(from, to) && compareBodies(from.body, to.body, reached, differences))
      continue;
    if (reached) differences.push(reached);
    if (!reached || old.keyword !== 'try') return reached !== undefined;
  }
  return true;
}

/** Whether every supported Python reports this statement's line when control reaches it. */
function isTraced(statement: Statement): boolean {
  const { keyword, tokens } = statement;
  if (['global', 'nonlocal', 'pass', 'break', 'continue', 'else', 'finally'].includes(keyword)) return false;
  if (assignmentOf(statement)?.value.length === 0) return false;
  const isTest = ['if', 'elif', 'while', 'assert'].includes(keyword);
  return constantTruth(isTest ? tokens.slice(1) : tokens) === undefined;
}

/** A `yield`, a declaration or a local variable changes a function even when its line is never reached. */
function changesScope(old: Statement, now: Statement): boolean {
  const [before, after] = [traitsOf(old), traitsOf(now)];
  const captures = (one: Traits, other: Traits): boolean =>
    [...one.locals].some((name) => !other.locals.has(name) && other.used.has(name));
  return (
    before.isGenerator !== after.isGenerator ||
    before.declared !== after.declared ||
    captures(before, after) ||
    captures(after, before)
  );
}

function traitsOf(definition: Statement): Traits {
  const statements = flatten(definition.body);
  const used = new Set<string>();
  eachStatement(definition.body, ({ tokens }) => namesIn(tokens).forEach((name) => used.add(name)));
  const isGenerator = statements.some(({ tokens }) => tokens.includes('yield'));
  return { isGenerator, used, locals: localsOf(definition), declared: declaredIn(statements).sort().join() };
}

interface Traits {
  readonly isGenerator: boolean;
  readonly used: ReadonlySet<string>;
  readonly locals: ReadonlySet<string>;
  readonly declared: string;
}

export function linesOf({ on }: Statement): LineRange {
  return [on.first, on.last];
}

/** The lines of a clause's or definition's block. */
export function bodyLinesOf({ body, on }: Statement): LineRange {
  return body[0] ? [firstLineOf(body[0]), lastOf(body.at(-1)!).on.last] : [on.first, on.last];
}

/** `Cart::total` */
export function nameOf(scope: Block): string {
  return scope.map(definedName).join('::');
}
