import { alignStatements } from './align.ts';
import { codeOf, ownSyntax, wholeSyntax } from './fingerprint.ts';
import { definedName, eachStatement, type Statement } from './outline.ts';
import type { SourceFile } from './structure-types.ts';
import { outlineOf } from './outline-cache.ts';

export interface Followed {
  /** The line's number in the new text. Undefined if its statement changed, was removed or was split, or it had none. */
  readonly map: (line: number) => number | undefined;
  /**
   * The definitions whose own code was changed, added or removed; `''` is the module's level. A change in a nested
   * definition counts for that one alone, and a change to a docstring does not count.
   */
  readonly edited: ReadonlySet<string>;
}

/** Follows the lines of a file through an edit, by syntax: comments, layout and moved definitions are no change. */
export function followLines(before: Pick<SourceFile, 'text'>, after: Pick<SourceFile, 'text'>): Followed {
  if (before.text === after.text) return { map: (line) => line, edited: new Set() };
  const [old, now] = [outlineOf(before).body, outlineOf(after).body];
  const lines = new Map<number, number>();
  const partners = alignStatements(old, now);
  // When `if a: b` is split into two lines, the old line's coverage does not say whether `b` ran.
  const split = new Set(
    [...partners].flatMap(([from, to]) => (from.from > 0 && to.from === 0 ? from.on : [])),
  );
  for (const [from, to] of partners) {
    // A line that holds several statements stands for its first.
    if (from.from > 0 || split.has(from.on) || (from.isClause && ownSyntax(from) !== ownSyntax(to))) continue;
    const keepsLayout = from.on.last - from.on.first === to.on.last - to.on.first;
    for (let line = from.on.first; line <= from.on.last; line++) {
      lines.set(line, to.on.first + (keepsLayout ? line - from.on.first : 0));
    }
  }
  const [oldCode, newCode] = [ownCode(old), ownCode(now)];
  const names = new Set([...oldCode.keys(), ...newCode.keys()]);
  const edited = new Set([...names].filter((name) => oldCode.get(name) !== newCode.get(name)));
  return { map: (line) => lines.get(line), edited };
}

/** Each definition's syntax, without the definitions inside it. */
function ownCode(module: readonly Statement[]): Map<string, string> {
  const code = new Map<string, string>();
  const blockText = (block: readonly Statement[]): string =>
    block
      .filter((statement) => !definedName(statement))
      .map((each) => `${ownSyntax(each)}{${blockText(each.body)}}${blockText(each.clauses)}\n`)
      .join('');

  function readScope(body: readonly Statement[], name: string, header: string): void {
    code.set(name, `${code.get(name) ?? ''}${header}\n${blockText(codeOf(body))}`);
    eachStatement(body, (statement) => {
      const inner = definedName(statement);
      if (inner === undefined) return;
      const innerHeader = [...statement.decorators.map(wholeSyntax), ownSyntax(statement)].join('\n');
      readScope(statement.body, name === '' ? inner : `${name}::${inner}`, innerHeader);
      return false;
    });
  }

  readScope(module, '', '');
  return code;
}
