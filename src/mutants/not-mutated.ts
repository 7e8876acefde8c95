import type { Node } from 'web-tree-sitter';
import { calleeOf, callIn, isString, partsOf } from '../python/nodes.ts';
import { argumentsOf, callAround, field, keywordOf, lastName } from './operators/calls.ts';

const LOGGING =
  /(^|[._])(log|logs|logger|logging|getLogger\(.*\))\.(debug|info|warning|warn|error|exception|critical|fatal|log|trace|isEnabledFor)$/is;

/** Syntax that holds no behaviour to check, or that belongs to another definition. */
const SKIPPED = new Set([
  'type',
  'type_alias_statement',
  'assert_statement',
  'case_pattern',
  'lambda_parameters',
  'import_statement',
  'import_from_statement',
  'global_statement',
  'nonlocal_statement',
  'pass_statement',
  'function_definition',
  'class_definition',
  'decorated_definition',
]);

/** Whether this node is left alone, with all that it holds, because no test should have to check it. */
export function isNoise(node: Node): boolean {
  switch (node.type) {
    case 'call':
      return LOGGING.test(calleeOf(node));
    case 'expression_statement':
      return (
        LOGGING.test(calleeOf(callIn(node))) ||
        partsOf(node).every((value) => isString(value) || value.type === 'ellipsis')
      );
    case 'true':
      return node.parent?.type === 'while_statement';
    case 'raise_statement':
      return /^raise\s+NotImplementedError\b/.test(node.text);
    default:
      return SKIPPED.has(node.type);
  }
}

/** The children that are worth mutating. Messages and the insides of strings are not. */
export function meaningfulParts(node: Node): Node[] {
  if (isString(node) || node.type === 'raise_statement') return [];
  if (node.type !== 'call') return partsOf(node);
  const callee = calleeOf(node);
  if (/^(warnings\.)?warn$/.test(callee)) return [];
  const isCast = /^((t|typing)\.)?cast$/.test(callee);
  return isCast ? partsOf(node.childForFieldName('arguments')).slice(1) : partsOf(node);
}

/** Functions whose positional texts are names of columns, fields, templates or routes. */
const TAKE_NAMES =
  /^(groupby|sort_values|set_index|drop_duplicates|nlargest|nsmallest|astype|order_by|select_related|prefetch_related|values_list|render|render_template|render_to_string|TemplateResponse|reverse|reverse_lazy|url_for)$/;
const NAME_KEYWORDS = /^(on|left_on|right_on|by|subset|how|keep|axis|aggfunc|dtype|id_vars|value_vars)$/;

/** Whether a constant names something that is looked up, so that any other value can only crash. */
export function isName(constant: Node): boolean {
  const node = constant.parent!.type === 'list' ? constant.parent! : constant;
  const parent = node.parent!;
  if (keywordOf(parent) === 'axis') return true;
  if (!isString(constant)) return false;
  if (parent.type === 'subscript') {
    const isCreated = parent.parent!.type === 'assignment' && field(parent.parent, 'left')!.equals(parent);
    return !isCreated && !field(parent, 'value')!.equals(node);
  }
  const call = callAround(/^(tuple|pair)$/.test(parent.type) ? holderOf(parent) : node);
  if (!call) return false;
  const name = lastName(call);
  if (/^(agg|aggregate|transform)$/.test(name)) return true;
  if (/^(query|eval)$/.test(name)) return argumentsOf(call)[0]!.equals(node) && /[<>]|[=!]=/.test(node.text);
  return keywordOf(parent)
    ? NAME_KEYWORDS.test(keywordOf(parent))
    : parent.type === 'argument_list' && TAKE_NAMES.test(name);
}

const holderOf = (part: Node): Node => (part.type === 'pair' ? part.parent! : part);
