import type { Node } from 'web-tree-sitter';
import { getOrMake } from '../grouped.ts';
import { hashOf } from '../hash.ts';
import { definitionsByName } from '../python/definitions.ts';
import { partsOf } from '../python/nodes.ts';
import { withTree } from '../python/parser.ts';
import type { Definition, SourceFile } from '../python/structure-types.ts';
import { editsOf, mutantsFrom, type Mutant } from './mutants.ts';
import { field } from './operators/calls.ts';
import { DECLARATION_OPERATORS } from './operators/index.ts';

/** The mutants of the code that runs when something is defined, rather than when it is called. */
export interface Declarations {
  /** By the name of the function, class or module's variable that they belong to. */
  readonly mutants: ReadonlyMap<string, readonly Mutant[]>;
  /** The module's own statements that have mutants, each described as a class named after its variable. */
  readonly statements: readonly Definition[];
}

const TYPES = [...new Set(DECLARATION_OPERATORS.flatMap(({ types }) => types))];
const known = new WeakMap<SourceFile, Declarations>();

/** Needs `loadParser`. */
export function declarationsOf(source: SourceFile): Declarations {
  return getOrMake(known, source, () => withTree(source.text, (root) => declarationsIn(source, root)));
}

function declarationsIn(source: SourceFile, root: Node): Declarations {
  const mutants = new Map<string, Mutant[]>();
  const add = ({ name, firstLine }: Definition, parts: readonly Node[]): boolean => {
    const edits = parts
      .flatMap((part) => part.descendantsOfType(TYPES))
      .flatMap((node) => (node.isNamed ? editsOf(node, DECLARATION_OPERATORS) : []));
    const earlier = mutants.get(name) ?? [];
    const origin = { series: `declared ${earlier.length}`, offset: 0, lineOf: (row: number) => row + 1 };
    const own = mutantsFrom(source, edits, origin).map((mutant) => ({
      ...mutant,
      isOptional: false,
      declaredAt: firstLine,
    }));
    if (own.length > 0) mutants.set(name, [...earlier, ...own]);
    return own.length > 0;
  };
  if (root.hasError) return { mutants, statements: [] };

  const byLine = new Map(source.structure.definitions.map((each) => [each.line, each]));
  for (const node of root.descendantsOfType(['function_definition', 'class_definition'])) {
    const definition = byLine.get(node.startPosition.row + 1);
    if (definition) add(definition, declaringParts(node));
  }
  const statements = simpleStatements(root).flatMap((node) => {
    const statement = described(source, node);
    return add(statement, [node]) ? statement : [];
  });
  return { mutants, statements };
}

function declaringParts(definition: Node): Node[] {
  const { parent, type } = definition;
  const decorators = parent!.type === 'decorated_definition' ? partsOf(parent).slice(0, -1) : [];
  if (type === 'function_definition') return [...decorators, field(definition, 'parameters')!];
  const bases = field(definition, 'superclasses') ?? [];
  return [decorators, bases, simpleStatements(field(definition, 'body')!)].flat();
}

/** The assignments and calls of a module or a class, also those under `if`, `try` or `with`. */
function simpleStatements(node: Node): Node[] {
  return partsOf(node).flatMap((part) => {
    if (part.type === 'expression_statement') return [part];
    return /^block$|^(if|try|with)_statement$|^(elif|else|except)_clause$/.test(part.type)
      ? simpleStatements(part)
      : [];
  });
}

/** `router = APIRouter(…)` is named `router`, and `app.include_router(…)` is named `app`. */
function described({ structure }: SourceFile, { text, startPosition, endPosition }: Node): Definition {
  const variable = /^[\p{ID_Continue}]+/u.exec(text)?.[0];
  const line = startPosition.row + 1;
  return {
    kind: 'class',
    name: variable && !definitionsByName(structure).has(variable) ? variable : '<module>',
    firstLine: line,
    line,
    bodyLine: line,
    lastLine: endPosition.row + 1,
    isAsync: false,
    decorators: [],
    bases: [],
    fingerprint: hashOf(text.replace(/\s/g, '')).slice(0, 16),
  };
}
