import { diffArrays } from 'diff';
import { codeOf, ownSyntax, wholeSyntax } from './fingerprint.ts';
import { definedName, docstringOf, eachStatement, type Statement } from './outline.ts';

export type Pair = readonly [before: Statement, after: Statement];
type Block = readonly Statement[];

/** Beyond this many differences in one block, only statements whose text is unique are paired. */
const MAX_EDITS = 500;

/** Pairs items in order by their keys. Hands each stretch between pairs to `between`. */
export function pairInOrder(
  before: Block,
  after: Block,
  key: (statement: Statement) => string,
  between: (before: Block, after: Block) => void,
): Pair[] {
  const changes = diffArrays(before.map(key), after.map(key), { maxEditLength: MAX_EDITS }) ?? [];
  const pairs: Pair[] = [];
  let [i, j, fromI, fromJ] = [0, 0, 0, 0];
  for (const { added, removed, count } of changes) {
    if (added) j += count;
    else if (removed) i += count;
    else {
      if (i > fromI || j > fromJ) between(before.slice(fromI, i), after.slice(fromJ, j));
      for (let n = 0; n < count; n++) pairs.push([before[i++]!, after[j++]!]);
      [fromI, fromJ] = [i, j];
    }
  }
  if (fromI < before.length || fromJ < after.length) between(before.slice(fromI), after.slice(fromJ));
  return pairs;
}

/** Pairs the items whose key occurs once on each side. */
export function pairUnique(before: Block, after: Block, key: (statement: Statement) => string): Pair[] {
  const index = (block: Block): Map<string, Statement | undefined> => {
    const byKey = new Map<string, Statement | undefined>();
    for (const statement of block) {
      const text = key(statement);
      byKey.set(text, byKey.has(text) ? undefined : statement);
    }
    return byKey;
  };
  const others = index(after);
  return [...index(before)].flatMap(([text, statement]) => {
    const other = others.get(text);
    return statement && other ? [[statement, other] as const] : [];
  });
}

/**
 * For each statement of an old version, the same statement in the new one. A definition is paired with its
 * namesake even when its header changed; other statements only when their own syntax is equal.
 */
export function alignStatements(before: Block, after: Block): Map<Statement, Statement> {
  const partners = new Map<Statement, Statement>();
  const taken = new Set<Statement>();
  const freeBefore = (block: Block): Block => block.filter((statement) => !partners.has(statement));
  const freeAfter = (block: Block): Block => block.filter((statement) => !taken.has(statement));

  function pair([old, now]: Pair): void {
    if (partners.has(old) || taken.has(now)) return;
    partners.set(old, now);
    taken.add(now);
    if (!old.isClause) return;
    alignBlock(old.decorators, now.decorators);
    if (definedName(old)) alignScope(old.body, now.body);
    else alignBlock(old.body, now.body);
    alignBlock(old.clauses, now.clauses);
  }

  function alignScope(old: Block, now: Block): void {
    const [oldDocstring, newDocstring] = [docstringOf(old), docstringOf(now)];
    if (oldDocstring && newDocstring) pair([oldDocstring, newDocstring]);
    alignBlock(codeOf(old), codeOf(now));
    // Pair definitions by name even if they moved to another place in the scope.
    const [oldInside, newInside] = [flatten(old).filter(definedName), flatten(now).filter(definedName)];
    const decorated = (each: Statement): string =>
      [definedName(each), ...each.decorators.map(ownSyntax)].join();
    for (const key of [wholeSyntax, ownSyntax, decorated, (each: Statement) => definedName(each)!]) {
      pairUnique(freeBefore(oldInside), freeAfter(newInside), key).forEach(pair);
    }
  }

  function alignBlock(old: Block, now: Block): void {
    if (old.length === 0 || now.length === 0) return;
    const gaps: [Block, Block][] = [];
    pairInOrder(old, now, wholeSyntax, (...gap) => gaps.push(gap)).forEach(pair);
    if (gaps.length === 0) return;
    pairUnique(freeBefore(old), freeAfter(now), wholeSyntax).forEach(pair);
    for (const [oldGap, newGap] of gaps) {
      const plain = (block: Block): Block => block.filter((statement) => !definedName(statement));
      pairUnique(plain(freeBefore(oldGap)), plain(freeAfter(newGap)), ownSyntax).forEach(pair);
      // What is left was wrapped in a new block, or stands under a header that changed.
      const [oldRest, newRest] = [plain(flatten(freeBefore(oldGap))), plain(flatten(freeAfter(newGap)))];
      for (const key of [wholeSyntax, ownSyntax]) {
        pairUnique(freeBefore(oldRest), freeAfter(newRest), key).forEach(pair);
      }
    }
  }

  alignScope(before, after);
  return partners;
}

/** The statements of a block at every depth, without decorators and the insides of definitions. */
export function flatten(block: Block): Statement[] {
  const all: Statement[] = [];
  eachStatement(block, (statement) => {
    if (statement.keyword !== '@') all.push(statement);
    return definedName(statement) === undefined;
  });
  return all;
}
