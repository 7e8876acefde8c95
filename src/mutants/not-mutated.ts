import type { Node } from 'web-tree-sitter';
import { calleeOf, callIn, isString, partsOf } from '../python/nodes.ts';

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
