import type { Node } from 'web-tree-sitter';
import { isBytes, isString, partsOf, withoutParentheses } from '../python/nodes.ts';

/** Some types get two values, because a test may happen to expect one of them. */
const VALUES: Record<string, string[]> = {
  bool: ['False', 'True'],
  int: ['0', '1'],
  float: ['0.0', '1.0'],
  str: ['""', '"x"'],
  bytes: ['b""', 'b"x"'],
  list: ['[]'],
  dict: ['{}'],
  set: ['set()'],
  tuple: ['()'],
  iterator: ['iter(())'],
};

/** Names of types, and of built-in functions, by the type that they stand for or give. */
const NAMES = invert({
  bool: 'bool isinstance issubclass hasattr callable any all TypeGuard TypeIs',
  int: 'int len sum ord hash round',
  float: 'float',
  str: 'str repr chr format',
  bytes: 'bytes',
  list: 'list List sorted Sequence MutableSequence Iterable Collection',
  dict: 'dict Dict Mapping MutableMapping',
  set: 'set Set frozenset FrozenSet AbstractSet',
  tuple: 'tuple Tuple',
  iterator: 'Iterator iter map filter zip',
});

const SYNTAX = invert({
  bool: 'true false comparison_operator not_operator',
  int: 'integer',
  float: 'float',
  list: 'list list_comprehension',
  dict: 'dictionary dictionary_comprehension',
  set: 'set set_comprehension',
  tuple: 'tuple expression_list',
  iterator: 'generator_expression',
});

function invert(table: Record<string, string>): Map<string, string> {
  return new Map(
    Object.entries(table).flatMap(([type, names]) => names.split(' ').map((name) => [name, type])),
  );
}

/** What to put in the place of a function's statements: nothing, or constants of the type that it returns. */
export function emptyBodies(definition: Node, statements: readonly Node[]): string[] {
  const own = (type: string): Node[] =>
    definition.descendantsOfType(type).filter((node) => node.isNamed && ownerOf(node).equals(definition));
  if (own('yield').length > 0) return [emptyGenerator(definition)];

  const returned = own('return_statement').flatMap((node) =>
    partsOf(node).filter((value) => value.type !== 'none'),
  );
  if (returned.length === 0) return ['pass'];
  const assignments = own('assignment');
  const type =
    annotatedType(definition.childForFieldName('return_type')?.text ?? '') ??
    returned.map((value) => typeOf(value, assignments)).find(Boolean);
  const present = statements.map((statement) => statement.text.replaceAll("'", '"')).join();
  return (VALUES[type ?? ''] ?? ['None'])
    .map((value) => `return ${value}`)
    .filter((body) => body !== present);
}

function emptyGenerator(definition: Node): string {
  const decorators = definition.parent!.children.filter((node) => node.type === 'decorator');
  // A context manager that never yields can only crash.
  if (decorators.some((node) => /contextmanager\b/.test(node.text))) return 'yield';
  return definition.firstChild!.type === 'async' ? 'return; yield' : 'yield from ()';
}

function ownerOf(node: Node): Node {
  const parent = node.parent!;
  return parent.type === 'function_definition' || parent.type === 'lambda' ? parent : ownerOf(parent);
}

function annotatedType(annotation: string): string | undefined {
  const name = /^["']?(?:(?:\w+\.)*Optional\[|None *\| *)?(?:\w+\.)*(\w+)/.exec(annotation)?.[1];
  return NAMES.get(name ?? '');
}

function typeOf(expression: Node | null | undefined, assignments: readonly Node[]): string | undefined {
  if (!expression) return undefined;
  const node = withoutParentheses(expression);
  const field = (name: string): Node | null => node.childForFieldName(name);
  if (isString(node)) return isBytes(node) ? 'bytes' : 'str';
  switch (node.type) {
    case 'identifier': {
      const index = assignments.findIndex((each) => each.childForFieldName('left')?.text === node.text);
      return typeOf(assignments[index]?.childForFieldName('right'), assignments.slice(0, index));
    }
    case 'call': {
      const callee = field('function')!;
      const subject = callee.childForFieldName('object');
      if (isString(subject) && /\.(join|format)$/.test(callee.text)) return typeOf(subject, []);
      return NAMES.get(callee.text);
    }
    case 'binary_operator':
    case 'boolean_operator':
      return typeOf(field('left'), assignments) ?? typeOf(field('right'), assignments);
    case 'conditional_expression':
      return typeOf(partsOf(node)[0], assignments) ?? typeOf(partsOf(node)[2], assignments);
    default:
      return SYNTAX.get(node.type);
  }
}
