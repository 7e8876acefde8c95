import type { Node } from 'web-tree-sitter';
import { withTree } from '../python/parser.ts';
import type { SourceFile, SourceTree } from '../python/structure-types.ts';
import { partsOf } from '../python/nodes.ts';
import type { Edit } from './edits.ts';
import { REPAIRS } from './repairs/index.ts';
import type { Clues, Scope } from './repairs/repair.ts';
import type { Suspect } from './suspects/rank-suspects.ts';

/**
 * Weights a repair's odds over its line's score: a common mistake on a low-ranked line goes before a rare one
 * on the top line.
 */
const ODDS_POWER = 3;

/** Small repairs at the suspects, the likeliest first. */
export function candidatesAt(suspects: readonly Suspect[], sources: SourceTree, clues: Clues): Edit[] {
  const weighed = [...new Set(suspects.map(({ path }) => path))].flatMap((path) => {
    const source = sources.read(path);
    if (!source) return [];
    return withTree(source.text, (root) =>
      suspects
        .filter((suspect) => suspect.path === path)
        .flatMap(({ line, score }) =>
          repairsOn(root, source, line, clues).map(({ edit, odds }) => ({
            edit,
            weight: odds ** ODDS_POWER * score,
          })),
        ),
    );
  });
  return weighed.sort((a, b) => b.weight - a.weight).map(({ edit }) => edit);
}

function repairsOn(
  root: Node,
  source: SourceFile,
  line: number,
  clues: Clues,
): { edit: Edit; odds: number }[] {
  const column = source.text.split('\n', line).at(-1)!.search(/\S/);
  let statement = root.descendantForPosition({ row: line - 1, column });
  while (statement && !/_(statement|clause|definition)$/.test(statement.type)) statement = statement.parent;
  if (!statement) return [];
  const scope = scopeOf(statement, clues);
  const seen = new Set<string>();
  return ownNodes(statement, line - 1).flatMap((node) =>
    REPAIRS.filter(({ types }) => types.includes(node.type)).flatMap((repair) =>
      repair.rewrite(node, scope).flatMap(({ text, odds }) => {
        const key = `${node.startIndex} ${node.endIndex} ${text}`;
        if (text === node.text || seen.has(key)) return [];
        seen.add(key);
        return {
          edit: { source, start: node.startIndex, end: node.endIndex, text, line, bug: repair.name },
          odds,
        };
      }),
    ),
  );
}

/** A statement's nodes, less its annotations and the lines that it governs. */
function ownNodes(node: Node, row: number): Node[] {
  const isOther = (part: Node) =>
    part.type === 'type' ||
    (/^block$|^(elif|else|except|finally|case)_clause$/.test(part.type) && part.startPosition.row !== row);
  return [node, ...partsOf(node).flatMap((part) => (isOther(part) ? [] : ownNodes(part, row)))];
}

function scopeOf(statement: Node, clues: Clues): Scope {
  const around = (type: string): Node | null => {
    let node = statement.parent;
    while (node && node.type !== type) node = node.parent;
    return node;
  };
  const targetsIn = (node: Node | null) =>
    (node?.descendantsOfType(['assignment', 'for_statement', 'for_in_clause']) ?? []).flatMap((each) => {
      const left = each.childForFieldName('left');
      return left?.type.includes('pattern') ? partsOf(left) : (left ?? []);
    });
  const definition = around('function_definition');
  const parameters = partsOf(definition?.childForFieldName('parameters')).flatMap(
    (each) => /^\**(\w+)/.exec(each.text)?.[1] ?? [],
  );
  const locals = targetsIn(definition).filter(({ type }) => type === 'identifier');
  const attributes = targetsIn(around('class_definition')).flatMap(
    ({ text }) => /^self\.(\w+)$/.exec(text)?.[1] ?? [],
  );
  return {
    parameters,
    variables: [...new Set([...parameters, ...locals.map(({ text }) => text)])],
    attributes: [...new Set(attributes)],
    clues,
  };
}
