import type { Node } from 'web-tree-sitter';
import { withTree } from '../python/parser.ts';

/** A function, method or class, with its cyclomatic complexity as radon counts it. */
export interface Complexity {
  readonly kind: 'class' | 'function' | 'method';
  /** The path within the file, as in `Definition`: `Cart::total`, `outer::inner`. */
  readonly name: string;
  /** The line of `def` or `class`. */
  readonly line: number;
  readonly lastLine: number;
  /** A function's leaves out the functions and classes within it. A class's is the sum with its methods. */
  readonly complexity: number;
  /** Defined inside a function, so no test can call it directly. */
  readonly local: boolean;
}

interface Scope {
  readonly node: Node;
  readonly parent: Scope | undefined;
  readonly bodyStart: number;
  readonly end: number;
  readonly entry: { -readonly [Key in keyof Complexity]: Complexity[Key] };
}

const ONE_DECISION = [
  'if_statement',
  'elif_clause',
  'conditional_expression',
  'boolean_operator',
  'for_in_clause',
  'assert_statement',
];
const DEFINITIONS = ['function_definition', 'class_definition'];
const COUNTED = [
  ...ONE_DECISION,
  ...DEFINITIONS,
  'decorator',
  'for_statement',
  'while_statement',
  'if_clause',
  'try_statement',
  'match_statement',
];

/** Every definition of a file, in source order. `loadParser()` must have finished. */
export function complexityOf(text: string): Complexity[] {
  return withTree(text, (root) => measureDefinitions(root).map(({ entry }) => entry));
}

/** The same with each definition's node. The parser picks out the few nodes that count, in one sweep. */
export function measureDefinitions(root: Node): { node: Node; entry: Complexity }[] {
  const scopes: Scope[] = [];
  let scope: Scope | undefined;
  let ignoredUntil = 0;
  for (const node of root.descendantsOfType(COUNTED)) {
    const { startIndex, type } = node;
    if (startIndex < ignoredUntil) continue;
    while (scope && startIndex >= scope.end) scope = scope.parent;
    if (DEFINITIONS.includes(type)) {
      scope = enter(node, scope);
      scopes.push(scope);
      continue;
    }
    if (scope && startIndex >= scope.bodyStart) scope.entry.complexity += decisions(node, type);
    if (type === 'assert_statement' || type === 'decorator') ignoredUntil = node.endIndex;
  }
  for (const { entry, parent } of scopes) {
    if (entry.kind === 'method') parent!.entry.complexity += entry.complexity;
  }
  return scopes;
}

function enter(node: Node, parent: Scope | undefined): Scope {
  const name = node.childForFieldName('name')?.text ?? '';
  const inClass = parent?.entry.kind === 'class';
  return {
    node,
    parent,
    bodyStart: node.childForFieldName('body')?.startIndex ?? node.endIndex,
    end: node.endIndex,
    entry: {
      kind: node.type === 'class_definition' ? 'class' : inClass ? 'method' : 'function',
      name: parent ? `${parent.entry.name}::${name}` : name,
      line: node.startPosition.row + 1,
      lastLine: node.endPosition.row + 1,
      complexity: 1,
      local: parent !== undefined && (!inClass || parent.entry.local),
    },
  };
}

function decisions(node: Node, type: string): number {
  switch (type) {
    case 'for_statement':
    case 'while_statement':
      return node.childForFieldName('alternative') ? 2 : 1;
    case 'if_clause':
      return node.parent?.type === 'case_clause' ? 0 : 1;
    case 'try_statement':
      return handlers(node);
    case 'match_statement':
      return cases(node);
    default:
      return ONE_DECISION.includes(type) ? 1 : 0;
  }
}

function handlers(statement: Node): number {
  const clauses = statement.namedChildren.filter(({ type }) => /^(except|else)_/.test(type));
  // radon does not know `except*`, and counts nothing for it.
  return clauses[0] && /^except\s*\*/.test(clauses[0].text) ? 0 : clauses.length;
}

/** One for each case, less one when some case takes everything. */
function cases(statement: Node): number {
  const all =
    statement.childForFieldName('body')?.namedChildren.filter((n) => n.type === 'case_clause') ?? [];
  const takesAll = all.some((clause) => {
    const patterns = clause.children.filter(({ type }) => type === 'case_pattern' || type === ',');
    const text = patterns.length === 1 ? patterns[0]!.text : '';
    return /^[(\s]*(?!(?:None|True|False)\b)[\p{ID_Start}_]\p{ID_Continue}*[)\s]*$/u.test(text);
  });
  return all.length - Number(takesAll);
}
