// Reads and edits calls, for the operators that know a library by the names of its functions.
import type { Node } from 'web-tree-sitter';
import { partsOf, replacing } from '../../python/nodes.ts';
import type { Removal } from './operator.ts';

export const field = (node: Node | null | undefined, name: string): Node | undefined =>
  node?.childForFieldName(name) ?? undefined;

/** `c` for each of `c`, `a.b.c` and `a.b.c(d)`. Empty for other syntax. */
export function lastName(node: Node | null | undefined): string {
  if (node?.type === 'call') return lastName(field(node, 'function'));
  if (node?.type === 'attribute') return field(node, 'attribute')!.text;
  return node?.type === 'identifier' ? node.text : '';
}

/** The `a.b` of `a.b.c(d)`. */
export function receiverOf(call: Node): Node | undefined {
  const callee = field(call, 'function');
  return callee?.type === 'attribute' ? field(callee, 'object') : undefined;
}

export function argumentsOf(call: Node): Node[] {
  const list = field(call, 'arguments');
  return list?.type === 'argument_list' ? partsOf(list) : [];
}

/** Empty for a positional argument. */
export const keywordOf = (argument: Node | null | undefined): string =>
  argument?.type === 'keyword_argument' ? field(argument, 'name')!.text : '';

/** The call that a node is an argument of, by position or by keyword. */
export function callAround(node: Node): Node | undefined {
  const list = keywordOf(node.parent) ? node.parent!.parent : node.parent;
  return list?.type === 'argument_list' && list.parent!.type === 'call' ? list.parent! : undefined;
}

/** The keyword or the variable that a value is given to. */
export function nameGivenTo({ parent }: Node): string {
  return keywordOf(parent) || (/assignment$/.test(parent?.type ?? '') ? lastName(field(parent, 'left')) : '');
}

/** A bracketed list, tuple or list of arguments, less one item. */
export function withoutItem(list: Node, item: Node): Removal {
  const rest = partsOf(list).flatMap((each) => (each.equals(item) ? [] : each.text));
  const comma = list.type === 'tuple' && rest.length === 1 ? ',' : '';
  return { text: list.text[0]! + rest.join(', ') + comma + list.text.at(-1)!, removed: item.text };
}

export function withoutArgument(call: Node, argument: Node): Removal {
  const list = field(call, 'arguments')!;
  return { text: replacing(call, [list], withoutItem(list, argument).text), removed: argument.text };
}

export function withArgument(call: Node, argument: string): string {
  const texts = [...argumentsOf(call).map(({ text }) => text), argument];
  return replacing(call, [field(call, 'arguments')!], `(${texts.join(', ')})`);
}

/** `a.b(c)` becomes `a`, and then `rest`. */
export function withoutLink(call: Node, rest = ''): Removal {
  const removed = `.${lastName(call)}${field(call, 'arguments')!.text}`;
  return { text: receiverOf(call)!.text + rest, removed };
}

/** An expression for a module that the mutated file may not have imported. */
export const imported = (module: string): string => `__import__("${module}")`;
