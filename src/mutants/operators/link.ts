import { argumentsOf, keywordOf, lastName, receiverOf, withoutLink } from './calls.ts';
import type { Operator } from './operator.ts';
import { withoutQueryLink } from './query.ts';

// Methods whose result can be used in the same ways as the object that they are called on.
const OF_QUERIES = /^(order_by|distinct)$/;
const OF_CHAINS = /^(limit|offset)$/;
const OF_FRAMES =
  /^(sort_values|sort_index|dropna|drop_duplicates|fillna|ffill|bfill|clip|round|abs|nlargest|nsmallest)$/;

/** Drops one link of a chain of calls. The links that choose rows belong to `filter`. */
export const link: Operator = {
  name: 'link',
  types: ['call'],
  replace(node) {
    const [name, receiver] = [lastName(node), receiverOf(node)];
    // `np.clip(a, 0, 1)` is no method, and a whole statement is removed by `call`.
    if (!receiver || /^(np|numpy|pd|pandas|math|torch|func|sa|operator)$/.test(receiver.text)) return [];
    if (node.parent!.type === 'expression_statement') return [];
    if (OF_QUERIES.test(name)) return [withoutQueryLink(node)];
    if (OF_CHAINS.test(name)) return argumentsOf(node).length === 1 ? [withoutLink(node)] : [];
    const isInPlace = argumentsOf(node).some((each) => keywordOf(each) === 'inplace');
    return OF_FRAMES.test(name) && !isInPlace ? [withoutLink(node)] : [];
  },
};
