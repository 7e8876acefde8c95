import type { Node } from 'web-tree-sitter';
import { hashOf } from '../hash.ts';
import { definitionsByName } from '../python/definitions.ts';
import { withTree } from '../python/parser.ts';
import type { Definition, SourceFile } from '../python/structure-types.ts';
import { layoutOf } from './layout.ts';
import { isName, isNoise, meaningfulParts } from './not-mutated.ts';
import { emptyBodies } from './replace-body.ts';
import { OPERATORS } from './operators/index.ts';
import type { Operator, Removal } from './operators/operator.ts';
import { isString, partsOf } from '../python/nodes.ts';

export type Depth = 'quick' | 'full';

/** One small change to the code. Lines count from 1, columns and offsets from 0, in UTF-16 units. */
export interface Mutant {
  /** Unique among the definitions of one name. Edits elsewhere, comments and layout do not change it. */
  readonly id: string;
  /** `body` for a replaced body, else the name of one of OPERATORS. */
  readonly operator: string;
  readonly line: number;
  readonly column: number;
  readonly endLine: number;
  readonly endColumn: number;
  /** The mutated file is the source's text with `replacement` from `start` to `end`. */
  readonly start: number;
  readonly end: number;
  readonly replacement: string;
  /** The code that it takes out, if that is all that it does. */
  readonly removed?: string;
  /** For a mutant outside function bodies: the first line of the definition or statement that it is part of. */
  readonly declaredAt?: number;
  /** Whether it replaces statements rather than an expression. */
  readonly isStatement: boolean;
  /** Whether its line can run without it, as `b` in `a or b`. */
  readonly isOptional: boolean;
}

export interface Edit {
  readonly operator: string;
  readonly first: Node;
  readonly last: Node;
  readonly replacement: string;
  readonly removed?: string;
}

/** Quick depth asks whether a body, a guard or a filter can go. */
export const isQuick = ({ operator }: Pick<Mutant, 'operator'>): boolean =>
  operator === 'body' || operator === 'guard' || operator === 'filter';

const QUICK_OPERATORS = OPERATORS.filter(({ name }) => isQuick({ operator: name }));

/**
 * The mutants of a function's body, replaced bodies first. Functions inside it have their own.
 * Needs `loadParser`.
 */
export function mutantsOf(source: SourceFile, definition: Definition, depth: Depth): Mutant[] {
  if (definition.kind === 'class' || /(^|::)__repr__$/.test(definition.name)) return [];
  const { skipped } = layoutOf(source);
  if (skipped(definition.line)) return [];
  const namesakes = definitionsByName(source.structure).get(definition.name) ?? [];
  const namesake = namesakes.findIndex(({ line }) => line === definition.line);
  const lineOf = (row: number): number => row + definition.firstLine - 1;
  const operators = depth === 'full' ? OPERATORS : QUICK_OPERATORS;

  const mutants = withFunction(source, definition, (node, statements, offset) => {
    const isIdle = statements.every((each) => isNoise(each) || skipped(lineOf(each.startPosition.row)));
    const edits = [
      ...(isIdle ? [] : bodyEdits(node, statements)),
      ...statements.flatMap((each) => editsIn(each, operators)),
    ];
    return mutantsFrom(source, edits, { series: String(namesake), offset, lineOf });
  });
  return mutants ?? [];
}

/** Where some edits were found. */
interface Origin {
  /** Keeps their ids apart from those of other edits of the same name. */
  readonly series: string;
  /** What to add to a node's index for its place in the file. */
  readonly offset: number;
  readonly lineOf: (row: number) => number;
}

