import type { Node } from 'web-tree-sitter';
import { isString, replacing, withoutParentheses } from '../../python/nodes.ts';
import { argumentsOf, field, keywordOf, lastName, receiverOf, withArgument } from './calls.ts';
import type { Operator } from './operator.ts';

/** For each word, the others of its group, the next one first. A word may be in several groups. */
function othersIn(groups: readonly string[], word: string): string[] {
  return groups.flatMap((group) => {
    const words = group.split(' ');
    const index = words.indexOf(word);
    return index < 0 ? [] : [...words.slice(index + 1), ...words.slice(0, index)];
  });
}

const METHODS = [
  ...['min max', 'idxmin idxmax', 'argmin argmax', 'cummin cummax', 'nanmin nanmax', 'minimum maximum'],
  ...['nlargest nsmallest', 'ffill bfill', 'gt ge', 'lt le', 'gt lt', 'ge le', 'eq ne', 'sum mean median'],
];
/** Queries, too, have methods of these names, where the other one does not exist. */
const METHODS_OF_GROUPS = ['first last', 'head tail', 'count nunique'];
const METHODS_OF_MASKS = ['any all'];

const OPTIONS: Record<string, readonly string[]> = {
  how: ['left inner', 'right inner', 'outer inner', 'left outer right', 'any all'],
  join: ['inner outer'],
  keep: ['first last'],
  axis: ['0 1', 'index columns'],
  ascending: ['True False'],
  inclusive: ['both neither left right'],
  closed: ['left right'],
  side: ['left right'],
  na_position: ['first last'],
};
/** Options that a call may leave out, with the values other than the default. */
const DEFAULTS: readonly (readonly [method: RegExp, keyword: string, values: readonly string[]])[] = [
  [/^merge$/, 'how', ['"left"', '"outer"', '"right"']],
  [/^(drop_duplicates|duplicated)$/, 'keep', ['"last"']],
  [/^sort_(values|index)$/, 'ascending', ['False']],
];
const SIGNS = ['< <=', '> >=', '== !=', 'and or', '& |', '< >', '<= >='];

function otherMethods(call: Node): string[] {
  const receiver = receiverOf(call);
  if (!receiver) return [];
  const isMask =
    argumentsOf(call).some((each) => keywordOf(each) === 'axis') ||
    withoutParentheses(receiver).type === 'comparison_operator' ||
    /^(np|numpy|isna|notna|isnull|notnull|isin|duplicated)$/.test(lastName(receiver));
  const groups = [
    ...METHODS,
    ...(/\.(groupby|resample|sort_values)\(/.test(receiver.text) ? METHODS_OF_GROUPS : []),
    ...(isMask ? METHODS_OF_MASKS : []),
  ];
  const name = field(field(call, 'function'), 'attribute')!;
  return othersIn(groups, name.text).map((other) => replacing(call, [name], other));
}

/** The word of a literal: what is between a string's quotes, or all of a number or a boolean. */
const wordOf = (value: Node): Node | undefined =>
  isString(value) ? value.descendantsOfType('string_content')[0] : value;

function otherOptions(call: Node): string[][] {
  const [name, all] = [lastName(call), argumentsOf(call)];
  const given = all.map((argument) => {
    const keyword = keywordOf(argument);
    // The labels that `drop` is given exist on one axis only.
    if (!Object.hasOwn(OPTIONS, keyword) || (keyword === 'axis' && /^(drop|rename)$/.test(name))) return [];
    const word = wordOf(field(argument, 'value')!);
    return word ? othersIn(OPTIONS[keyword]!, word.text).map((other) => replacing(call, [word], other)) : [];
  });
  const keywords = all.map(keywordOf);
  const isFrames =
    name !== 'merge' || /^pd\.|^pandas\./.test(call.text) || keywords.some((each) => /(^|_)on$/.test(each));
  const added = DEFAULTS.map(([method, keyword, values]) =>
    method.test(name) &&
    isFrames &&
    !keywords.includes(keyword) &&
    !all.some(({ type }) => /splat$/.test(type))
      ? values.map((value) => withArgument(call, `${keyword}=${value}`))
      : [],
  );
  return [...given, ...added];
}

/** `agg(total=("price", "sum"))`: the name of a function is the last item of a tuple, or a value by itself. */
function otherAggregates(call: Node): string[][] {
  if (!/^(agg|aggregate|transform|pivot_table)$/.test(lastName(call))) return [];
  return field(call, 'arguments')!
    .descendantsOfType('string_content')
    .filter(({ parent }) => !/^(tuple|pair)$/.test(parent!.parent!.type) || !parent!.nextNamedSibling)
    .map((word) =>
      othersIn([...METHODS, ...METHODS_OF_GROUPS], word.text).map((other) => replacing(call, [word], other)),
    );
}

function otherComparisons(call: Node): string[][] {
  const [expression] = argumentsOf(call);
  if (!/^(query|eval)$/.test(lastName(call)) || !receiverOf(call) || !isString(expression)) return [];
  return expression!.descendantsOfType('string_content').flatMap((content) =>
    // The first alternative steps over quoted values.
    [...content.text.matchAll(/(['"`]).*?\1|[<>]=?|[=!]=|\b(?:and|or)\b|[&|]/g)].map(({ 0: sign, index }) =>
      othersIn(SIGNS, sign).map((other) =>
        replacing(
          call,
          [content],
          content.text.slice(0, index) + other + content.text.slice(index + sign.length),
        ),
      ),
    ),
  );
}

/** For each choice that a pandas or numpy call makes, the call with each other valid choice, the nearest first. */
export function otherChoices(call: Node): string[][] {
  return [
    otherMethods(call),
    ...otherOptions(call),
    ...otherAggregates(call),
    ...otherComparisons(call),
  ].filter((others) => others.length > 0);
}

export const frame: Operator = {
  name: 'frame',
  types: ['call'],
  replace: (node) => otherChoices(node).map(([nearest]) => nearest!),
};
