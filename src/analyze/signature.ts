import type { Node } from 'web-tree-sitter';

export interface Parameter {
  /** With its stars: `*args`, `**options`. */
  readonly name: string;
  readonly annotation?: string;
  readonly default?: string;
}

export interface Signature {
  /** On one line, without the name: `(self, n: int = 0, *, key=None) -> str`; a class's bases. */
  readonly signature: string;
  readonly parameters: readonly Parameter[];
  readonly returns?: string;
  readonly isAsync: boolean;
  readonly decorators: readonly string[];
  readonly hasDocstring: boolean;
}

const UNREADABLE: Signature = {
  signature: '(…)',
  parameters: [],
  isAsync: false,
  decorators: [],
  hasDocstring: false,
};

/** The header of a `def` or `class`. One with a syntax error may have no node. */
export function signatureOf(definition: Node | undefined): Signature {
  if (!definition) return UNREADABLE;
  const list = definition.childForFieldName('parameters');
  const items = withoutComments(list ?? definition.childForFieldName('superclasses'));
  const returns = definition.childForFieldName('return_type');
  const brackets = list || items.length > 0 ? `(${items.map(oneLine).join(', ')})` : '';
  const generics = definition.childForFieldName('type_parameters');
  const first = withoutComments(definition.childForFieldName('body'))[0];
  const outer = definition.parent;
  return {
    signature: `${generics ? oneLine(generics) : ''}${brackets}${returns ? ` -> ${oneLine(returns)}` : ''}`,
    parameters: list ? items.filter(({ type }) => !type.endsWith('_separator')).map(parameterOf) : [],
    ...(returns && { returns: oneLine(returns) }),
    isAsync: definition.firstChild?.type === 'async',
    decorators:
      outer?.type === 'decorated_definition'
        ? outer.namedChildren
            .filter(({ type }) => type === 'decorator')
            .map(({ text }) => /^@\s*([^\s(#]*)/.exec(text)![1]!)
        : [],
    hasDocstring: first?.type === 'expression_statement' && /string$/.test(first.firstChild?.type ?? ''),
  };
}

function parameterOf(node: Node): Parameter {
  const annotation = node.childForFieldName('type');
  const value = node.childForFieldName('value');
  return {
    name: (annotation || value ? node.firstNamedChild! : node).text,
    ...(annotation && { annotation: oneLine(annotation) }),
    ...(value && { default: oneLine(value) }),
  };
}

export function withoutComments(parent: Node | null): Node[] {
  return parent?.namedChildren.filter(({ type }) => type !== 'comment' && type !== 'line_continuation') ?? [];
}

function oneLine(node: Node): string {
  let { text } = node;
  if (!text.includes('\n')) return text;
  for (const { startIndex, endIndex } of node.descendantsOfType('comment').reverse()) {
    text = text.slice(0, startIndex - node.startIndex) + text.slice(endIndex - node.startIndex);
  }
  return text
    .split('\n')
    .map((line) => line.replace(/\\$/, '').trim())
    .filter(Boolean)
    .join('\n')
    .replace(/(?<=[([{])\n|\n(?=[)\]}])/g, '')
    .replaceAll('\n', ' ');
}