export function mutantsFrom(
  source: SourceFile,
  edits: readonly Edit[],
  { series, offset, lineOf }: Origin,
): Mutant[] {
  const { skipped } = layoutOf(source);
  const counts = new Map<string, number>();
  const seen = new Set<string>();
  return edits.flatMap(({ operator, first, last, replacement, removed }): Mutant[] => {
    // Counted before anything is skipped, so that a new pragma renames no other mutant.
    const ordinal = counts.get(operator) ?? 0;
    counts.set(operator, ordinal + 1);
    const change = `${first.startIndex}-${last.endIndex} ${replacement}`;
    if (seen.has(change) || (operator !== 'body' && skipped(lineOf(first.startPosition.row)))) return [];
    if (operator === 'constant' && isName(first)) return [];
    seen.add(change);
    const essence = replacement.replace(/#.*|[\s(),'"\\]/g, '');
    return [
      {
        id: `${operator}-${hashOf(`${series} ${ordinal} ${essence}`).slice(0, 8)}`,
        operator,
        line: lineOf(first.startPosition.row),
        column: first.startPosition.column,
        endLine: lineOf(last.endPosition.row),
        endColumn: last.endPosition.column,
        start: offset + first.startIndex,
        end: offset + last.endIndex,
        replacement,
        ...(removed !== undefined && { removed }),
        isStatement: operator === 'body' || /_(statement|assignment)$/.test(first.type),
        isOptional: operator !== 'body' && isOptional(first),
      },
    ];
  });
}

/** Whether a function only declares itself, as an overload, a protocol's member or an abstract method does. */
export function isStub(source: SourceFile, definition: Definition): boolean {
  const isPlaceholder = ({ text }: Node): boolean =>
    /^(pass$|\.\.\.$|raise\s+NotImplementedError\b)/.test(text);
  return withFunction(source, definition, (_, statements) => statements.every(isPlaceholder)) ?? false;
}

/**
 * Parses a function alone, which keeps its cost small in a large file. `read` gets its statements less the
 * docstring, and what to add to a node's index for its place in the file.
 */
function withFunction<T>(
  source: SourceFile,
  { firstLine, lastLine }: Definition,
  read: (node: Node, statements: readonly Node[], offset: number) => T,
): T | undefined {
  const { starts } = layoutOf(source);
  const start = starts[firstLine - 1]!;
  const text = source.text.slice(start, starts[lastLine]);
  const opening = /^[ \t]/.test(text) ? 'if 1:\n' : '\n';
  return withTree(opening + text, (root) => {
    const [node] = root.descendantsOfType('function_definition');
    if (!node || root.hasError) return undefined;
    const statements = partsOf(node.childForFieldName('body'));
    if (statements[0]?.type === 'expression_statement' && isString(statements[0].firstChild))
      statements.shift();
    return read(node, statements, start - opening.length);
  });
}

function bodyEdits(definition: Node, statements: readonly Node[]): Edit[] {
  const [first, last] = [statements[0]!, statements.at(-1)!];
  return emptyBodies(definition, statements).map((replacement) => ({
    operator: 'body',
    first,
    last,
    replacement,
  }));
}

function editsIn(node: Node, operators: readonly Operator[]): Edit[] {
  if (isNoise(node)) return [];
  return [...editsOf(node, operators), ...meaningfulParts(node).flatMap((part) => editsIn(part, operators))];
}

export function editsOf(node: Node, operators: readonly Operator[]): Edit[] {
  const { type } = node;
  return operators
    .filter(({ types }) => types.includes(type))
    .flatMap((operator) =>
      operator.replace(node).map((change) => {
        const {
          text,
          removed,
          within = node,
        } = (typeof change === 'string' ? { text: change } : change) as Partial<Removal> & { text: string };
        return { operator: operator.name, first: within, last: within, replacement: text, removed };
      }),
    );
}

const LAZY =
  /^(boolean_operator|conditional_expression|comparison_operator|lambda|generator_expression|\w+_comprehension)$/;

function isOptional({ parent, startPosition }: Node): boolean {
  if (!parent) return false;
  if (parent.type !== 'block') return LAZY.test(parent.type) || isOptional(parent);
  return parent.previousSibling?.type === ':' && parent.previousSibling.endPosition.row === startPosition.row;
}

/** The whole lines that a mutant touches, with `replacement` in its place. */
export function mutatedLines(source: SourceFile, mutant: Mutant, replacement = mutant.replacement): string {
  const { starts } = layoutOf(source);
  return (
    source.text.slice(starts[mutant.line - 1], mutant.start) +
    replacement +
    source.text.slice(mutant.end, starts[mutant.endLine])
  );
}
