import type { Node } from 'web-tree-sitter';
import { callIn, isBytes, isString, partsOf, replacing, withoutParentheses } from '../python/nodes.ts';

/** A family of small changes to one kind of syntax. */
interface Operator {
  readonly name: string;
  /** The tree-sitter node types that it applies to: whole expressions or simple statements. */
  readonly types: readonly string[];
  /** Texts to put in the node's place, one for each mutant. */
  replace(node: Node): string[];
}

const OPPOSITES = {
  '==': '!=',
  '!=': '==',
  '<': '>=',
  '<=': '>',
  '>': '<=',
  '>=': '<',
  is: 'is not',
  'is not': 'is',
  in: 'not in',
  'not in': 'in',
};
const BOUNDARIES = { '<': '<=', '<=': '<', '>': '>=', '>=': '>' };

const swapping = (table: Record<string, string>) => (node: Node) =>
  node.childrenForFieldName('operators').flatMap((sign) => {
    const other = table[sign.type];
    if (!other) return [];
    return replacing(node, [sign], other);
  });

const types = ['comparison_operator'];

const comparison: Operator = { name: 'comparison', types, replace: swapping(OPPOSITES) };
const boundary: Operator = { name: 'boundary', types, replace: swapping(BOUNDARIES) };

const signOf = (node: Node | null): Node | null =>
  node?.type === 'boolean_operator' ? node.childForFieldName('operator') : null;

/** The operators of `a and b and c`, which change together so that the grouping stays. */
function chain(node: Node | null, word: string): Node[] {
  const sign = signOf(node);
  if (!node || sign?.type !== word) return [];
  return [
    ...chain(node.childForFieldName('left'), word),
    sign,
    ...chain(node.childForFieldName('right'), word),
  ];
}

const logic: Operator = {
  name: 'logic',
  types: ['boolean_operator', 'not_operator'],
  replace(node) {
    if (node.type === 'not_operator') return [node.childForFieldName('argument')!.text];
    const word = signOf(node)!.type;
    if (signOf(node.parent)?.type === word) return [];
    return [replacing(node, chain(node, word), word === 'and' ? 'or' : 'and')];
  },
};

function conditionOf(parent: Node): Node | null | undefined {
  if (parent.type === 'conditional_expression') return partsOf(parent)[1];
  if (parent.type === 'if_clause') return partsOf(parent)[0];
  return parent.childForFieldName('condition');
}

/** Negates the conditions that no other operator changes: `if ready:`. */
const condition: Operator = {
  name: 'condition',
  types: ['identifier', 'attribute', 'call', 'subscript', 'await'],
  replace(node) {
    const whole = conditionOf(outside(node));
    return whole && withoutParentheses(whole).equals(node) ? [`not ${node.text}`] : [];
  },
};

function outside(node: Node): Node {
  const parent = node.parent!;
  return parent.type === 'parenthesized_expression' ? outside(parent) : parent;
}

const returned: Operator = {
  name: 'return',
  types: ['return_statement'],
  replace(node) {
    const [value] = partsOf(node);
    // True and False are flipped as constants, and None would only repeat False.
    return !value || ['none', 'true', 'false'].includes(value.type) ? [] : ['return None'];
  },
};

const call: Operator = {
  name: 'call',
  types: ['expression_statement'],
  replace: (node) => (callIn(node) ? ['pass'] : []),
};

const raise: Operator = { name: 'raise', types: ['raise_statement'], replace: () => ['pass'] };

const SWAPS: Record<string, string> = {
  '+': '-',
  '-': '+',
  '*': '/',
  '/': '*',
  '//': '*',
  '%': '//',
  '**': '*',
  '<<': '>>',
  '>>': '<<',
  '&': '|',
  '|': '&',
  '^': '|',
};
/** The replacements of these operators have another precedence, so they need brackets. */
const REGROUPED = ['**', '&', '|', '^'];

/** Arithmetic on a text or a sequence can only raise TypeError, which says nothing about the tests. */
const isSequence = (node: Node | null): boolean =>
  isString(node) || node?.type === 'list' || node?.type === 'tuple';

const arithmetic: Operator = {
  name: 'arithmetic',
  types: ['binary_operator', 'augmented_assignment', 'unary_operator'],
  replace(node) {
    const sign = node.childForFieldName('operator')!;
    if (node.type === 'unary_operator') {
      const operand = node.childForFieldName('argument')!;
      return sign.type === '+' || /^(integer|float)$/.test(operand.type) ? [] : [operand.text];
    }
    const other = SWAPS[sign.type.replace('=', '')];
    if (!other || ['left', 'right'].some((side) => isSequence(node.childForFieldName(side)))) return [];
    if (node.type === 'augmented_assignment') return [replacing(node, [sign], `${other}=`)];
    const text = replacing(node, [sign], other);
    return [
      REGROUPED.includes(sign.type) && /^(bin|un)ary_operator$/.test(node.parent!.type) ? `(${text})` : text,
    ];
  },
};

function next(node: Node): string[] {
  const digits = node.text.replaceAll('_', '');
  if (/j$/i.test(digits)) return [];
  if (node.type === 'integer') return [String(BigInt(digits) + 1n)];
  const value = Number(digits);
  if (value + 1 === value) return [];
  const sum = Number((value + 1).toPrecision(15));
  return [Number.isInteger(sum) ? sum.toFixed(1) : String(sum)];
}

function otherText(node: Node): string[] {
  const prefix = isBytes(node) ? 'b' : '';
  return [/^[a-z]*(''|""|'{6}|"{6})$/i.test(node.text) ? `${prefix}"x"` : `${prefix}""`];
}

const constant: Operator = {
  name: 'constant',
  types: ['integer', 'float', 'true', 'false', 'string', 'concatenated_string'],
  replace(node) {
    if (node.type === 'true') return ['False'];
    if (node.type === 'false') return ['True'];
    return node.type === 'integer' || node.type === 'float' ? next(node) : otherText(node);
  },
};

/** The operators of full depth; quick depth only replaces bodies. Survivors are listed in this order. */
export const OPERATORS: readonly Operator[] = [
  comparison,
  condition,
  raise,
  returned,
  boundary,
  logic,
  arithmetic,
  call,
  constant,
];
