import type { Node } from 'web-tree-sitter';
import { partsOf, replacing } from '../../python/nodes.ts';
import {
  argumentsOf,
  field,
  keywordOf,
  lastName,
  nameGivenTo,
  withoutArgument,
  withoutItem,
} from './calls.ts';
import type { Operator, Removal } from './operator.ts';

const DECLARES =
  /Field$|^(Column|mapped_column|Query|Path|Body|Form|Header|StringConstraints|ConfigDict|Length|NumberRange|con(int|float|decimal|str|bytes|list|set|date))$/;
const BOUNDS: Record<string, string> = { gt: 'ge', ge: 'gt', lt: 'le', le: 'lt' };
const LIMITS = /^(min|max)(_(length|items|value|digits))?$|^decimal_places$/;
const RULES =
  /^(pattern|regex|multiple_of|choices|limit_choices_to)=|^(unique|strict|frozen|read_only|write_only)=True$|^(nullable|editable|allow_empty)=False$|^extra=.forbid.$/;
const LISTS = /^(validators|constraints|unique_together|read_only_fields|__table_args__)$/;
const LIMIT_CLASSES = /^(Min|Max)((Value|Length)Validator|Len)$/;
const PLAIN_TYPES = [
  [/^(Positive|Negative|NonNegative|NonPositive|Strict)Int$/, 'int'],
  [/^(Positive|Negative|NonNegative|NonPositive|Strict|Finite)Float$/, 'float'],
  [/^(EmailStr|StrictStr)$/, 'str'],
] as const;

/** The call with a limit moved by one, so that it lets one more value through. */
function widened(call: Node, limit: Node | undefined, isLower: boolean): string[] {
  if (!limit || !/^-?\d+$/.test(limit.text)) return [];
  const moved = BigInt(limit.text) + (isLower ? -1n : 1n);
  return [replacing(call, [limit], String(moved))];
}

function loosened(call: Node): (string | Removal)[] {
  const name = lastName(call);
  if (LIMIT_CLASSES.test(name)) return widened(call, argumentsOf(call)[0], name.startsWith('Min'));
  if (!DECLARES.test(name)) return [];
  return argumentsOf(call).flatMap((argument) => {
    const [keyword, value] = [keywordOf(argument), field(argument, 'value')];
    if (
      !keyword ||
      value!.type === 'none' ||
      /^min_(length|items)=0$/.test(argument.text) ||
      (name === 'Length' && argument.text === 'min=0')
    )
      return [];
    const dropped = withoutArgument(call, argument);
    if (Object.hasOwn(BOUNDS, keyword))
      return [dropped, replacing(call, [field(argument, 'name')!], BOUNDS[keyword]!)];
    if (!LIMITS.test(keyword)) return RULES.test(`${keyword}=${value!.text}`) ? [dropped] : [];
    const moved = widened(call, value, keyword.startsWith('min'));
    // Django requires these limits.
    return /^(Char|Decimal)Field$/.test(name) && /^(max_length|max_digits|decimal_places)$/.test(keyword)
      ? moved
      : [dropped, ...moved];
  });
}

function withoutItems(list: Node): Removal[] {
  const name = nameGivenTo(list);
  if (!LISTS.test(name)) return [];
  const items = partsOf(list);
  if (name === 'unique_together' && items.every(({ type }) => type === 'string'))
    return items.length > 0 ? [{ text: '()', removed: list.parent!.text }] : [];
  return items
    .filter((item) => lastName(item) !== 'Optional')
    .filter((item) => name !== '__table_args__' || /^(Unique|Check)Constraint$/.test(lastName(item)))
    .map((item) => withoutItem(list, item));
}

/** Drops or moves a constraint of a field: pydantic's, Django's or SQLAlchemy's, or a FastAPI parameter's. */
export const constraint: Operator = {
  name: 'constraint',
  types: ['call', 'list', 'tuple', 'type'],
  replace(node) {
    if (node.type === 'call') return loosened(node);
    if (node.type !== 'type') return withoutItems(node);
    return PLAIN_TYPES.flatMap(([names, plain]) => (names.test(node.text) ? plain : []));
  },
};
