import type { Node } from 'web-tree-sitter';
import { callIn, partsOf, replacing } from '../../python/nodes.ts';
import { argumentsOf, field, imported, keywordOf, lastName, receiverOf } from './calls.ts';
import { withoutArgument, withoutLink } from './calls.ts';
import type { Operator, Removal } from './operator.ts';
import { withoutQueryLink } from './query.ts';

const LOCK = /(^|_)(r?lock|mutex|sem|semaphore|atomic)s?$|(Lock|Semaphore|LOCK)$/;
const DEADLINE = /^(timeout|timeout_at|fail_after|fail_at|move_on_after|move_on_at)$/;

/** An item of a `with` statement becomes one that does nothing. With `as`, the block needs the real value. */
function withoutContext(item: Node, names: RegExp): Removal[] {
  const node = field(item, 'value')!;
  const name = lastName(node.type === 'subscript' ? field(node, 'value') : node);
  if (!names.test(name)) return [];
  const isAsync = item.parent!.parent!.firstChild!.type === 'async';
  const text = `${imported('contextlib')}.${isAsync ? 'AsyncExitStack' : 'ExitStack'}()`;
  return [{ text, removed: `${isAsync ? 'async ' : ''}with ${node.text}`, within: node }];
}

export const commit: Operator = {
  name: 'commit',
  types: ['expression_statement', 'with_item'],
  replace(node) {
    if (node.type === 'with_item') return withoutContext(node, /^begin(_nested)?$/);
    return lastName(callIn(node)) === 'commit' ? [{ text: 'pass', removed: node.text }] : [];
  },
};

export const lock: Operator = {
  name: 'lock',
  types: ['call', 'with_item', 'decorator'],
  replace(node) {
    if (node.type === 'decorator') {
      const [expression] = partsOf(node);
      const locks = /^(atomic|synchronized)$/.test(lastName(expression));
      return locks ? [{ text: '', removed: `@${expression!.text}` }] : [];
    }
    if (node.type === 'with_item') return withoutContext(node, LOCK);
    const name = receiverOf(node) ? lastName(node) : '';
    if (name === 'select_for_update') return [withoutQueryLink(node)];
    return name === 'with_for_update' ? [withoutLink(node)] : [];
  },
};

export const timeout: Operator = {
  name: 'timeout',
  types: ['call', 'with_item'],
  replace(node) {
    if (node.type === 'with_item') return withoutContext(node, DEADLINE);
    if (/^(_|format|dict|\w*gettext\w*)$/.test(lastName(node))) return [];
    const all = argumentsOf(node);
    const named = all.find((each) => keywordOf(each) === 'timeout');
    const waits = lastName(node) === 'wait_for';
    const limit = named ? field(named, 'value') : waits && !keywordOf(all[1]) ? all[1] : undefined;
    if (!limit || limit.type === 'none') return [];
    if (!waits) return [withoutArgument(node, named!)];
    return [{ text: replacing(node, [limit], 'None'), removed: `timeout=${limit.text}` }];
  },
};
