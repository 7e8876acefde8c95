import { callIn, partsOf } from '../../python/nodes.ts';
import type { Operator } from './operator.ts';

export const returned: Operator = {
  name: 'return',
  types: ['return_statement'],
  replace(node) {
    const [value] = partsOf(node);
    // True and False are flipped as constants, and None would only repeat False.
    return !value || ['none', 'true', 'false'].includes(value.type) ? [] : ['return None'];
  },
};

export const call: Operator = {
  name: 'call',
  types: ['expression_statement'],
  replace: (node) => (callIn(node) ? ['pass'] : []),
};

export const raise: Operator = { name: 'raise', types: ['raise_statement'], replace: () => ['pass'] };
