import type { Node } from 'web-tree-sitter';
import { isString, partsOf, replacing, withoutParentheses } from '../../python/nodes.ts';
import { argumentsOf, callAround, field, keywordOf, lastName, receiverOf } from './calls.ts';
import { withoutArgument, withoutLink } from './calls.ts';
import type { Operator, Removal } from './operator.ts';

const NARROWING = /^(filter|filter_by|exclude|where|having)$/;
const COMBINING = /^(Q|and_|or_)$/;
/** Their first argument is the model. */
const SHORTCUTS = /^a?get_(object|list)_or_404$/;
const QUERY = /objects\b|_set\b|manager|query|\bqs\b|_qs\b|\bstmt\b|statement|\b(select|update|delete)\(/i;
const LOOKUP = /^(pk|id|owner|user)$|_id$|__/;
const COLUMN_TEST = /^(Q|Exists|exists|and_|or_|not_|in_|not_?in_?|is_|is_?not|i?like|between|has|any)$/;
const ARRAY_MODULE = /^(np|numpy|jnp|torch|tf|xr|da|xp)\b/;

/** Whether an expression is a condition by its form alone, whatever it is passed to. */
function isCondition(expression: Node): boolean {
  const node = withoutParentheses(expression);
  if (node.type === 'call') return COLUMN_TEST.test(lastName(node));
  if (/^(bin|un)ary_operator$/.test(node.type))
    return /^[&|~]$/.test(field(node, 'operator')!.type) && partsOf(node).some(isCondition);
  return node.type === 'comparison_operator';
}

/** The arguments of a call that choose rows. None unless it is a query: many things have a `filter` or a `get`. */
function conditionsOf(call: Node): Node[] {
  const [name, all] = [lastName(call), argumentsOf(call)];
  if (SHORTCUTS.test(name)) return all.slice(1);
  if (COMBINING.test(name)) return /^(operator|op)\./.test(call.text) ? [] : all;
  const receiver = receiverOf(call)?.text ?? '';
  if (!receiver || ARRAY_MODULE.test(receiver)) return [];
  const keywords = all.map(keywordOf).filter(Boolean);
  if (/^a?get$/.test(name)) {
    const isLookup = QUERY.test(receiver) || keywords.some((keyword) => LOOKUP.test(keyword));
    return isLookup && all.every((each) => keywordOf(each) || isCondition(each)) ? all : [];
  }
  // pandas has `filter(items=…)`, and `where(condition, other)`.
  if (!NARROWING.test(name) || keywords.some((keyword) => /^(items|like|regex|axis|other)$/.test(keyword)))
    return [];
  const isQuery =
    QUERY.test(receiver) ||
    all.every((each) => keywordOf(each) || /splat$/.test(each.type) || isCondition(each));
  return isQuery ? all : [];
}

/** A query without its last link. A manager, such as `Order.objects` or `user.orders`, is not yet a query. */
export function withoutQueryLink(call: Node): Removal {
  const receiver = receiverOf(call)!;
  if (lastName(receiver) === 'objects') return withoutLink(call, '.all()');
  const mayBeManager = receiver.type === 'attribute' || receiver.text === 'self';
  return withoutLink(call, mayBeManager && lastName(call) !== 'where' ? '.filter()' : '');
}

function withoutConditions(call: Node): Removal[] {
  const name = lastName(call);
  // A frame's `query("a > 1")`. Other libraries pass SQL to a method of that name.
  const [first] = argumentsOf(call);
  if (
    name === 'query' &&
    receiverOf(call) &&
    isString(first) &&
    !/\b(select|from|set)\b|\{\s/i.test(first!.text)
  )
    return /[<>]|[=!]=| in /.test(first!.text) ? [withoutLink(call)] : [];
  const conditions = conditionsOf(call);
  if (conditions.length > 1) return conditions.map((each) => withoutArgument(call, each));
  return conditions.length === 1 && NARROWING.test(name) ? [withoutQueryLink(call)] : [];
}

/** The frame or array whose rows `a[b]` or `a.loc[b]` chooses, if `b` is a mask made from `a`. */
function maskedBy(subscript: Node): Node | undefined {
  const [value, mask] = [field(subscript, 'value')!, field(subscript, 'subscript')!];
  const whole = lastName(value) === 'loc' ? field(value, 'object') : value;
  const isMask =
    isCondition(mask) ||
    mask.text.startsWith('~') ||
    /^(isin|isna|notna|isnull|notnull|contains|startswith|gt|ge|lt|le|eq|ne)$/.test(lastName(mask));
  const mentions = whole && mask.descendantsOfType(whole.type).some(({ text }) => text === whole.text);
  return isMask && mentions ? whole : undefined;
}

function withoutMask(subscript: Node): Removal[] {
  const whole = maskedBy(subscript);
  const { parent } = subscript;
  const isTarget = /assignment$/.test(parent!.type) && field(parent, 'left')!.equals(subscript);
  if (!whole || isTarget) return [];
  const [mask, columns] = subscript.childrenForFieldName('subscript');
  return [{ text: columns ? replacing(subscript, [mask!], 'slice(None)') : whole.text, removed: mask!.text }];
}

const isJoining = (node: Node): boolean =>
  node.type === 'binary_operator' && /^[&|]$/.test(field(node, 'operator')!.type);

/** Whether `a & b` joins conditions, rather than bits or sets. */
function joinsConditions(node: Node): boolean {
  const { parent } = node;
  if (!parent) return false;
  if (/^(parenthesized_expression|unary_operator)$/.test(parent.type) || isJoining(parent))
    return joinsConditions(parent);
  if (parent.type === 'subscript') return maskedBy(parent) !== undefined;
  const call = callAround(node);
  return call !== undefined && conditionsOf(call).some((each) => each.equals(node));
}

function withoutOperands(node: Node): Removal[] {
  if (!isJoining(node) || !(isCondition(node) || joinsConditions(node))) return [];
  const [left, right] = [field(node, 'left')!, field(node, 'right')!];
  return [
    [left, right],
    [right, left],
  ].flatMap(([gone, kept]) =>
    isJoining(withoutParentheses(gone!)) ? [] : { text: kept!.text, removed: withoutParentheses(gone!).text },
  );
}

/** Drops one condition of a Django or SQLAlchemy query, or of a frame's mask. */
export const filter: Operator = {
  name: 'filter',
  types: ['call', 'subscript', 'binary_operator'],
  replace(node) {
    if (node.type === 'call') return withoutConditions(node);
    return node.type === 'subscript' ? withoutMask(node) : withoutOperands(node);
  },
};
