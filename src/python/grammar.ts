import type { Node } from 'web-tree-sitter';
import { isNumber, isString, isWord, lineFinder } from './lines.ts';
import type { Statement } from './outline.ts';
import { parseUntil } from './parser.ts';
import { closerOf, KEYWORDS, splitOutside } from './tokens.ts';

/**
 * To save time, a statement is parsed as its "shape": its tokens, with each name, number and string replaced by a
 * placeholder. Many statements share a shape, so only a tenth of the text is parsed, and the result for a shape
 * holds token for token for each statement that has it.
 */

/** The first token and the one past the last. */
export type TokenRange = readonly [from: number, to: number];

/** What the grammar makes of a statement. */
export interface Reading {
  /** The index of the first token with a syntax error. */
  readonly problem?: number;
  /** A class's bases, or the one name that a decorator applies. */
  readonly names?: readonly TokenRange[];
  /** What a `from` statement imports from. */
  readonly module?: TokenRange;
  readonly imported?: readonly { readonly name: TokenRange; readonly alias?: TokenRange }[];
}

/** The text before and after a header that makes a whole program of it. */
const SETTINGS = new Map<string, readonly [string, string]>([
  ['@', ['', '\nclass a:pass']],
  ['elif', ['if a:pass\n', ':pass']],
  ['else', ['if a:pass\n', ':pass']],
  ['try', ['', ':pass\nfinally:pass']],
  ['except', ['try:pass\n', ':pass']],
  ['finally', ['try:pass\n', ':pass']],
  ['match', ['', ':\n case a:pass']],
  ['case', ['match a:\n ', ':pass']],
]);
const HAS_PARTS = new Set(['@', 'class', 'import', 'from']);
const MAX_SHAPES = 100_000;
/** Only generated tables are this long, and a tree of one takes seconds and hundreds of megabytes. */
const MAX_TOKENS = 100_000;
const TOO_LONG = '\n';
/** A file with this many faulty shapes is no Python, and each costs a parse with error recovery. */
const MAX_FAULTY_SHAPES = 100;
const PLAIN: Reading = {};
const readings = new Map<string, Reading>();

/**
 * Parses the statements of a file. New shapes from which nothing is extracted are parsed together, in one text.
 * Statements that cannot be parsed in the time given are assumed to be valid.
 */
export function readStatements(statements: readonly Statement[], milliseconds: number): Reading[] {
  let faulty = 0;
  let deadline = performance.now() + milliseconds;
  const learn = (shape: string, statement: Statement): void => {
    if (faulty >= MAX_FAULTY_SHAPES || performance.now() > deadline) return;
    const reading = readShape(shape, statement, deadline);
    if (reading) readings.set(shape, reading);
    if (reading?.problem !== undefined) faulty++;
  };
  if (readings.size > MAX_SHAPES) readings.clear();
  const unchecked = new Map<string, Statement>();
  const shapes = statements.map((statement) => {
    const shape = statement.tokens.length > MAX_TOKENS ? TOO_LONG : shapeOf(statement);
    if (shape === TOO_LONG || readings.has(shape)) return shape;
    if (HAS_PARTS.has(statement.keyword)) learn(shape, statement);
    else unchecked.set(shape, statement);
    return shape;
  });
  if (unchecked.size > 0) {
    const programs = [...unchecked].map(([shape, statement]) => settingOf(statement).join(shape));
    // `pass` between the statements stops the grammar from reading an incomplete one on into the next.
    const isSound = readTree(programs.join('\npass\n') + '\n', deadline, (root) => !root.hasError);
    deadline = performance.now() + milliseconds / 2;
    for (const [shape, statement] of unchecked) {
      if (isSound) readings.set(shape, PLAIN);
      else learn(shape, statement);
    }
  }
  return shapes.map((shape) => readings.get(shape) ?? PLAIN);
}

function readTree<T>(text: string, deadline: number, read: (root: Node) => T): T | undefined {
  const tree = parseUntil(text, deadline);
  try {
    return tree ? read(tree.rootNode) : undefined;
  } finally {
    tree?.delete();
  }
}

function settingOf({ keyword, isClause }: Statement): readonly [string, string] {
  return SETTINGS.get(keyword) ?? ['', isClause ? ':pass' : ''];
}

function shapeOf({ keyword, tokens, isClause }: Statement): string {
  const shape = tokens.map((token) => {
    if (isWord(token)) return KEYWORDS.has(token) ? token : 'a';
    return isString(token) ? '""' : isNumber(token) ? '1' : token;
  });
  if (keyword === 'match' || keyword === 'case') shape[0] = keyword;
  else if (tokens[0] === 'type' && shape[1] === 'a') shape[0] = 'type';
  const parameters = shape[0] === 'async' ? 3 : 2;
  if (shape[parameters] === '[' && ['def', 'class', 'type'].includes(shape[parameters - 2]!)) {
    hideTypeDefaults(shape, parameters);
  }
  // A trailing space tells a header from a simple statement with the same tokens.
  return shape.join(' ') + (isClause ? ' ' : '');
}

/** The grammar predates the defaults that Python 3.13 gave type parameters. */
function hideTypeDefaults(shape: string[], open: number): void {
  let at = open + 1;
  for (const parameter of splitOutside(shape.slice(at, closerOf(shape, open)), ',')) {
    const equals = parameter.indexOf('=');
    if (equals > 0) shape.fill('', at + equals, at + parameter.length);
    at += parameter.length + 1;
  }
}

function readShape(shape: string, statement: Statement, deadline: number): Reading | undefined {
  const [before, after] = settingOf(statement);
  // The shape is laid out one token to a line, so a token's index is its line number minus one.
  const lineAt = lineFinder(shape.replaceAll(' ', '\n'));
  const tokenAt = (index: number): number => lineAt(Math.max(0, index - before.length)) - 1;
  const rangeOf = (node: Node): TokenRange => [tokenAt(node.startIndex), tokenAt(node.endIndex) + 1];
  return readTree(`${before}${shape}${after}\n`, deadline, (root): Reading => {
    if (root.hasError) {
      return { problem: Math.min(tokenAt(firstError(root).startIndex), statement.tokens.length - 1) };
    }
    const node = root.firstNamedChild;
    if (!node || !HAS_PARTS.has(statement.keyword)) return PLAIN;
    if (statement.keyword === '@')
      return { names: [rangeOf(applied(node.firstNamedChild!.firstNamedChild!))] };
    if (statement.keyword === 'class') {
      const bases = node.childForFieldName('superclasses')?.namedChildren ?? [];
      return {
        names: bases
          .filter((base) => !/^keyword_|_splat$/.test(base.type))
          .map(applied)
          .map(rangeOf),
      };
    }
    const module = node.childForFieldName('module_name');
    const names = [...node.childrenForFieldName('name'), ...node.descendantsOfType('wildcard_import')];
    const imported = names.map((name) => {
      const alias = name.childForFieldName('alias');
      return alias
        ? { name: rangeOf(name.firstNamedChild!), alias: rangeOf(alias) }
        : { name: rangeOf(name) };
    });
    return module ? { module: rangeOf(module), imported } : { imported };
  });
}

/** The `a.b` of `a.b(c)` and `a.b[c]`. */
function applied(node: Node): Node {
  let inner = node;
  while (['call', 'subscript', 'parenthesized_expression'].includes(inner.type))
    inner = inner.firstNamedChild!;
  return inner;
}

function firstError(root: Node): Node {
  let node = root;
  for (let inner: Node | undefined = root; inner; inner = node.children.find((child) => child.hasError)) {
    node = inner;
  }
  return node;
}
